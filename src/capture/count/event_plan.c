#include "capture/count/event_plan.h"

#include "base/file.h"
#include "base/text.h"
#include "kernel/system/system.h"

// What each -d adds.
static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
	 "iTLB-load-misses"),
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

static void put_if_counted(struct buffer *list, const char *name)
{
	SCOPED(memory_release)
	char *alias =
		file_read_value("%s/bus/event_source/devices/cpu/events/%s", sysfs_root(), name);
	if (alias)
		buffer_printf(list, "%s,", name);
}

static struct error *parse_events(const struct event_plan_settings *settings, bool is_cpu_wide,
				  event_vector *events)
{
	SCOPED(buffer_deinit) struct buffer usual = { 0 };
	buffer_printf(&usual, "%s,context-switches,cpu-migrations,page-faults,cycles,",
		      is_cpu_wide ? "cpu-clock" : "task-clock");
	put_if_counted(&usual, "stalled-cycles-frontend");
	put_if_counted(&usual, "stalled-cycles-backend");
	buffer_put_text(&usual, "instructions,branches,branch-misses");
	struct error *err = event_args_parse(
		&settings->events, settings->metric_events ? NULL : buffer_text(&usual), events);
	if (!err && settings->metric_events)
		err = event_args_parse(
			&(struct event_args){ .events_file = settings->events.events_file },
			settings->metric_events, events);
	for (int level = 0; !err && level < MIN(settings->detail, (int)ARRAY_SIZE(details));
	     level++)
		err = events_parse(details[level], events);
	return err;
}

// On a hybrid machine, an event for one kind of core is named PMU/EVENT/.
static bool is_for_one_kind(const struct event *event)
{
	return event->pmu && !event->is_uncore && event->cpus.count &&
	       text_starts_with(event->name, event->pmu);
}

static struct error *keep_core_type(event_vector *events, const char *type)
{
	SCOPED(memory_release) uint32_t *new_index = memory_alloc(events->count, sizeof *new_index);
	size_t kept = 0;
	bool found = false;
	for (size_t i = 0; i < events->count; i++) {
		struct event *event = &events->items[i];
		bool is_wanted = event->pmu && text_ends_with(event->pmu, type);
		found |= is_wanted;
		new_index[i] = kept;
		if (is_for_one_kind(event) && !is_wanted) {
			event_deinit(event);
			continue;
		}
		event->leader = new_index[event->leader];
		event->merged_into = new_index[event->merged_into];
		events->items[kept++] = *event;
	}
	events->count = kept;
	return found ? NULL :
		       error_hint(error_create(0, "no event counts on cores of type '%s'", type),
				  "--cputype is for hybrid machines, and takes core or atom");
}

static void merge_core_types(event_vector *events)
{
	for (size_t i = 0; i < events->count; i++) {
		struct event *event = &events->items[i];
		if (!is_for_one_kind(event) || event->merged_into != i)
			continue;
		const char *own = event->name + strlen(event->pmu);
		for (struct event *other = event + 1; other < events->items + events->count;
		     other++)
			if (is_for_one_kind(other) && !text_equal(other->pmu, event->pmu) &&
			    text_equal(other->name + strlen(other->pmu), own))
				other->merged_into = i;
		const char *end = strrchr(own, '/');
		if (end > own)
			event_rename(event, string_printf("%.*s%s%s", (int)(end - own - 1), own + 1,
							  end[1] ? ":" : "", end + 1));
	}
}

static void unmerge(event_vector *events)
{
	SCOPED(memory_release) bool *is_shared = memory_alloc(events->count, sizeof *is_shared);
	for (size_t i = events->count; i--;) {
		struct event *event = &events->items[i];
		is_shared[event->merged_into] |= event->merged_into != i;
		if (is_shared[event->merged_into])
			event_rename(event, string_printf("%s [%s]", event->name, event->pmu));
		event->merged_into = i;
	}
}

static void adjust(struct event *event, const struct event_plan_settings *settings)
{
	struct perf_event_attr *attr = &event->attr;
	if (settings->one_group)
		event->leader = 0;
	if (settings->all_user || settings->all_kernel) {
		attr->exclude_user = settings->all_kernel;
		attr->exclude_kernel = settings->all_user;
		event->chosen |= CHOSE_PRIVILEGE;
	}
	if (settings->include_guest && !(event->chosen & CHOSE_SIDE)) {
		attr->exclude_guest = 0;
		attr->exclude_host = settings->exclude_host && !event->is_uncore;
	}
}

static void repeat_for_cgroups(struct event_plan *plan, const string_vector *cgroups)
{
	size_t count = plan->events.count;
	vector_reserve(&plan->events, count * (cgroups->count - 1));
	for (size_t i = count; i < count * cgroups->count; i++) {
		struct event *copy = vector_add(&plan->events);
		event_copy(copy, &plan->events.items[i % count]);
		copy->leader += i - i % count;
		copy->merged_into += i - i % count;
	}
	for (size_t i = 0; i < plan->events.count; i++)
		vector_push(&plan->cgroups, string_copy(cgroups->items[i / count]));
}

static struct error *assign_cgroups(struct event_plan *plan, const string_vector *cgroups)
{
	size_t next = 0;
	for (size_t i = 0; i < plan->events.count; i++) {
		size_t first = plan->events.items[i].merged_into;
		const char *name = first != i		 ? plan->cgroups.items[first] :
				   cgroups->count == 1	 ? cgroups->items[0] :
				   next < cgroups->count ? cgroups->items[next] :
							   "";
		next += first == i;
		vector_push(&plan->cgroups, string_copy(name));
	}
	if (next < cgroups->count)
		return error_hint(error_create(0, "-G names %zu cgroups for %zu events",
					       cgroups->count, next),
				  "to count every event in each, use --for-each-cgroup");
	return NULL;
}

struct error *event_plan_init(struct event_plan *plan, const struct event_plan_settings *settings,
			      bool is_cpu_wide)
{
	if (settings->nothing)
		return NULL;
	struct error *err = parse_events(settings, is_cpu_wide, &plan->events);
	if (!err && settings->core_type)
		err = keep_core_type(&plan->events, settings->core_type);
	if (err)
		return err;
	vector_for_each(event, &plan->events)
		adjust(event, settings);
	if (settings->cgroups.count)
		err = assign_cgroups(plan, &settings->cgroups);
	if (settings->no_merge)
		unmerge(&plan->events);
	else if (settings->hybrid_merge)
		merge_core_types(&plan->events);
	if (settings->each_cgroup.count)
		repeat_for_cgroups(plan, &settings->each_cgroup);
	return err;
}

void event_plan_deinit(struct event_plan *plan)
{
	events_deinit(&plan->events);
	string_vector_deinit(&plan->cgroups);
}

bool event_plan_is_uncore(const struct event_plan *plan)
{
	bool found = false;
	vector_for_each(event, &plan->events) {
		if (!event->is_uncore && event->origin != ORIGIN_DURATION)
			return false;
		found |= event->is_uncore;
	}
	return found;
}
