// What the user asked to capture. Zero is the default throughout.
#pragma once

#include <signal.h>
#include <time.h>

#include "capture/target/target.h"

enum stack_method {
	STACKS_NONE,
	STACKS_WHOLE, // Copies of the stack, which dwell unwinds.
	STACKS_FRAME_POINTER, // The kernel's own walk.
	STACKS_LBR,
};

struct stack_settings {
	enum stack_method method;
	uint32_t copy_bytes; // The kernel's copy, where BPF is not at hand.
	uint16_t max_frames; // Of the kernel's own walk.
};

#define RATE_MAX UINT64_MAX // As many samples a second as the kernel allows.

// What each sample holds beyond the usual, as perf's flags of the same names.
struct sample_extras {
	bool raw, address, data_source, data_mappings, physical_address, data_page_size,
		code_page_size;
	bool weight, transaction, cpu, cgroup, running_time;
	uint64_t branches; // PERF_SAMPLE_BRANCH_*.
	uint64_t user_registers, interrupt_registers; // Masks.
};

struct clock_choice {
	bool chosen; // Else it is CLOCK_MONOTONIC.
	clockid_t id;
};

// When to sample, in time since the start. With no range, and not `starts_off`, that is always.
struct schedule {
	u64_vector toggles_ns; // On at the first, off at the second, and so on.
	bool starts_off;
};

struct heap_settings {
	bool wanted;
	uint64_t interval; // The mean bytes between samples; 0 for the default, which is thinned
			   // under load.
	char *library; // The file to preload, or NULL if the target cannot take one.
};

struct capture_settings {
	struct target target;
	bool no_inherit;

	uint64_t rate_hz, period;
	uint64_t default_rate_hz; // Or 0. Unlike `rate_hz`, it leaves a probe all its hits.
	bool strict_rate; // Fail where the kernel allows less than `rate_hz`.
	bool no_samples;
	bool scheduler_time; // A clock's samples share out the scheduler's count of running time.
	bool slows_when_long; // The default rate falls once there are plenty of samples.
	double max_overhead; // A share of the target's CPU time, or 0.
	struct stack_settings stacks;
	bool only_user_stacks, only_kernel_stacks;
	bool only_user, only_kernel;
	bool only_host, only_guest, with_guest; // The sides of a virtual machine.
	struct sample_extras extras;
	bool thread_counts; // -s
	bool switch_records, namespace_records, no_bpf_records;
	struct clock_choice clock;

	bool waits;
	uint64_t wait_threshold_ns;
	string_vector spans; // The functions whose calls are timed.
	struct heap_settings heap;
	uint64_t slow_span_ns; // Or 0. Every call that takes longer is reported by itself.
	const struct syscall_settings *syscalls; // Or NULL. The events then have raw_syscalls:*.

	uint64_t ring_bytes; // For each CPU.
	uint64_t queue_bytes;
	bool lossless;

	struct schedule schedule;
	const char *control; // As --control takes it.
	uint64_t duration_ns;
	// Ctrl-C at the terminal is the command's business, and the capture ends when that exits.
	bool command_owns_interrupt;
	volatile sig_atomic_t *part_requested; // Set at SIGUSR2, or NULL.
};
