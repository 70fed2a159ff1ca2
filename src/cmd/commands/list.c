#include <fnmatch.h>

#include "base/text.h"
#include "cmd/command.h"
#include "view/event_list.h"
#include "view/text/json.h"
#include "view/text/terminal.h"

struct list_args {
	struct listing_style style;
	bool json, names_only;
	const char *events_file;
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
	{ 0, "deprecated", ARG_IGNORED, 0, "Deprecated events are always listed" },
	{ 0, "debug", ARG_IGNORED, 0, "What cannot be listed is always explained" },
	{ 0, "cputype", ARG_REFUSED, 0, "give the PMU's name, as in 'dwell list cpu_atom'" },
	{ 0, "unit", ARG_REFUSED, 0, "give the PMU's name, as in 'dwell list uncore_imc'" },
	{ 'o', "output", ARG_REFUSED, 0, "redirect standard output" },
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

static bool matches(const struct listed_event *event, const char *word)
{
	if (category(word))
		return category(word) & 1U << event->kind;
	SCOPED(memory_release)
	char *glob = string_printf(strpbrk(word, "*?[") ? "%s" : "*%s*", word);
	const char *const names[] = { event->name, event->alias, event->pmu };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i] && fnmatch(glob, names[i], FNM_CASEFOLD) == 0)
			return true;
	return false;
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
	else if (text_starts_with(words->words[0], "metric"))
		notes_add(notes,
			  "perf's metrics are not built; 'dwell stat' derives the usual ones");
	else if (text_equal(words->words[0], "sdt"))
		notes_add(notes, "'dwell probe -x FILE -F \"sdt_*\"' lists a file's SDT markers");
	else
		notes_add(notes, "no event matches '%s'", words->words[0]);
}

static struct error *run_list(struct invocation *call, void *untyped)
{
	const struct list_args *args = untyped;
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

	SCOPED(buffer_deinit) struct buffer out = { 0 };
	size_t shown = 0;
	if (args->json)
		json_open(&out, NULL, '[');
	vector_for_each(event, &events) {
		if (!is_wanted(event, &call->operands))
			continue;
		shown++;
		if (args->json)
			listed_event_put_json(&out, event);
		else if (!args->names_only)
			listed_event_put(&out, &catalog, event, args->style);
		else if (event->kind != KIND_TEMPLATE)
			buffer_printf(&out, "%s ", event->name);
	}
	if (args->json)
		json_close(&out, ']');
	SCOPED(pager_stop) struct pager pager = { 0 };
	pager_start(&pager);
	printf("%s%s", buffer_text(&out), args->json || args->names_only ? "\n" : "");
	if (!shown && call->operands.count)
		explain_emptiness(&call->operands, kinds, call->notes);
	return NULL;
}

const struct command_spec list_command = {
	.name = "list",
	.summary = "List the events that this machine has",
	.usage = "[OPTIONS] [hw|sw|cache|tracepoint|pmu|GLOB|TEXT]...",
	.description =
		"Lists the names that -e takes. A category, a glob such as 'sched:*', or any part "
		"of a name or of a PMU's name narrows the list; case does not matter.\n\n"
		"Hardware and cache events are listed only if they can be opened.",
	.options = options,
	.args_size = sizeof(struct list_args),
	.defaults = &(const struct list_args){ .style.descriptions = true },
	.run = run_list,
};
