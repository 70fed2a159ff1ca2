#include "analysis/counts/metric_bindings.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/metrics/event_name.h"

#define USER_ONLY "u" // What every event becomes for a user who may not measure the kernel.

typedef VECTOR(struct event_name) event_name_vector;

static void event_names_deinit(event_name_vector *names)
{
	vector_for_each(name, names)
		event_name_deinit(name);
	vector_deinit(names);
}

// What the counters of one binding have in common.
struct context {
	const char *cgroup, *pmu;
};

struct binder {
	const struct count_table *table;
	event_name_vector names; // By counter.
	VECTOR(struct context) contexts;
};

static void binder_deinit(struct binder *binder)
{
	event_names_deinit(&binder->names);
	vector_deinit(&binder->contexts);
}

static void add_context(struct binder *binder, struct context context)
{
	vector_for_each(known, &binder->contexts)
		if (text_equal(known->cgroup, context.cgroup) &&
		    text_equal(known->pmu, context.pmu))
			return;
	vector_push(&binder->contexts, context);
}

static void binder_init(struct binder *binder, const struct count_table *table)
{
	binder->table = table;
	vector_for_each(counter, &table->counters) {
		struct event_name name = event_name_split(counter->name);
		vector_push(&binder->names, name);
		add_context(binder, (struct context){ counter->cgroup ?: "", "" });
		add_context(binder, (struct context){ counter->cgroup ?: "", name.pmu });
	}
}

// A counter that would serve for one of a formula's events.
struct candidate {
	uint32_t event, counter, leader;
};
typedef VECTOR(struct candidate) candidate_vector;

// False if an event has none.
static bool find_candidates(const struct binder *binder, const event_name_vector *wanted,
			    struct context context, const char *modifiers, candidate_vector *out)
{
	out->count = 0;
	for (uint32_t event = 0; event < wanted->count; event++) {
		size_t before = out->count;
		for (uint32_t i = 0; i < binder->names.count; i++) {
			const struct counter *counter = &binder->table->counters.items[i];
			if (counter->merged_into == i &&
			    event_name_fits(&binder->names.items[i], &wanted->items[event],
					    context.pmu, modifiers) &&
			    text_equal(counter->cgroup ?: "", context.cgroup))
				vector_push(out, (struct candidate){ event, i, counter->leader });
		}
		if (out->count == before)
			return false;
	}
	return true;
}

// An event may be counted in several groups. Those of one group saw the same moments, so the group
// that has most of the formula's events is preferred.
static void choose_counters(const candidate_vector *candidates, u32_vector *counters)
{
	SCOPED(id_map_deinit) struct id_map members = { 0 };
	uint64_t most = 0;
	uint32_t best = 0;
	vector_for_each(candidate, candidates) {
		uint64_t count = ++id_map_put(&members, candidate->leader)->number;
		best = count > most ? candidate->leader : best;
		most = MAX(most, count);
	}
	vector_for_each(candidate, candidates) {
		if (candidate->event == counters->count)
			vector_push(counters, candidate->counter);
		else if (candidate->leader == best)
			counters->items[candidate->event] = candidate->counter;
	}
}

static bool find_counters(const struct binder *binder, const struct metric *metric,
			  struct context context, u32_vector *counters)
{
	const char *core_pmu = metric->definition->core_pmu;
	if (core_pmu && !text_equal(core_pmu, context.pmu))
		return false;
	SCOPED(event_names_deinit) event_name_vector wanted = { 0 };
	bool sets_levels_apart = false;
	vector_for_each(event, &metric->formula.events) {
		vector_push(&wanted, event_name_split(*event));
		sets_levels_apart |= *vector_last(&wanted)->modifiers;
	}
	SCOPED(vector_release) candidate_vector candidates = { 0 };
	if (!find_candidates(binder, &wanted, context, "", &candidates) &&
	    (sets_levels_apart ||
	     !find_candidates(binder, &wanted, context, USER_ONLY, &candidates)))
		return false;
	choose_counters(&candidates, counters);
	return true;
}

static bool is_bound(const metric_binding_vector *bindings, const struct metric *metric,
		     const u32_vector *counters)
{
	vector_for_each(binding, bindings)
		if (binding->metric == metric &&
		    (!counters || !counters->count ||
		     memcmp(binding->counters.items, counters->items,
			    counters->count * sizeof *counters->items) == 0))
			return true;
	return false;
}

static void describe(struct metric_binding *binding, const struct count_table *table,
		     struct context context)
{
	const struct metric_definition *definition = binding->metric->definition;
	binding->label = string_printf("%s%s%s", definition->unit, *definition->unit ? "  " : "",
				       definition->name);
	binding->heading = string_printf("%s%s%s%s%s", binding->label, *context.pmu ? " " : "",
					 context.pmu, *context.cgroup ? " " : "", context.cgroup);
	vector_for_each(index, &binding->counters) {
		uint32_t sources = 0;
		vector_for_each(counter, &table->counters)
			sources += counter->merged_into == *index;
		vector_push(&binding->sources, sources);
	}
}

void metric_bindings_create(const struct metric_set *set, const struct count_table *table,
			    struct notes *notes, metric_binding_vector *out)
{
	SCOPED(binder_deinit) struct binder binder = { 0 };
	binder_init(&binder, table);
	vector_for_each(metric, &set->metrics) {
		vector_for_each(context, &binder.contexts) {
			struct metric_binding binding = { metric };
			if (!find_counters(&binder, metric, *context, &binding.counters) ||
			    is_bound(out, metric, &binding.counters)) {
				vector_deinit(&binding.counters);
				continue;
			}
			describe(&binding, table, *context);
			vector_push(out, binding);
		}
		if (!is_bound(out, metric, NULL))
			notes_add(
				notes,
				"metric %s is left out: its events were not counted alike, in one cgroup, on one kind of core and at the privilege levels that it names",
				metric->definition->name);
	}
}

void metric_bindings_deinit(metric_binding_vector *bindings)
{
	vector_for_each(binding, bindings) {
		free(binding->label);
		free(binding->heading);
		vector_deinit(&binding->counters);
		vector_deinit(&binding->sources);
	}
	vector_deinit(bindings);
}

static double evaluate(const struct metric_binding *binding, const struct count_table *table,
		       const struct id_map *rows, double elapsed_ns)
{
	SCOPED(vector_release) VECTOR(struct formula_input) inputs = { 0 };
	for (size_t i = 0; i < binding->counters.count; i++) {
		uint32_t counter = binding->counters.items[i];
		const struct count_row *row = id_map_get(rows, counter);
		vector_push(&inputs,
			    (struct formula_input){
				    row && count_row_is_counted(row) ? row->value.mean : NAN,
				    table->counters.items[counter].scale, binding->sources.items[i],
				    row ? row->cells : 0 });
	}
	return binding->metric->definition->scale *
	       formula_evaluate(&binding->metric->formula, inputs.items, elapsed_ns / NS_PER_S);
}

void metric_bindings_evaluate(const metric_binding_vector *bindings,
			      const struct count_table *table, struct count_row *rows, size_t count,
			      double elapsed_ns)
{
	SCOPED(id_map_deinit) struct id_map by_counter = { 0 };
	for (size_t i = 0; i < count; i++)
		id_map_put(&by_counter, rows[i].counter)->pointer = &rows[i];
	vector_for_each(binding, bindings) {
		struct count_row *row =
			binding->counters.count ?
				id_map_get(&by_counter, binding->counters.items[0]) :
				rows;
		bool is_share = *binding->metric->definition->unit == '%';
		if (row)
			vector_push(&row->metrics,
				    (struct count_metric){
					    evaluate(binding, table, &by_counter, elapsed_ns),
					    binding->label,
					    is_share ? METRIC_NAMED_SHARE : METRIC_NAMED,
					    binding - bindings->items });
	}
}

static struct error *check_event(struct metric_source *source, const char *name)
{
	const struct count_table *table = CONTAINER_OF(source, struct metric_table, source)->table;
	SCOPED(event_name_deinit) struct event_name wanted = event_name_split(name);
	vector_for_each(counter, &table->counters) {
		SCOPED(event_name_deinit) struct event_name own = event_name_split(counter->name);
		if (counter->supported && (event_name_fits(&own, &wanted, own.pmu, "") ||
					   event_name_fits(&own, &wanted, own.pmu, USER_ONLY)))
			return NULL;
	}
	return error_hint(error_create(0, "%s was not counted", name),
			  "give the same -M or --topdown to 'dwell stat record'");
}

void metric_table_init(struct metric_table *counts, const struct count_table *table,
		       const struct host_desc *host)
{
	*counts = (struct metric_table){ { .check_event = check_event }, table };
	metric_facts_of_recording(&counts->source.facts, host, table);
}

void metric_table_deinit(struct metric_table *counts)
{
	vector_deinit(&counts->source.facts);
}
