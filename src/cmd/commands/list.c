#include <fnmatch.h>

#include "base/output_file.h"
#include "base/text.h"
#include "capture/count/metric_events.h"
#include "cmd/command.h"
#include "view/event_list.h"
#include "view/text/json.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

struct list_args {
	struct listing_style style;
	bool json, names_only;
	const char *events_file, *metrics_file, *output;
};

#define ARG(field) offsetof(struct list_args, field)

static const struct option_spec options[] = {
	{ 'd', "desc", ARG_FLAG, ARG(style.descriptions),
	  "Describe each event; this is on unless --no-desc is given" },
	{ 'v', "long-desc", ARG_FLAG, ARG(style.descriptions), "The same as --desc" },
	{ 0, "details", ARG_FLAG, ARG(style.details),
	  "Show the terms behind each alias, and the fields of each tracepoint" },
	{ 'j', "json", ARG_FLAG, ARG(json), "Print a JSON array" },
	{ 0, "raw-dump", ARG_FLAG, ARG(names_only), "Print only the names, on one line" },
	{ 0, "events-file", ARG_PATH, ARG(events_file), "Add the events of a vendor's JSON file" },
	{ 0, "metrics-file", ARG_PATH, ARG(metrics_file),
	  "Add the metrics of a vendor's JSON file" },
	{ 'o', "output", ARG_PATH, ARG(output), "Write the list to this file" },
	{ 0, "deprecated", ARG_IGNORED, 0, "Deprecated events are always listed" },
	{ 0, "debug", ARG_IGNORED, 0, "What cannot be listed is always explained" },
	{ 0, "cputype", ARG_REFUSED, 0, "give the PMU's name, as in 'dwell list cpu_atom'" },
	{ 0, "unit", ARG_REFUSED, 0, "give the PMU's name, as in 'dwell list uncore_imc'" },
	{ 0 },
};

#define KIND(name) (1U << KIND_##name)
#define ALL_KINDS (KIND(COUNT) - 1)

// The kinds that a word asks for, or 0 if it is a pattern.
static unsigned category(const char *word)
{
	static const struct {
		const char *name;
		unsigned kinds;
	} categories[] = {
		{ "hw", KIND(HARDWARE) },
		{ "hardware", KIND(HARDWARE) },
		{ "sw", KIND(SOFTWARE) | KIND(TOOL) },
		{ "software", KIND(SOFTWARE) | KIND(TOOL) },
		{ "cache", KIND(CACHE) },
		{ "hwcache", KIND(CACHE) },
		{ "tracepoint", KIND(TRACEPOINT) },
		{ "pmu", KIND(PMU) | KIND(VENDOR) },
		{ "pfm", KIND(VENDOR) },
	};
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		if (text_equal(categories[i].name, word))
			return categories[i].kinds;
	return 0;
}

static bool name_matches(const char *name, const char *word)
{
	SCOPED(memory_release)
	char *glob = string_printf(strpbrk(word, "*?[") ? "%s" : "*%s*", word);
	return name && fnmatch(glob, name, FNM_CASEFOLD) == 0;
}

static bool matches(const struct listed_event *event, const char *word)
{
	if (category(word))
		return category(word) & 1U << event->kind;
	return name_matches(event->name, word) || name_matches(event->alias, word) ||
	       name_matches(event->pmu, word);
}

static bool is_wanted(const struct listed_event *event, const struct operands *words)
{
	bool wanted = !words->count;
	for (int i = 0; i < words->count; i++)
		wanted |= matches(event, words->words[i]);
	return wanted && listed_event_is_available(event);
}

static unsigned wanted_kinds(const struct operands *words)
{
	unsigned kinds = words->count ? 0 : ALL_KINDS;
	for (int i = 0; i < words->count; i++) {
		const char *word = words->words[i];
		kinds |= category(word)	   ? category(word) :
			 strchr(word, ':') ? KIND(TRACEPOINT) :
					     ALL_KINDS;
	}
	return kinds;
}

static void explain_emptiness(const struct operands *words, unsigned kinds, struct notes *notes)
{
	if (!(kinds & ~(KIND(HARDWARE) | KIND(CACHE))))
		notes_add(notes, "no hardware counter can be opened; 'dwell doctor' says why");
	else if (text_equal(words->words[0], "sdt"))
		notes_add(notes, "'dwell probe -x FILE -F \"sdt_*\"' lists a file's SDT markers");
	else
		notes_add(notes, "no event matches '%s'", words->words[0]);
}

static struct error *list_events(struct invocation *call, const struct list_args *args,
				 struct buffer *out)
{
	SCOPED(event_catalog_close) struct event_catalog catalog = { 0 };
	SCOPED(listed_events_deinit) listed_event_vector events = { 0 };
	struct error *err = event_catalog_open(&catalog, args->events_file);
	unsigned kinds = wanted_kinds(&call->operands);
	for (enum event_kind kind = 0; !err && kind < KIND_COUNT; kind++) {
		if (kinds & 1U << kind)
			err = event_catalog_list(&catalog, kind, &events);
		if (kinds != 1U << kind)
			notes_add_error(call->notes,
					error_wrap(TAKE(err), "some events are left out"));
	}
	if (err)
		return err;

	size_t shown = 0;
	vector_for_each(event, &events) {
		if (!is_wanted(event, &call->operands))
			continue;
		shown++;
		if (args->json)
			listed_event_put_json(out, event);
		else if (!args->names_only)
			listed_event_put(out, &catalog, event, args->style);
		else if (event->kind != KIND_TEMPLATE)
			buffer_printf(out, "%s ", event->name);
	}
	if (!shown && call->operands.count)
		explain_emptiness(&call->operands, kinds, call->notes);
	return NULL;
}

static void put_metric(struct buffer *out, const struct list_args *args,
		       const struct metric_definition *metric)
{
	if (args->json) {
		listed_metric_put_json(out, metric);
	} else if (args->names_only) {
		text_put_printable(out, metric->name);
		buffer_put_u8(out, ' ');
	} else {
		listed_metric_put(out, metric, args->style);
	}
}

static void put_groups(struct buffer *out, const struct list_args *args,
		       const struct metric_set *set)
{
	SCOPED(string_table_deinit) struct string_table groups = { 0 };
	vector_for_each(metric, &set->metrics)
		vector_for_each(group, &metric->definition->groups)
			string_table_id(&groups, *group);
	vector_for_each(group, &groups.strings) {
		if (args->names_only) {
			text_put_printable(out, *group);
			buffer_put_u8(out, ' ');
			continue;
		}
		put_printable_line(out, "%s:", *group);
		vector_for_each(metric, &set->metrics)
			if (metric_definition_matches(metric->definition, *group))
				put_metric(out, args, metric->definition);
	}
}

// The first word is "metric" or "metricgroup".
static struct error *list_metrics(struct invocation *call, const struct list_args *args,
				  struct buffer *out)
{
	const struct operands *words = &call->operands;
	SCOPED(metric_machine_close) struct metric_machine machine = { 0 };
	SCOPED(metric_set_deinit) struct metric_set set = { 0 };
	struct metric_request all = { .file = args->metrics_file ?: args->events_file };
	struct error *err = metric_machine_open(&machine, args->events_file,
						&(struct target){ .all_cpus = true });
	if (err || (err = metric_set_choose(&set, &all, &machine.source, call->notes)))
		return err;
	if (text_starts_with(words->words[0], "metricgroup") && !args->json) {
		put_groups(out, args, &set);
		return NULL;
	}
	vector_for_each(metric, &set.metrics) {
		bool wanted = words->count == 1;
		for (int i = 1; i < words->count; i++)
			wanted |= name_matches(metric->definition->name, words->words[i]) ||
				  metric_definition_matches(metric->definition, words->words[i]);
		if (wanted)
			put_metric(out, args, metric->definition);
	}
	return NULL;
}

static struct error *run_list(struct invocation *call, void *untyped)
{
	const struct list_args *args = untyped;
	SCOPED(buffer_deinit) struct buffer out = { 0 };
	if (args->json)
		json_open(&out, NULL, '[');
	struct error *err = text_starts_with(operands_first(&call->operands), "metric") ?
				    list_metrics(call, args, &out) :
				    list_events(call, args, &out);
	if (err)
		return err;
	if (args->json)
		json_close(&out, ']');
	if (args->json || args->names_only)
		buffer_put_u8(&out, '\n');
	if (args->output) {
		FILE *file = NULL;
		if ((err = output_stream_create(args->output, NULL, &file)))
			return err;
		fputs(buffer_text(&out), file);
		return output_stream_close(file, args->output);
	}
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	fputs(buffer_text(&out), stdout);
	return NULL;
}

const struct command_spec list_command = {
	.name = "list",
	.summary = "List the events that this machine has",
	.usage = "[OPTIONS] [hw|sw|cache|tracepoint|pmu|metric|metricgroup|GLOB|TEXT]...",
	.description =
		"Lists the names that -e takes. A category, a glob such as 'sched:*', or any part "
		"of a name or of a PMU's name narrows the list; case does not matter.\n\n"
		"Hardware and cache events are listed only if they can be opened. As the first word, 'metric' and "
		"'metricgroup' list what 'dwell stat -M' can work out on this machine.",
	.options = options,
	.args_size = sizeof(struct list_args),
	.defaults = &(const struct list_args){ .style.descriptions = true },
	.run = run_list,
};
