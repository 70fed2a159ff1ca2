#include "capture/count/metric_events.h"

#include "base/text.h"
#include "capture/host.h"
#include "kernel/events/event_resolve.h"
#include "kernel/metrics/event_name.h"

// The kernel accepts a group that fills the PMU, and then never runs it while the NMI watchdog
// holds a counter. This many fit on every core.
enum { MAX_GROUP_SIZE = 4 };

struct event_lookup {
	struct error *err; // Why it cannot be counted, or NULL.
	bool is_core; // It takes one of a core's counters.
};

static bool is_on_core(const struct metric_machine *machine, const struct event *event)
{
	uint32_t type = event->attr.type;
	const struct pmu *pmu = event->pmu ? pmus_find(&machine->catalog.pmus, event->pmu) : NULL;
	return pmu ? pmu->is_core :
		     type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ||
			       type == PERF_TYPE_RAW;
}

static struct error *resolve(struct metric_machine *machine, const char *name, event_vector *events)
{
	SCOPED(clauses_deinit) clause_vector clauses = { 0 };
	struct error *err = event_syntax_parse(name, &clauses);
	if (err)
		return err;
	if (clauses.count != 1 || clauses.items[0].is_group)
		return error_create(0, "'%s' is not one event", name);
	struct event_phrase *phrase = clauses.items[0].phrases.items;
	// A generic event has its name on every machine.
	if (!listed_event_is_available(&(struct listed_event){ KIND_HARDWARE, phrase->head }))
		return error_hint(
			error_create(0, "this machine cannot count %s", name),
			"'dwell doctor' says why, and 'dwell list metric' shows what it has");
	return event_resolve(&machine->catalog, phrase, events);
}

// Valid until the next call.
static const struct event_lookup *look_up(struct metric_machine *machine, const char *name)
{
	uint32_t id = string_table_id(&machine->names, name);
	if (id == machine->lookups.count) {
		SCOPED(events_deinit) event_vector events = { 0 };
		struct error *err = resolve(machine, name, &events);
		vector_push(
			&machine->lookups,
			(struct event_lookup){ err, !err && is_on_core(machine, events.items) });
	}
	return &machine->lookups.items[id];
}

static struct error *check_event(struct metric_source *source, const char *name)
{
	const struct error *err =
		look_up(CONTAINER_OF(source, struct metric_machine, source), name)->err;
	struct error *copy = err ? error_create(err->errnum, "%s", err->message) : NULL;
	return err && err->hint ? error_hint(copy, "%s", err->hint) : copy;
}

struct error *metric_machine_open(struct metric_machine *machine, const char *events_file,
				  const struct target *target)
{
	SCOPED(recording_release) struct recording *described = recording_create();
	host_describe(&described->host, (char *[]){ NULL });
	machine->source.check_event = check_event;
	metric_facts_of_machine(&machine->source.facts, &described->host,
				target_is_cpu_wide(target),
				target_is_cpu_wide(target) && !target->cpus.count);
	return event_catalog_open(&machine->catalog, events_file);
}

void metric_machine_close(struct metric_machine *machine)
{
	vector_deinit(&machine->source.facts);
	event_catalog_close(&machine->catalog);
	string_table_deinit(&machine->names);
	vector_for_each(lookup, &machine->lookups)
		error_destroy(lookup->err);
	vector_deinit(&machine->lookups);
}

typedef VECTOR(const char *) name_vector;

struct planner {
	struct metric_machine *machine;
	name_vector slots_group; // Empty if no metric needs it.
	VECTOR(name_vector) groups; // Those of one event too.
};

static void planner_deinit(struct planner *planner)
{
	vector_deinit(&planner->slots_group);
	vector_for_each(group, &planner->groups)
		vector_deinit(group);
	vector_deinit(&planner->groups);
}

static bool has_name(const name_vector *names, const char *name)
{
	SCOPED(event_name_deinit) struct event_name wanted = event_name_split(name);
	vector_for_each(other, names) {
		SCOPED(event_name_deinit) struct event_name listed = event_name_split(*other);
		if (event_name_fits(&listed, &wanted, "", ""))
			return true;
	}
	return false;
}

// Intel's cores give the classes of top-down as shares of `slots`, and only in a group that it
// leads.
static bool needs_slots(struct planner *planner, const char *text)
{
	SCOPED(event_name_deinit) struct event_name name = event_name_split(text);
	return (text_equal(name.event, "slots") || text_starts_with(name.event, "topdown-")) &&
	       !look_up(planner->machine, "slots")->err;
}

static void join_slots_group(struct planner *planner, const char *name)
{
	if (!planner->slots_group.count)
		vector_push(&planner->slots_group, "slots");
	if (!strstr(name, "slots") && !has_name(&planner->slots_group, name))
		vector_push(&planner->slots_group, name);
}

// Unless one group already has them all.
static void add_group(struct planner *planner, const char **names, size_t count)
{
	vector_for_each(group, &planner->groups) {
		size_t found = 0;
		while (found < count && has_name(group, names[found]))
			found++;
		if (found == count)
			return;
	}
	name_vector *group = vector_add(&planner->groups);
	for (size_t i = 0; i < count; i++)
		vector_push(group, names[i]);
}

static void group_core_events(struct planner *planner, const struct metric *metric)
{
	SCOPED(vector_release) name_vector names = { 0 };
	vector_for_each(event, &metric->formula.events)
		if (!needs_slots(planner, *event) && look_up(planner->machine, *event)->is_core)
			vector_push(&names, *event);
	if (names.count > 1 && names.count <= MAX_GROUP_SIZE)
		add_group(planner, names.items, names.count);
}

static void put_group(struct buffer *out, const name_vector *names)
{
	vector_for_each(name, names)
		buffer_printf(out, "%s%s%s", out->size ? "," : "",
			      name == names->items && names->count > 1 ? "{" : "", *name);
	if (names->count > 1)
		buffer_put_text(out, "}:W");
}

char *metric_events_list(struct metric_machine *machine, const struct metric_set *set,
			 bool in_groups)
{
	SCOPED(planner_deinit) struct planner planner = { machine };
	vector_for_each(metric, &set->metrics)
		if (in_groups)
			group_core_events(&planner, metric);
	vector_for_each(metric, &set->metrics) {
		vector_for_each(event, &metric->formula.events) {
			if (needs_slots(&planner, *event))
				join_slots_group(&planner, *event);
			else
				add_group(&planner, &(const char *){ *event }, 1);
		}
	}
	struct buffer list = { 0 };
	put_group(&list, &planner.slots_group);
	vector_for_each(group, &planner.groups)
		put_group(&list, group);
	if (!list.size) // A metric is printed on the line of an event.
		buffer_put_text(&list, "duration_time");
	return buffer_text(&list);
}
