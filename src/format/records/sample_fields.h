// A sample record, decoded. Pointers lead into the record's body.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "format/object.h"
#include "format/records/go_stacks.h"
#include "format/records/record.h"
#include "format/records/sparse_stack.h"
#include "format/wait.h"

enum { STACK_PAGE = 4096, MAX_STACK_SEGMENTS = 2, MAX_USER_FRAMES = 8000 };

#define CONTEXT_USER_DEFERRED ((uint64_t)-640) // In a call chain; a cookie follows.

// One value for each bit of `mask`, by perf's register numbers for the architecture.
struct sample_regs {
	uint64_t abi; // PERF_SAMPLE_REGS_ABI_*; NONE if there are no values.
	uint64_t mask;
	struct word_array values;
};

// A copy of part of a thread's stack.
struct stack_segment {
	uint64_t address; // Of bytes[0] in the target; 0 stands for the stack pointer.
	const uint8_t *bytes;
	size_t size;
	// NULL, or a bit for each STACK_PAGE from the one that holds `address`, lowest bit first.
	// A set bit says that the page could not be read: its bytes are there, but mean nothing.
	const uint8_t *holes;
};

// Everything that was captured to tell where a thread is.
struct raw_stack {
	// With PERF_CONTEXT_* marks. Where there are user registers and a copy, unwinding them
	// gives the user part.
	struct word_array callchain;
	struct sample_regs regs;
	// The stack in use comes first. Another follows a signal stack, or either of Go's two.
	struct stack_segment segments[MAX_STACK_SEGMENTS];
	struct sparse_stack sparse; // BPF may give this in place of segments.
	uint64_t code_key; // Under which BPF asks for this stack's rules, or 0: see shared_rules.h.
	const struct go_stacks *go; // With a copy from BPF, in a Go program. Otherwise NULL.
	uint8_t segment_count;
	// With a copy: what to report if the walk needs bytes beyond it. Without one: how the user
	// part of `callchain` ended.
	enum stack_end end;
	enum language_end language_end;
	struct word_array language_frames; // See language_frame_pack; in the order of native_index.
	const struct walker_report *walker_report; // From a BPF walker, or NULL.
};

// The details of an offcpu-time sample. Its time is the wait's end, and its period the length.
struct wait_fields {
	enum wait_reason reason; // WAIT_NONE in any other sample.
	uint64_t runqueue_ns; // The part of the period spent runnable.
	bool summed; // It stands for many short waits, and only ends at its own time.
	bool unfinished; // The thread was still waiting.
	struct object cpu_holder; // What kept it runnable.
	enum waker_kind waker_kind;
	int32_t waker_pid, waker_tid;
	char waker_comm[COMM_SIZE];
	struct raw_stack waker_stack;
	// Holds what the record's own chunk does not: the waker's stack, and in any sample the
	// walkers' reports.
	struct chunk *waker_chunk;
};

// PERF_SAMPLE_READ.
struct counter_values {
	uint64_t format; // PERF_FORMAT_*.
	uint64_t time_enabled_ns, time_running_ns;
	size_t count;
	struct word_array words; // Read them with counter_value_at.
};

struct counter_value {
	uint64_t value, id, lost;
};
struct counter_value counter_value_at(const struct counter_values *values, size_t index);

// Reads the values as a sample or a READ record has them.
void counter_values_decode(struct cursor *bytes, uint64_t format, struct counter_values *out);

struct branch_stack {
	size_t count;
	uint64_t hw_index;
	struct word_array words; // Read them with branch_at.
};

struct branch {
	uint64_t from, to;
	bool mispredicted, predicted, in_transaction, aborted;
	uint16_t cycles;
	uint8_t type;
};
struct branch branch_at(const struct branch_stack *stack, size_t index);

// A field that the event lacks is 0, except that pid, tid and cpu are -1 and the period is the
// event's fixed one.
struct sample_fields {
	uint8_t cpumode;
	bool exact_ip;
	int32_t pid, tid, cpu;
	uint64_t ip, time_ns, addr, id, stream_id, period;
	struct raw_stack stack;
	struct counter_values counters;
	const uint8_t *raw;
	uint32_t raw_size;
	struct branch_stack branches;
	uint64_t weight, data_src, transaction, phys_addr, cgroup, data_page_size, code_page_size;
	struct sample_regs intr_regs;
	const uint8_t *aux;
	uint64_t aux_size;
	const char *syscall; // The one that the thread was in, or NULL.
	struct object object; // Of that call.
	struct wait_fields wait;
};

// `recording` tells whether the spare fields hold dwell's additions.
struct error *sample_fields_decode(const struct recording *recording, const struct record *record,
				   struct sample_fields *out);

// Sets only the fields that come before the raw data, and that. False if they run past the record.
bool sample_fields_decode_raw(const struct record *record, struct sample_fields *out);

// Appends a whole SAMPLE record in the event's layout. How the stack ended goes in spare bits of
// the header; wait details go in the AUX field of a wait event, if it has PERF_SAMPLE_AUX; a
// language's frames follow the last field. Returns false, and appends nothing, if the record would
// pass the format's 64 KB.
bool sample_fields_encode(const struct event_desc *event, const struct sample_fields *fields,
			  struct buffer *out);
