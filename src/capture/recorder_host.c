#include "capture/recorder_host.h"

#include "capture/bpf/walkers.h"

enum { HURRIED_DRAIN_INTERVAL_MS = 10 };

static void hurry(struct runtime_host *host)
{
	readers_hurry(CONTAINER_OF(host, struct recorder_host, host)->readers,
		      HURRIED_DRAIN_INTERVAL_MS);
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

struct runtime_host *recorder_host_init(struct recorder_host *recorder,
					const struct transport *transport, struct readers *readers)
{
	const struct capture_plan *plan = &transport->plan;
	bool has_walkers = plan_has_route(plan, ROUTE_TRACER) ||
			   (plan->settings->waits && !plan->waits_from_switches);
	bool copies_stacks = has_walkers || plan->waits_from_switches;
	vector_for_each(planned, &plan->events)
		copies_stacks |= planned->event.attr.sample_type & PERF_SAMPLE_STACK_USER;
	*recorder = (struct recorder_host){ { hurry }, transport->tracer, readers };
	if (has_walkers)
		recorder->host = (struct runtime_host){ hurry, start_walker, stop_walker };
	return copies_stacks ? &recorder->host : NULL;
}
