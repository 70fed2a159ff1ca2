#include "analysis/answer/tracing_hooks.h"

#include "base/text.h"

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
	for (size_t i = 0; function_in_kernel(function) && i < ARRAY_SIZE(entrances); i++)
		if (text_starts_with(function->name, entrances[i]))
			return true;
	return false;
}

bool *tracing_hooks_find(const struct profile *profile)
{
	SCOPED(memory_release) bool *hooks = memory_alloc(profile->functions.count, sizeof *hooks);
	for (size_t id = 1; id < profile->functions.count; id++)
		hooks[id] = is_hook(&profile->functions.items[id]);
	bool *inside = memory_alloc(profile->stacks.count, sizeof *inside);
	for (uint32_t id = 1; id < profile->stacks.count; id++)
		inside[id] = inside[profile->stacks.items[id].caller] ||
			     hooks[profile_stack_function(profile, id)];
	return inside;
}
