#include "analysis/answer/overheads.h"

#include "base/text.h"
#include "format/heap_names.h"
#include "kernel/system/wait_cause.h"

// The ways into tracepoints, probes and perf events. A BPF program that the target itself
// installed, such as a socket filter, is not reached through any of them.
static bool is_hook(const struct profile_function *function)
{
	static const char *const entrances[] = {
		"bpf_trace_run",	 "__bpf_trace_",	 "__traceiter_",
		"perf_trace_",		 "perf_tp_event",	 "trace_call_bpf",
		"kprobe_ftrace_handler", "uprobe_notify_resume", "__perf_event_task_sched_",
		"perf_event_mmap",	 "perf_event_comm",	 "perf_event_fork",
		"perf_event_exit_task",	 "perf_event_init_task", "perf_event_exec",
	};
	for (size_t i = 0; i < ARRAY_SIZE(entrances); i++)
		if (text_starts_with(function->name, entrances[i]))
			return true;
	return false;
}

// The ways into the collectors of Go, V8, CPython, PHP and HotSpot.
static bool is_collector(const struct profile_function *function)
{
	static const struct {
		const char *name, *binary; // How they start.
	} entrances[] = {
		{ "runtime.gcBgMarkWorker", "" },
		{ "runtime.gcAssistAlloc", "" },
		{ "runtime.gcStart", "" },
		{ "runtime.bgsweep", "" },
		{ "v8::internal::Heap::CollectGarbage", "" },
		{ "v8::internal::IncrementalMarking::Step", "" },
		{ "v8::internal::ConcurrentMarking::Run", "" },
		{ "v8::internal::ScavengerCollector::", "" },
		{ "gc_collect_main", "" },
		{ "zend_gc_collect_cycles", "" },
		{ "GenCollectedHeap::do_collection", "libjvm" },
		{ "ParallelScavengeHeap::failed_mem_allocate", "libjvm" },
		{ "G1CollectedHeap::do_", "libjvm" },
		{ "ConcurrentGCThread::run", "libjvm" },
		{ "GangWorker::", "libjvm" },
		{ "WorkerThread::run", "libjvm" },
	};
	for (size_t i = 0; function->binary && i < ARRAY_SIZE(entrances); i++)
		if (text_starts_with(function->name, entrances[i].name) &&
		    text_starts_with(function->binary->name, entrances[i].binary))
			return true;
	return false;
}

static bool is_heap_sampler(const struct profile_function *function)
{
	return function->binary && text_equal(function->binary->name, HEAP_LIBRARY_NAME) &&
	       text_starts_with(function->name, "sampler_");
}

static enum overhead overhead_of(const struct profile_function *function)
{
	if (is_heap_sampler(function))
		return OVERHEAD_TRACING;
	if (!function_in_kernel(function))
		return is_collector(function) ? OVERHEAD_GARBAGE_COLLECTION : OVERHEAD_NONE;
	if (is_hook(function))
		return OVERHEAD_TRACING;
	return wait_clues(function->name) & CLUE_PAGE_FAULT ? OVERHEAD_PAGE_FAULT : OVERHEAD_NONE;
}

uint8_t *overheads_find(const struct profile *profile)
{
	SCOPED(memory_release) uint8_t *of_function = memory_alloc(profile->functions.count, 1);
	for (size_t id = 1; id < profile->functions.count; id++)
		of_function[id] = overhead_of(&profile->functions.items[id]);
	uint8_t *of_stack = memory_alloc(profile->stacks.count, 1);
	for (uint32_t id = 1; id < profile->stacks.count; id++)
		of_stack[id] = MAX(of_stack[profile->stacks.items[id].caller],
				   of_function[profile_stack_function(profile, id)]);
	return of_stack;
}
