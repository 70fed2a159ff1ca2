#include "kernel/metrics/metric.h"

#include <math.h>

#include "base/text.h"

// The meaning of names in the formula of one metric.
struct scope {
	struct formula_scope base;
	const struct metric_set *set;
	const struct metric_definition *metric;
	struct metric_source *source;
};

static bool has_event(struct metric_source *source, const char *name)
{
	SCOPED(error_release) struct error *err = source->check_event(source, name);
	return !err;
}

static bool are_for_same_cores(const struct metric_definition *a, const struct metric_definition *b)
{
	return !a->core_pmu || !b->core_pmu || text_equal(a->core_pmu, b->core_pmu);
}

static const char *find_definition(struct formula_scope *base, const char *name)
{
	struct scope *scope = CONTAINER_OF(base, struct scope, base);
	// The same counter under two names would have to take turns with itself.
	if (text_equal(name, "TOPDOWN.SLOTS") && has_event(scope->source, "slots"))
		return "slots";
	if (text_equal(name, "user_time") || text_equal(name, "system_time"))
		return *name == 'u' ? "in_units(user_time) / 1e9" : "in_units(system_time) / 1e9";
	vector_for_each(other, &scope->set->definitions)
		if (!other->is_builtin && !scope->metric->is_builtin &&
		    text_equal(other->name, name) && are_for_same_cores(other, scope->metric))
			return other->formula;
	return NULL;
}

static double find_constant(struct formula_scope *base, const char *function, const char *name)
{
	struct metric_source *source = CONTAINER_OF(base, struct scope, base)->source;
	if (!function)
		return metric_fact_find(&source->facts, name);
	if (text_equal(function, "has_event"))
		return has_event(source, name);
	return text_equal(function, "strcmp_cpuid_str") ?
		       metric_facts_match_cpu(&source->facts, name) :
		       NAN;
}

static bool is_chosen(const struct metric_set *set, const struct metric_definition *definition)
{
	vector_for_each(metric, &set->metrics)
		if (text_equal(metric->definition->name, definition->name) &&
		    are_for_same_cores(metric->definition, definition))
			return true;
	return false;
}

static struct error *add_metric(struct metric_set *set, const struct metric_definition *definition,
				struct metric_source *source)
{
	if (is_chosen(set, definition))
		return NULL;
	struct scope scope = { { find_definition, find_constant }, set, definition, source };
	struct metric metric = { definition };
	struct error *err = formula_compile(definition->formula, &scope.base, &metric.formula);
	vector_for_each(event, &metric.formula.events)
		err = err ? err : source->check_event(source, *event);
	if (err)
		formula_deinit(&metric.formula);
	else
		vector_push(&set->metrics, metric);
	return error_wrap(err, "metric %s", definition->name);
}

typedef VECTOR(const struct metric_definition *) match_vector;

// Where a vendor's metrics match, the built-in ones do not.
static void find_matches(const struct metric_set *set, const string_vector *words,
			 match_vector *out)
{
	vector_for_each(definition, &set->definitions) {
		if (definition->is_builtin && out->count && !out->items[0]->is_builtin)
			return;
		bool matches = false;
		vector_for_each(word, words)
			matches |= metric_definition_matches(definition, *word);
		if (matches)
			vector_push(out, definition);
	}
}

// Fails only if none of them can be had.
static struct error *add_matches(struct metric_set *set, const match_vector *matches,
				 struct metric_source *source, struct notes *notes)
{
	vector_for_each(match, matches)
		error_destroy(add_metric(set, *match, source));
	// What is still missing has no other definition that would serve.
	struct error *first = NULL;
	size_t missing = 0;
	vector_for_each(match, matches) {
		struct error *err = add_metric(set, *match, source);
		missing += err != NULL;
		first = error_first(first, err);
	}
	if (missing == matches->count)
		return first;
	notes_add_error(notes, missing == 1 ? error_wrap(first, "left out") :
					      error_wrap(first, "%zu metrics are left out, such as",
							 missing));
	return NULL;
}

static struct error *unknown_name(const struct metric_set *set, const char *name)
{
	struct spelling spelling = { .word = name };
	vector_for_each(definition, &set->definitions) {
		spelling_offer(&spelling, definition->name);
		vector_for_each(group, &definition->groups)
			spelling_offer(&spelling, *group);
	}
	// perf's users know metrics of Intel's by this name, and would not guess ours.
	if (!spelling.best && strcasestr(name, "ipc"))
		spelling.best = "insn_per_cycle";
	struct error *err = error_create(0, "'%s' is not a metric or a group of metrics", name);
	return spelling.best ?
		       error_hint(err, "did you mean '%s'?", spelling.best) :
		       error_hint(err, "see 'dwell list metric'; a vendor's metrics come from "
				       "its JSON file, with --metrics-file");
}

static struct error *add_by_name(struct metric_set *set, char *name, struct metric_source *source,
				 struct notes *notes)
{
	SCOPED(vector_release) match_vector matches = { 0 };
	find_matches(set, &(string_vector){ &name, 1 }, &matches);
	return matches.count ? add_matches(set, &matches, source, notes) : unknown_name(set, name);
}

// Each vendor has its own name for a level's group.
static struct error *add_topdown_level(struct metric_set *set, int level,
				       struct metric_source *source, struct notes *notes)
{
	static const char *const prefixes[] = { "TopdownL", "TmaL", "Topdown_L", "PipelineL" };
	SCOPED(string_vector_deinit) string_vector groups = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		vector_push(&groups, string_printf("%s%d", prefixes[i], level));
	SCOPED(vector_release) match_vector matches = { 0 };
	find_matches(set, &groups, &matches);
	struct error *err = matches.count ? add_matches(set, &matches, source, notes) : NULL;
	if (matches.count && (!err || !matches.items[0]->is_builtin))
		return err;
	error_destroy(err);
	return error_hint(error_create(0, "there are no events for level %d of top-down", level),
			  "a virtual machine often has none; for AMD's CPUs and the deeper levels, "
			  "give the vendor's JSON files with --metrics-file and --events-file");
}

struct error *metric_set_choose(struct metric_set *set, const struct metric_request *request,
				struct metric_source *source, struct notes *notes)
{
	struct error *err = metric_definitions_load(request->file, &set->definitions);
	vector_for_each(definition, &set->definitions)
		if (!err && metric_request_is_empty(request))
			error_destroy(add_metric(set, definition, source));
	for (int level = 1; !err && level <= request->topdown_level; level++)
		err = add_topdown_level(set, level, source, notes);
	vector_for_each(name, &request->names)
		err = err ? err : add_by_name(set, *name, source, notes);
	return err;
}

void metric_set_deinit(struct metric_set *set)
{
	vector_for_each(metric, &set->metrics)
		formula_deinit(&metric->formula);
	vector_deinit(&set->metrics);
	metric_definitions_deinit(&set->definitions);
}
