// A sample with its thread, and its stack as places in binaries.
#pragma once

#include "binary/binary.h"

// Who a thread was at one moment.
struct task {
	int32_t pid, tid;
	// Tells apart processes that had the same pid. It counts from 1, and lasts across exec.
	uint32_t process_serial;
	char comm[COMM_SIZE]; // perf's ":1234" if unknown, "swapper" for the idle task.
};

struct frame {
	uint64_t address; // In the target, as perf's script prints it for the sample's own ip.
	uint64_t offset; // In the binary, of `address`; without a binary, `address` again.
	struct binary *binary; // NULL if nothing was mapped there.
	uint8_t cpumode; // PERF_RECORD_MISC_KERNEL, _USER and so on.
	bool is_return; // It follows a call, and may lie in the next function or line.
};

enum frame_kind {
	FRAME_NATIVE, // Machine code from a file, or an address where nothing was mapped.
	FRAME_KERNEL,
	FRAME_GENERATED, // Machine code that a JIT made.
	// A function of Python, Java and so on. Its binary stands for the language, and its offset
	// for a function and a line. Its address is that of the native frame in which it ran.
	FRAME_LANGUAGE,
};

static inline enum frame_kind frame_kind(const struct frame *frame)
{
	if (frame->cpumode == PERF_RECORD_MISC_KERNEL ||
	    frame->cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
		return FRAME_KERNEL;
	enum binary_kind kind = frame->binary ? binary_desc(frame->binary)->kind : BINARY_ELF;
	return kind == BINARY_LANGUAGE ? FRAME_LANGUAGE :
	       kind == BINARY_JIT      ? FRAME_GENERATED :
					 FRAME_NATIVE;
}

// The offset whose function and line the frame belongs to.
static inline uint64_t frame_lookup_offset(const struct frame *frame)
{
	return frame->offset - frame->is_return;
}

static inline const struct symbol *frame_symbol(const struct frame *frame)
{
	return frame->binary ? binary_find_symbol(frame->binary, frame_lookup_offset(frame)) : NULL;
}

struct stack {
	const struct frame *frames; // Leaf first, the kernel's before the user's.
	size_t depth; // 0 if no call chain was recorded.
	enum stack_end end; // Unless it is STACK_WHOLE, views add TRUNCATED_NAME as the root.
};

struct address_space;

// Valid during the call that passes it, except that events last, and binaries until a sink's
// `forget` hears of them.
struct sample {
	// With sample-read groups, one record gives a sample for each member, with that member's
	// event and the growth of its counter as the period.
	const struct event_desc *event;
	uint64_t period;
	bool repeats_record; // An earlier sample came from the same record.
	const struct record *record;
	const struct sample_fields *fields;
	struct task task;
	const char *cgroup; // Its path, or NULL.
	const struct span_call *span; // The outermost call of --span that it lies in, or NULL.
	struct frame leaf;
	struct stack stack;
	struct task waker; // For WAKER_THREAD and WAKER_OUTSIDE; the latter has no process_serial.
	struct stack waker_stack;
	const struct address_space *user_space, *kernel_space; // Either may be NULL.
};

// Places any other address of the sample's process or kernel, such as a branch's ends.
struct frame sample_locate(const struct sample *sample, uint64_t address);

// A record that is not a sample, once the machine has taken it in.
struct sideband_event {
	const struct record *record;
	const struct side_record *side;
	struct task task; // The thread it is about; for FORK, the new one. Its tid is -1 if none.
	struct binary *binary; // What a mapping of code refers to, or NULL.
};
