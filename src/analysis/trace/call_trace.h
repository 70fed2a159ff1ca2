// Pairs each system call's entry with its exit, in a live stream or in a file, and hands on the
// calls and the other events that were asked for.
#pragma once

#include "analysis/trace/call_summary.h"
#include "capture/syscalls/settings.h"
#include "model/call_stack.h"
#include "stream/sink.h"

struct traced_call {
	const struct signature *signature;
	struct task task;
	int32_t cpu; // Or -1.
	uint64_t start_ns; // 0 if it began before the trace.
	uint64_t end_ns; // 0 if it has not returned.
	bool has_arguments;
	bool is_continued; // It was handed on before, unfinished; or its entry was not seen.
	uint64_t arguments[CALL_ARGUMENTS];
	int64_t result;
	struct buffer details; // The entry's, and then the exit's.
	frame_vector frames;
	enum stack_end stack_end;
};

static inline struct cursor traced_call_details(const struct traced_call *call)
{
	return cursor_make(call->details.bytes, call->details.size, false);
}

// Embed it, and use CONTAINER_OF.
struct trace_listener {
	uint64_t origin_ns; // Unless it is set, it becomes the time of the first sample.
	void (*call)(struct trace_listener *listener, const struct traced_call *call);
	void (*event)(struct trace_listener *listener, const struct sample *sample);
	void (*lost)(struct trace_listener *listener, uint64_t samples);
	// Comes after every sample; with `is_due` at least ten times a second. An error ends the
	// trace.
	struct error *(*flush)(struct trace_listener *listener, bool is_due);
};

// All of it must outlive the trace.
struct trace_settings {
	// Its catalog, which may be NULL, describes the calls that the recording does not.
	const struct syscall_settings *syscalls;
	struct trace_listener *listener; // NULL if nothing is listed.
	struct call_summary *summary; // Gets the cgroups' names. May be NULL.
	bool adds_up; // It gets the calls too.
	bool skips_calls;
	const struct target *target; // NULL, or the only threads and CPUs that count.
	const string_vector *events; // NULL, or globs for the only other events that count.
	bool with_stacks;
	size_t min_frames;
	uint64_t max_events; // Or 0.
	// Or NULL. Nothing counts from a hit of the second event to the next of the first, nor
	// before its first.
	const char *switch_on, *switch_off;
	bool shows_switches;
};

struct call_trace;

struct call_trace *call_trace_create(const struct trace_settings *settings);
void call_trace_destroy(struct call_trace *trace); // Accepts NULL.
DEFINE_RELEASE(call_trace)

struct sink *call_trace_as_sink(struct call_trace *trace);
// Hands on the calls that have not returned. Their frames are the pipeline's, so it must be there.
struct error *call_trace_finish(struct call_trace *trace);
