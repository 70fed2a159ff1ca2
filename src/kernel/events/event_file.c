#include <ctype.h>
#include <inttypes.h>
#include <json-c/json.h>

#include "base/file.h"
#include "base/library.h"
#include "base/text.h"
#include "base/units.h"
#include "kernel/events/vendor_events.h"

enum { MAX_FILE_SIZE = 64 << 20 }; // Intel's largest is 6 MB.

struct json_c {
	LIBRARY_FUNCTION(json_tokener_parse_verbose);
	LIBRARY_FUNCTION(json_tokener_error_desc);
	LIBRARY_FUNCTION(json_object_put);
	LIBRARY_FUNCTION(json_object_is_type);
	LIBRARY_FUNCTION(json_object_object_get_ex);
	LIBRARY_FUNCTION(json_object_get_string);
	LIBRARY_FUNCTION(json_object_array_length);
	LIBRARY_FUNCTION(json_object_array_get_idx);
};

static const struct library_symbol json_c_symbols[] = {
	LIBRARY_SYMBOL(struct json_c, json_tokener_parse_verbose),
	LIBRARY_SYMBOL(struct json_c, json_tokener_error_desc),
	LIBRARY_SYMBOL(struct json_c, json_object_put),
	LIBRARY_SYMBOL(struct json_c, json_object_is_type),
	LIBRARY_SYMBOL(struct json_c, json_object_object_get_ex),
	LIBRARY_SYMBOL(struct json_c, json_object_get_string),
	LIBRARY_SYMBOL(struct json_c, json_object_array_length),
	LIBRARY_SYMBOL(struct json_c, json_object_array_get_idx),
	{ 0 },
};

// One object of the file.
struct entry {
	const struct json_c *json;
	struct json_object *object;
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

// The value as text, or NULL. Intel writes "null" and "na" for what is not there.
static const char *entry_text(const struct entry *entry, const char *key)
{
	struct json_object *value = NULL;
	entry->json->json_object_object_get_ex(entry->object, key, &value);
	const char *text = entry->json->json_object_get_string(value);
	return text && *text && !text_equal(text, "null") && !text_equal(text, "na") ? text : NULL;
}

// 0 if absent. Of alternatives, such as "0xB7, 0xBB", the first: the kernel picks among them.
static uint64_t entry_number(struct entry *entry, const char *key)
{
	const char *text = entry_text(entry, key);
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
	if (entry_text(entry, "ConfigCode"))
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
	const char *filter = entry_text(entry, "Filter");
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
	const char *given = entry_text(entry, "Unit");
	SCOPED(memory_release) char *unit = as_name(given ? given : "cpu");
	return renamed(units, unit) ? string_copy(renamed(units, unit)) : TAKE(unit);
}

static struct error *add_entry(struct entry *entry, vendor_event_vector *events)
{
	bool is_arms = entry_text(entry, "code");
	const char *name = entry_text(entry, is_arms ? "name" : "EventName");
	const char *description = entry_text(entry, is_arms ? "description" : "BriefDescription");
	if (!name || !(is_arms || entry_text(entry, "EventCode") ||
		       entry_text(entry, "ConfigCode") || entry_text(entry, "UMask")))
		return NULL; // A metric, or a reference to another file.
	struct vendor_event *event = vector_add(events);
	event->name = as_name(name);
	event->description = string_copy(description ? description : "");
	event->pmu = entry_pmu(entry);
	event->terms = entry_terms(entry, event->name);
	event->scale = 1;
	const char *scale = entry_text(entry, "ScaleUnit"); // "64Bytes"
	char *unit;
	if (scale && strtod(scale, NULL) > 0) {
		event->scale = strtod(scale, &unit);
		event->unit = string_copy(unit);
	}
	return entry->bad_key ?
		       error_create(0, "the %s of %s is not a number", entry->bad_key, name) :
		       NULL;
}

static struct error *add_entries(const struct json_c *json, struct json_object *root,
				 vendor_event_vector *events)
{
	struct json_object *list = root;
	if (json->json_object_is_type(root, json_type_object) &&
	    !json->json_object_object_get_ex(root, "Events", &list))
		json->json_object_object_get_ex(root, "events", &list);
	size_t before = events->count;
	size_t count = json->json_object_is_type(list, json_type_array) ?
			       json->json_object_array_length(list) :
			       0;
	struct error *err = NULL;
	for (size_t i = 0; !err && i < count; i++)
		err = add_entry(&(struct entry){ json, json->json_object_array_get_idx(list, i) },
				events);
	return err || events->count > before ? err : error_create(0, "it lists no events");
}

struct error *event_file_parse(struct buffer *text, vendor_event_vector *events)
{
	struct json_c json;
	struct error *err = library_load("libjson-c.so.5", "libjson-c5", json_c_symbols, &json);
	if (err)
		return err;
	enum json_tokener_error failure;
	struct json_object *root = json.json_tokener_parse_verbose(lines_make(text).next, &failure);
	if (failure == json_tokener_success)
		err = add_entries(&json, root, events);
	else
		err = error_create(0, "not JSON: %s", json.json_tokener_error_desc(failure));
	json.json_object_put(root);
	return error_hint(err, "give an event file as the CPU's vendor publishes it");
}

struct error *event_file_read(const char *path, vendor_event_vector *events)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read(path, MAX_FILE_SIZE, &text);
	return err ? err : error_wrap(event_file_parse(&text, events), "%s", path);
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
