#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "kernel/events/vendor_events.h"
#include "kernel/events/vendor_json.h"

// One object of the file.
struct entry {
	struct json_node node;
	const char *bad_key; // The first whose value should have been a number.
};

struct renaming {
	const char *from, *to;
};

static const char *renamed(const struct renaming *table, const char *name)
{
	while (table->from && !text_equal(table->from, name))
		table++;
	return table->to;
}

// In lower case, and without the blanks around it.
static char *as_name(const char *text)
{
	text += strspn(text, " \t");
	size_t length = strlen(text);
	while (length && isblank((unsigned char)text[length - 1]))
		length--;
	char *copy = string_copy_n(text, length);
	for (char *letter = copy; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return copy;
}

// 0 if absent. Of alternatives, such as "0xB7, 0xBB", the first: the kernel picks among them.
static uint64_t entry_number(struct entry *entry, const char *key)
{
	const char *text = json_node_text(entry->node, key);
	SCOPED(string_vector_deinit) string_vector choices = { 0 };
	text_split(text ? text : "", ',', &choices);
	uint64_t number = 0;
	SCOPED(error_release)
	struct error *err = choices.count ? parse_u64(choices.items[0], &number) : NULL;
	if (err && !entry->bad_key)
		entry->bad_key = key;
	return number;
}

static void put_term(struct buffer *terms, const char *name, uint64_t value)
{
	if (value)
		buffer_printf(terms, ",%s=%#" PRIx64, name, value);
}

static const char *extra_register_term(uint64_t msr)
{
	enum { LOAD_LATENCY = 0x3f6, FRONTEND = 0x3f7 };
	return msr == LOAD_LATENCY ? "ldlat" : msr == FRONTEND ? "frontend" : "offcore_rsp";
}

static char *entry_terms(struct entry *entry, const char *name)
{
	// Intel gives these the number of a fixed counter, where the kernel wants the event's.
	static const struct renaming fixed[] = {
		{ "inst_retired.any", "event=0xc0" },
		{ "cpu_clk_unhalted.thread", "event=0x3c" },
		{ "cpu_clk_unhalted.core", "event=0x3c" },
		{ "cpu_clk_unhalted.thread_any", "event=0x3c,any=1" },
		{ 0 },
	};
	static const struct renaming fields[] = {
		{ "CounterMask", "cmask" }, { "Invert", "inv" },       { "AnyThread", "any" },
		{ "EdgeDetect", "edge" },   { "PortMask", "ch_mask" }, { "FCMask", "fc_mask" },
	};
	if (renamed(fixed, name))
		return string_copy(renamed(fixed, name));
	struct buffer terms = { 0 };
	if (json_node_text(entry->node, "ConfigCode"))
		buffer_printf(&terms, "config=%#" PRIx64, entry_number(entry, "ConfigCode"));
	else
		buffer_printf(&terms, "event=%#" PRIx64,
			      entry_number(entry, "EventCode") | entry_number(entry, "code") |
				      entry_number(entry, "ExtSel") << 8);
	put_term(&terms, "umask",
		 entry_number(entry, "UMask") | entry_number(entry, "UMaskExt") << 8);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put_term(&terms, fields[i].to, entry_number(entry, fields[i].from));
	uint64_t msr = entry_number(entry, "MSRIndex");
	if (msr)
		put_term(&terms, extra_register_term(msr), entry_number(entry, "MSRValue"));
	const char *filter = json_node_text(entry->node, "Filter");
	if (filter && strchr(filter, '='))
		buffer_printf(&terms, ",%s", filter);
	return buffer_text(&terms);
}

static char *entry_pmu(const struct entry *entry)
{
	static const struct renaming units[] = {
		{ "cbo", "cbox" },     { "sbo", "sbox" },
		{ "qpi ll", "qpi" },   { "upi ll", "upi" },
		{ "imph-u", "arb" },   { "l3pmc", "amd_l3" },
		{ "dfpmc", "amd_df" }, { 0 },
	};
	const char *given = json_node_text(entry->node, "Unit");
	SCOPED(memory_release) char *unit = as_name(given ? given : "cpu");
	return renamed(units, unit) ? string_copy(renamed(units, unit)) : TAKE(unit);
}

static struct error *add_entry(struct entry *entry, vendor_event_vector *events)
{
	bool is_arms = json_node_text(entry->node, "code");
	const char *name =
		json_node_text(entry->node, is_arms ? "name" : "EventName") ?: entry->node.key;
	const char *description =
		json_node_text(entry->node, is_arms ? "description" : "BriefDescription");
	if (!name ||
	    !(is_arms || json_node_text(entry->node, "EventCode") ||
	      json_node_text(entry->node, "ConfigCode") || json_node_text(entry->node, "UMask")))
		return NULL; // A metric, or a reference to another file.
	struct vendor_event *event = vector_add(events);
	event->name = as_name(name);
	event->description = string_copy(description ? description : "");
	event->pmu = entry_pmu(entry);
	event->terms = entry_terms(entry, event->name);
	event->scale = 1;
	const char *scale = json_node_text(entry->node, "ScaleUnit"); // "64Bytes"
	char *unit;
	if (scale && strtod(scale, NULL) > 0) {
		event->scale = strtod(scale, &unit);
		event->unit = string_copy(unit);
	}
	return entry->bad_key ?
		       error_create(0, "the %s of %s is not a number", entry->bad_key, name) :
		       NULL;
}

static struct error *add_entries(struct json_node root, void *events)
{
	SCOPED(vector_release) json_node_vector entries = { 0 };
	json_node_entries(root, "Events", "events", &entries);
	struct error *err = NULL;
	vector_for_each(node, &entries)
		err = err ? err : add_entry(&(struct entry){ *node }, events);
	return err;
}

struct error *event_file_parse(struct buffer *text, vendor_event_vector *events)
{
	return vendor_json_parse(text, add_entries, events);
}

struct error *event_file_read(const char *path, vendor_event_vector *events)
{
	size_t before = events->count;
	struct error *err = vendor_json_read(path, add_entries, events);
	if (err || events->count > before)
		return err;
	return error_hint(error_create(0, "%s: it lists no events", path),
			  "give an event file as the CPU's vendor publishes it; a file of metrics "
			  "goes to --metrics-file");
}

void vendor_events_deinit(vendor_event_vector *events)
{
	vector_for_each(event, events) {
		free(event->name);
		free(event->description);
		free(event->pmu);
		free(event->terms);
		free(event->unit);
	}
	vector_deinit(events);
}
