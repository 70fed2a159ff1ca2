#include "kernel/events/event.h"

struct event *events_add(event_vector *events, const char *name, uint32_t type, uint64_t config)
{
	uint32_t index = events->count;
	struct event *event = vector_add(events);
	event->name = string_copy(name);
	event->attr = (struct perf_event_attr){
		.size = sizeof event->attr,
		.type = type,
		.config = config,
		.exclude_guest = 1,
	};
	event->leader = event->merged_into = index;
	event->scale = 1;
	return event;
}

static char *copy_if_set(const char *text)
{
	return text ? string_copy(text) : NULL;
}

void event_copy(struct event *out, const struct event *event)
{
	*out = *event;
	out->name = string_copy(event->name);
	out->group_name = copy_if_set(event->group_name);
	out->call_graph = copy_if_set(event->call_graph);
	out->filter = copy_if_set(event->filter);
	out->tracepoint_system = copy_if_set(event->tracepoint_system);
	out->tracepoint_name = copy_if_set(event->tracepoint_name);
	out->pmu = copy_if_set(event->pmu);
	out->unit = copy_if_set(event->unit);
	out->cpus = (u32_vector){ 0 };
	vector_for_each(cpu, &event->cpus)
		vector_push(&out->cpus, *cpu);
}

void event_deinit(struct event *event)
{
	free(event->name);
	free(event->group_name);
	free(event->call_graph);
	free(event->filter);
	free(event->tracepoint_system);
	free(event->tracepoint_name);
	free(event->pmu);
	free(event->unit);
	free(event->cpus.items);
	*event = (struct event){ 0 };
}

void events_deinit(event_vector *events)
{
	vector_for_each(event, events)
		event_deinit(event);
	vector_deinit(events);
}

void event_rename(struct event *event, char *name)
{
	free(event->name);
	event->name = name;
}

static bool is_clock_of_some_cpus(const event_vector *events, size_t i)
{
	const struct event *event = &events->items[i];
	return event_counts_time(event) && event->cpus.count && event->leader == i &&
	       !event->group_size;
}

void events_join_clocks(event_vector *events)
{
	for (size_t i = events->count; i-- > 1;) {
		struct event *first = &events->items[i - 1], *second = first + 1;
		if (!is_clock_of_some_cpus(events, i - 1) || !is_clock_of_some_cpus(events, i) ||
		    event_allows_cpu(first, second->cpus.items[0]))
			continue;
		vector_for_each(cpu, &second->cpus)
			vector_push(&first->cpus, *cpu);
		event_deinit(second);
		events->count--;
		for (size_t later = i; later < events->count; later++) {
			events->items[later] = events->items[later + 1];
			events->items[later].leader--;
			events->items[later].merged_into--;
		}
	}
}

void event_ask_highest_precision(struct event *event)
{
	event->most_precise = true;
	event->attr.precise_ip = MAX_PRECISION;
}

bool event_allows_cpu(const struct event *event, uint32_t cpu)
{
	vector_for_each(allowed, &event->cpus)
		if (*allowed == cpu)
			return true;
	return !event->cpus.count;
}

bool event_counts_time(const struct event *event)
{
	return event->origin == ORIGIN_KERNEL && event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}
