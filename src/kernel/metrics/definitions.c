#include "kernel/metrics/definitions.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "kernel/events/vendor_json.h"

// What the names of Intel's own layout are in a formula.
static const struct {
	const char *name, *formula;
} intel_names[] = {
	{ "DURATIONTIMEINSECONDS", "duration_time" },
	{ "DURATIONTIMEINMILLISECONDS", "(1000 * duration_time)" },
	{ "HYPERTHREADING_ON", "#smt_on" },
	{ "THREADS_PER_CORE", "(#num_cpus_online / #num_cores)" },
	{ "CORES_PER_SOCKET", "(#num_cores / #num_packages)" },
	{ "SOCKET_COUNT", "#num_packages" },
	{ "SYSTEM_TSC_FREQ", "#system_tsc_freq" },
	{ "CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)" },
	{ "TOPDOWN.SLOTS:perf_metrics", "slots" },
	{ "PERF_METRICS.RETIRING", "topdown\\-retiring" },
	{ "PERF_METRICS.BAD_SPECULATION", "topdown\\-bad\\-spec" },
	{ "PERF_METRICS.FRONTEND_BOUND", "topdown\\-fe\\-bound" },
	{ "PERF_METRICS.BACKEND_BOUND", "topdown\\-be\\-bound" },
	{ "PERF_METRICS.HEAVY_OPERATIONS", "topdown\\-heavy\\-ops" },
	{ "PERF_METRICS.BRANCH_MISPREDICTS", "topdown\\-br\\-mispredict" },
	{ "PERF_METRICS.FETCH_LATENCY", "topdown\\-fetch\\-lat" },
	{ "PERF_METRICS.MEMORY_BOUND", "topdown\\-mem\\-bound" },
};

static bool put_intel_name(struct buffer *out, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(intel_names); i++) {
		if (text_equal(intel_names[i].name, name)) {
			buffer_put_text(out, intel_names[i].formula);
			return true;
		}
	}
	return false;
}

// "UOPS_RETIRED.MS:c1:e1:SUP" is cpu/UOPS_RETIRED.MS,cmask=1,edge=1/k. A suffix that is not known
// stays as a term, for which the event is then refused.
static void put_intel_event(struct buffer *out, const char *name)
{
	static const char *const terms[] = { "cmask", "edge", "inv", "umask" };
	SCOPED(string_vector_deinit) string_vector parts = { 0 };
	text_split(name, ':', &parts);
	if (parts.count < 2) {
		buffer_put_text(out, name);
		return;
	}
	const char *modifier = "";
	buffer_printf(out, "cpu@%s", parts.items[0]);
	for (size_t i = 1; i < parts.count; i++) {
		const char *part = parts.items[i], *term = NULL;
		for (size_t n = 0; n < ARRAY_SIZE(terms); n++)
			if (*terms[n] == *part && isdigit((unsigned char)part[1]))
				term = terms[n];
		if (term)
			buffer_printf(out, "\\,%s\\=%s", term, part + 1);
		else if (text_equal(part, "SUP") || text_equal(part, "USER"))
			modifier = *part == 'S' ? "k" : "u";
		else
			buffer_printf(out, "\\,%s", part);
	}
	buffer_printf(out, "@%s", modifier);
}

// The name that an alias of the metric's "Events" or "Constants" stands for, or NULL.
static const char *find_alias(struct json_node metric, const char *list, const char *alias)
{
	SCOPED(vector_release) json_node_vector entries = { 0 };
	json_node_children(json_node_member(metric, list), &entries);
	vector_for_each(entry, &entries)
		if (text_equal(json_node_text(*entry, "Alias") ?: "", alias))
			return json_node_text(*entry, "Name");
	return NULL;
}

// Intel's own formulas call their events and constants by aliases.
static char *expand_aliases(struct json_node metric, const char *formula)
{
	struct buffer out = { 0 };
	while (*formula) {
		size_t length = 0;
		while (isalnum((unsigned char)formula[length]) || formula[length] == '_')
			length++;
		SCOPED(memory_release) char *word = string_copy_n(formula, MAX(length, 1));
		formula += strlen(word);
		const char *event = length ? find_alias(metric, "Events", word) : NULL;
		const char *constant = length ? find_alias(metric, "Constants", word) : NULL;
		if (put_intel_name(&out, event ?: constant ?: word))
			continue;
		if (event)
			put_intel_event(&out, event);
		else if (constant)
			buffer_printf(&out, isdigit((unsigned char)*constant) ? "%s" : "#%s",
				      constant);
		else
			buffer_put_text(&out, word);
	}
	return buffer_text(&out);
}

static const char *either_text(struct json_node node, const char *key, const char *other_key)
{
	return json_node_text(node, key) ?: json_node_text(node, other_key);
}

static void add_entry(struct json_node entry, metric_definition_vector *out)
{
	const char *name = either_text(entry, "MetricName", "ArchStdEvent") ?: entry.key;
	const char *formula = either_text(entry, "MetricExpr", "formula");
	const char *with_aliases = json_node_text(entry, "Formula");
	if (!name || !(formula || with_aliases))
		return;
	struct metric_definition *metric = vector_add(out);
	metric->name = string_copy(name);
	metric->formula = formula ? string_copy(formula) : expand_aliases(entry, with_aliases);
	metric->description =
		string_copy(either_text(entry, "BriefDescription", "description") ?: "");
	text_split(json_node_text(entry, "MetricGroup") ?: "", ';', &metric->groups);
	const char *scaled_unit = json_node_text(entry, "ScaleUnit"); // "100%"
	char *unit = NULL;
	metric->scale = scaled_unit ? strtod(scaled_unit, &unit) : 1;
	if (unit == scaled_unit)
		metric->scale = 1;
	metric->unit = string_copy(unit ?: either_text(entry, "UnitOfMeasure", "units") ?: "");
	const char *pmu = json_node_text(entry, "Unit");
	metric->core_pmu = pmu && text_starts_with(pmu, "cpu_") ? string_copy(pmu) : NULL;
}

// Arm lists the members of each group apart from the metrics.
static void add_listed_groups(struct json_node root, struct metric_definition *metrics,
			      size_t count)
{
	SCOPED(vector_release) json_node_vector groups = { 0 };
	json_node_children(json_node_member(json_node_member(root, "groups"), "metrics"), &groups);
	vector_for_each(group, &groups) {
		SCOPED(vector_release) json_node_vector members = { 0 };
		json_node_children(json_node_member(*group, "metrics"), &members);
		vector_for_each(member, &members)
			for (size_t i = 0; group->key && i < count; i++)
				if (text_equal(metrics[i].name, json_node_value(*member) ?: ""))
					vector_push(&metrics[i].groups, string_copy(group->key));
	}
}

static struct error *add_entries(struct json_node root, void *context)
{
	metric_definition_vector *out = context;
	size_t first = out->count;
	SCOPED(vector_release) json_node_vector entries = { 0 };
	json_node_entries(root, "Metrics", "metrics", &entries);
	vector_for_each(entry, &entries)
		add_entry(*entry, out);
	if (out->count > first)
		add_listed_groups(root, out->items + first, out->count - first);
	return NULL;
}

struct error *metric_file_parse(struct buffer *text, metric_definition_vector *out)
{
	return vendor_json_parse(text, add_entries, out);
}

struct error *metric_definitions_load(const char *path, metric_definition_vector *out)
{
	struct error *err = path ? vendor_json_read(path, add_entries, out) : NULL;
	metric_definitions_add_builtin(out);
	return err;
}

void metric_definitions_deinit(metric_definition_vector *definitions)
{
	vector_for_each(definition, definitions) {
		free(definition->name);
		free(definition->formula);
		free(definition->description);
		string_vector_deinit(&definition->groups);
		free(definition->unit);
		free(definition->core_pmu);
	}
	vector_deinit(definitions);
}

bool metric_definition_matches(const struct metric_definition *definition, const char *word)
{
	bool matches = strcasecmp(definition->name, word) == 0;
	vector_for_each(group, &definition->groups)
		matches |= strcasecmp(*group, word) == 0;
	return matches;
}
