// Why virtual CPUs left their guests, and for how long, from KVM's tracepoints.
#pragma once

#include "base/containers/string_table.h"
#include "stream/sink.h"

enum vm_exit_view { VM_EXITS_BY_REASON, VM_EXITS_BY_MMIO, VM_EXITS_BY_PORT };

struct vm_exit_settings {
	enum vm_exit_view view;
	int vcpu; // Or -1 for all.
	u32_vector pids; // Empty for all.
};

struct vm_exit_row {
	const char *name; // "HLT", "0x9000:W" or "0x10:POUT".
	uint64_t count;
	// Of those that ended within the recording: the last exit of a vCPU does not.
	uint64_t timed_count, total_ns, min_ns, max_ns;
	double squares; // The sum of squared durations.
};

struct vm_exits {
	VECTOR(struct vm_exit_row) rows; // By the id of their name.
	// The rest is private.
	struct sink sink;
	const struct vm_exit_settings *settings;
	VECTOR(struct kvm_event) events;
	struct string_table names;
	struct id_map rows_by_key, vcpus_by_tid, vcpu_counts_by_pid;
};

// `settings` must outlive the result. It fails if the recording lacks the events for the view.
struct error *vm_exits_create(const struct recording *recording,
			      const struct vm_exit_settings *settings, struct vm_exits **out);
void vm_exits_destroy(struct vm_exits *exits);
DEFINE_RELEASE(vm_exits)
