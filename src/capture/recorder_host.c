#include "capture/recorder_host.h"

#include <limits.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/bpf/walkers.h"
#include "runtime/runtime_set.h"

enum { HURRIED_DRAIN_INTERVAL_MS = 10 };

static void found(struct runtime_host *host, bool hurry)
{
	readers_limit_interval(CONTAINER_OF(host, struct recorder_host, host)->readers,
			       hurry ? HURRIED_DRAIN_INTERVAL_MS : INT_MAX);
}

static struct error *start_walker(struct runtime_host *host, const char *walker, int32_t pid,
				  const struct walker_config *config)
{
	struct tracer *tracer = CONTAINER_OF(host, struct recorder_host, host)->tracer;
	return walkers_start(tracer_walkers(tracer), walker, pid, config);
}

static void stop_walker(struct runtime_host *host, int32_t pid)
{
	walkers_stop(tracer_walkers(CONTAINER_OF(host, struct recorder_host, host)->tracer), pid);
}

static bool can_walk(const struct capture_plan *plan)
{
	return plan_has_route(plan, ROUTE_TRACER) || plan_walks_syscalls(plan) ||
	       plan_has_route(plan, ROUTE_HEAP) ||
	       (plan->settings->waits && !plan->waits_from_switches);
}

static bool copies_stacks(const struct capture_plan *plan)
{
	bool copies = can_walk(plan) || plan->waits_from_switches;
	vector_for_each(planned, &plan->events)
		copies |= planned->event.attr.sample_type & PERF_SAMPLE_STACK_USER;
	return copies;
}

// By the file's own name, or by any word of its "#!" line.
static const struct runtime *runtime_of_program(const char *path)
{
	const struct runtime *runtime = runtime_for_file(text_basename(path));
	SCOPED(fd_release) int fd = -1;
	char line[256] = "";
	error_destroy(runtime ? NULL : file_open_regular(-1, path, &fd));
	if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !text_starts_with(line, "#!"))
		return runtime;
	line[strcspn(line, "\n")] = '\0';
	for (char *rest = line + 2, *word; !runtime && (word = strsep(&rest, " \t"));)
		runtime = runtime_for_file(text_basename(word));
	return runtime;
}

// The command may only be there to start another.
static const struct runtime *runtime_of_command(const struct workload *workload)
{
	static const char *const launchers[] = { "env",	    "nice", "numactl", "sudo",
						 "taskset", "time", "timeout" };
	char *const *word = workload_words(workload);
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		if (!text_equal(text_basename(*word), launchers[i]))
			continue;
		const struct runtime *runtime = NULL;
		while (!runtime && *++word)
			runtime = runtime_for_file(text_basename(*word));
		return runtime;
	}
	SCOPED(memory_release) char *program = workload_find_program(workload);
	return program ? runtime_of_program(program) : NULL;
}

// A failure is met again, and reported, when the runtime is found.
static void preload(const struct transport *transport, const struct runtime *runtime)
{
	uint32_t index;
	if (runtime && runtime->walker && can_walk(&transport->plan))
		error_destroy(
			walkers_load(tracer_walkers(transport->tracer), runtime->walker, &index));
}

bool prepare_for_runtime(const struct transport *transport, const struct workload *workload)
{
	if (!copies_stacks(&transport->plan))
		return false;
	vector_for_each(pid, &transport->plan.settings->target.pids) {
		SCOPED(memory_release) char *link = string_printf("/proc/%u/exe", *pid);
		char path[PATH_MAX] = "";
		if (readlink(link, path, sizeof path - 1) > 0)
			preload(transport, runtime_for_file(text_basename(path)));
	}
	const struct runtime *runtime =
		transport->plan.command_pid ? runtime_of_command(workload) : NULL;
	preload(transport, runtime);
	return runtime;
}

struct runtime_host *recorder_host_init(struct recorder_host *recorder,
					const struct transport *transport, struct readers *readers)
{
	*recorder = (struct recorder_host){ { found }, transport->tracer, readers };
	if (can_walk(&transport->plan))
		recorder->host = (struct runtime_host){ found, start_walker, stop_walker };
	return copies_stacks(&transport->plan) ? &recorder->host : NULL;
}
