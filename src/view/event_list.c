#include "view/event_list.h"

#include <inttypes.h>

#include "base/text.h"
#include "format/tracing/tracepoint.h"
#include "view/text/json.h"
#include "view/text/put.h"

enum { NAME_WIDTH = 50, WRAP_COLUMN = 79, INDENT = 7 };

static const char *const kind_names[KIND_COUNT] = {
	[KIND_HARDWARE] = "Hardware event",
	[KIND_SOFTWARE] = "Software event",
	[KIND_TOOL] = "Tool event",
	[KIND_CACHE] = "Hardware cache event",
	[KIND_PMU] = "Kernel PMU event",
	[KIND_VENDOR] = "Vendor event",
	[KIND_TRACEPOINT] = "Tracepoint event",
	[KIND_TEMPLATE] = "Event descriptor",
};

static void put_description(struct buffer *out, const char *description)
{
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(description, ' ', &words);
	size_t line = out->size;
	buffer_printf(out, "%*s[", INDENT, "");
	vector_for_each(word, &words) {
		if (word > words.items && out->size - line + strlen(*word) >= WRAP_COLUMN) {
			line = out->size + 1;
			buffer_printf(out, "\n%*s", INDENT, "");
		}
		buffer_put_text(out, word > words.items ? " " : "");
		text_put_printable(out, *word);
	}
	buffer_put_text(out, "]\n");
}

static void put_tracepoint_fields(struct buffer *out, const struct tracefs *tracefs,
				  const char *name)
{
	SCOPED(memory_release) char *system = string_copy_n(name, strcspn(name, ":"));
	SCOPED(memory_release)
	char *format = tracefs_event_format(tracefs, system, name + strlen(system) + 1);
	SCOPED(string_vector_deinit) string_vector fields = { 0 };
	tracepoint_list_fields(format, true, &fields);
	vector_for_each(field, &fields)
		put_printable_line(out, "%*s%s", INDENT, "", *field);
}

void listed_event_put(struct buffer *out, const struct event_catalog *catalog,
		      const struct listed_event *event, struct listing_style style)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	text_put_printable(&name, event->name);
	if (event->alias)
		buffer_printf(&name, " OR %s", event->alias);
	buffer_printf(out, "  %-*s [%s]\n", NAME_WIDTH, buffer_text(&name),
		      kind_names[event->kind]);
	if (style.descriptions && event->description)
		put_description(out, event->description);
	if (style.details && event->encoding)
		put_printable_line(out, "%*s%s", INDENT, "", event->encoding);
	if (style.details && event->kind == KIND_TRACEPOINT)
		put_tracepoint_fields(out, &catalog->tracefs, event->name);
}

// The keys are those of newer perf's `list --json`.
void listed_event_put_json(struct buffer *out, const struct listed_event *event)
{
	const struct {
		const char *key, *value;
	} members[] = {
		{ "EventName", event->name },
		{ "EventAlias", event->alias },
		{ "EventType", kind_names[event->kind] },
		{ "Unit", event->pmu },
		{ "BriefDescription", event->description },
		{ "Encoding", event->encoding },
	};
	json_open(out, NULL, '{');
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (members[i].value)
			json_string(out, members[i].key, members[i].value);
	json_close(out, '}');
}

void listed_metric_put(struct buffer *out, const struct metric_definition *metric,
		       struct listing_style style)
{
	put_printable_line(out, "  %s", metric->name);
	if (style.descriptions && *metric->description)
		put_description(out, metric->description);
	if (style.details)
		put_description(out, metric->formula);
}

void listed_metric_put_json(struct buffer *out, const struct metric_definition *metric)
{
	SCOPED(buffer_deinit) struct buffer groups = { 0 };
	vector_for_each(group, &metric->groups)
		buffer_printf(&groups, "%s%s", groups.size ? ";" : "", *group);
	SCOPED(memory_release) char *unit = string_printf("%g%s", metric->scale, metric->unit);
	json_open(out, NULL, '{');
	json_string(out, "MetricGroup", buffer_text(&groups));
	json_string(out, "MetricName", metric->name);
	json_string(out, "MetricExpr", metric->formula);
	json_string(out, "ScaleUnit", unit);
	json_string(out, "BriefDescription", metric->description);
	if (metric->core_pmu)
		json_string(out, "Unit", metric->core_pmu);
	json_close(out, '}');
}

void event_attr_put(struct buffer *out, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct {
		const char *name;
		uint64_t value;
		bool in_hex;
	} fields[] = {
		{ "type", attr->type },
		{ "config", attr->config, true },
		{ "pinned", attr->pinned },
		{ "exclusive", attr->exclusive },
		{ "exclude_user", attr->exclude_user },
		{ "exclude_kernel", attr->exclude_kernel },
		{ "exclude_hv", attr->exclude_hv },
		{ "exclude_idle", attr->exclude_idle },
		{ "precise_ip", attr->precise_ip },
		{ "exclude_host", attr->exclude_host },
		{ "exclude_guest", attr->exclude_guest },
		{ "bp_type", attr->bp_type },
		{ "{ bp_addr, config1 }", attr->config1, true },
		{ "{ bp_len, config2 }", attr->config2, true },
	};
	put_printable_line(out, "perf_event_attr: %s", event->name);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].value)
			buffer_printf(out,
				      fields[i].in_hex ? "  %-32s %#" PRIx64 "\n" :
							 "  %-32s %" PRIu64 "\n",
				      fields[i].name, fields[i].value);
}
