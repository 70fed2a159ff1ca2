// Runs a BPF walker and its runtime's reader on the host, against bytes that stand for a process.
// Include it after the runtime's walker.h.
#pragma once

#include "runtime/runtime_set.h"
#include "runtime/walker.h"

enum { FAKE_MEMORY = 0x10000 }; // The address of the first byte.

// Zero it, call fake_process_init, and then set up the runtime's state and walker_config.
struct walker_host {
	struct runtime_process process;
	const uint8_t *memory;
	size_t memory_size;
	struct recording *recording;
	struct binary_set *binaries;

	struct walker_state state; // Set the thread's registers here.
	struct raw_frame raw_frames[MAX_RAW_FRAMES];
	struct buffer snapshots;
	u64_vector frames; // The result: words of language_frame_pack.
};

static bool read_fake_memory(void *context, uint64_t address, void *out, size_t size)
{
	const struct walker_host *host = context;
	struct cursor bytes = cursor_make(host->memory, host->memory_size, false);
	cursor_take(&bytes, address - FAKE_MEMORY, 1);
	cursor_read(&bytes, out, size);
	return !bytes.failed;
}

WALKER_INLINE bool walker_read(const struct walker *walker, uint64_t address, void *out,
			       uint32_t size)
{
	return read_fake_memory(walker->host, address, out, size);
}

WALKER_INLINE bool walker_push(const struct walker *walker, struct raw_frame frame)
{
	struct walker_report *report = &walker->state->report;
	if (report->frame_count == MAX_RAW_FRAMES) {
		report->end = WALKER_TOO_DEEP;
		return false;
	}
	walker->host->raw_frames[report->frame_count++] = frame;
	return true;
}

WALKER_INLINE bool walker_is_new(const struct walker *walker, const struct raw_frame *frame)
{
	return walker->host->snapshots.size < SNAPSHOTS_SIZE;
}

WALKER_INLINE void walker_snapshot(const struct walker *walker, uint64_t address, uint64_t size)
{
	struct buffer *out = &walker->host->snapshots;
	uint8_t bytes[MAX_SNAPSHOT];
	if (out->size >= SNAPSHOTS_SIZE || size > MAX_SNAPSHOT ||
	    !walker_read(walker, address, bytes, size))
		return;
	buffer_put(out, &(struct snapshot){ address, size }, sizeof(struct snapshot));
	buffer_put(out, bytes, size);
	buffer_align(out, 0, 8);
}

static inline void fake_process_init(struct walker_host *host, const struct runtime *runtime,
				     const void *memory, size_t size)
{
	host->memory = memory;
	host->memory_size = size;
	host->recording = recording_create();
	host->binaries = binary_set_create(&(struct binary_settings){ 0 }, host->recording, NULL);
	host->process =
		(struct runtime_process){ .runtime = runtime,
					  .arch = ARCH_X86_64,
					  .functions = function_table_create(host->binaries) };
}

static inline void fake_process_deinit(struct walker_host *host)
{
	if (host->process.state)
		host->process.runtime->detach(&host->process);
	function_table_destroy(host->process.functions);
	binary_set_destroy(host->binaries);
	recording_destroy(host->recording);
	buffer_deinit(&host->snapshots);
	vector_deinit(&host->frames);
}

// What BPF does at the moment of a sample.
static inline void fake_process_walk(struct walker_host *host)
{
	const struct walker walker = { host->process.walker_config.bytes, &host->state, host };
	host->state.report = (struct walker_report){ 0 };
	memset(host->state.cursor, 0, sizeof host->state.cursor);
	host->snapshots.size = 0;
	size_t steps = 0;
	for (bool more = walker_begin(&walker); more && steps < MAX_WALKER_STEPS; steps++)
		more = walker_step(&walker);
	if (steps == MAX_WALKER_STEPS)
		host->state.report.end = WALKER_TOO_DEEP;
}

// What the recorder does a little later. The memory may have been changed in between.
static inline struct runtime_stack fake_process_name(struct walker_host *host,
						     struct native_frames native)
{
	static const struct raw_stack no_copy;
	host->process.memory = (struct target_memory){
		.snapshots = cursor_make(host->snapshots.bytes, host->snapshots.size, false),
		.reads_left = MAX_READS_PER_STACK,
		.read = read_fake_memory,
		.context = host,
	};
	host->frames.count = 0;
	struct runtime_stack stack = { .raw = &no_copy,
				       .native = native,
				       .report = &host->state.report,
				       .raw_frames = host->raw_frames,
				       .frames = &host->frames,
				       .end = LANGUAGE_WHOLE };
	host->process.runtime->add_frames(&host->process, &stack);
	return stack;
}
