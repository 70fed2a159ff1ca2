#include "view/report/report.h"

#include <inttypes.h>

#include "base/text.h"
#include "view/health_text.h"
#include "view/text/put.h"
#include "view/text/terminal.h"

bool event_has_stacks(const struct event_desc *event)
{
	uint64_t type = event->attr.sample_type;
	return type & PERF_SAMPLE_CALLCHAIN ||
	       (type & PERF_SAMPLE_REGS_USER && type & PERF_SAMPLE_STACK_USER) ||
	       (type & PERF_SAMPLE_BRANCH_STACK &&
		event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

// A filter with one name makes a column the same in every row. The name moves to the heading.
static void lift_filter(struct buffer *out, struct report_settings *settings,
			const string_vector *names, enum sort_key key)
{
	if (names->count != 1 || !key_list_has(&settings->table.keys, key))
		return;
	field_list_hide_key(&settings->style.fields, key);
	put_printable_line(out, "# %s: %s", sort_key_name(key), names->items[0]);
}

static void put_preamble(struct buffer *out, const struct recording *recording,
			 struct report_settings *settings)
{
	if (!settings->after_header)
		buffer_put_text(
			out,
			"# To display the perf.data header info, please use --header/--header-only options.\n#\n");
	lift_filter(out, settings, &settings->filter->comms, KEY_COMM);
	lift_filter(out, settings, &settings->filter->dsos, KEY_DSO);
	lift_filter(out, settings, &settings->filter->symbols, KEY_SYMBOL);
	buffer_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n# Health: ",
		      health_lost_samples(&recording->health));
	health_put_line(out, recording);
	buffer_put_text(out, "\n#\n");
}

static void put_event_names(struct buffer *out, const struct table *table)
{
	const struct event_desc *first = table->columns.items->event->desc;
	SCOPED(buffer_deinit) struct buffer added = { 0 };
	vector_for_each(event, &table->profile->events)
		if (table->settings.wall && event->role != EVENT_OTHER && event->desc != first)
			buffer_printf(&added, " + %s", event->desc->name);
	bool is_group = table->columns.count > 1 && !table->settings.all_events;
	buffer_put_text(out, table->columns.count > 1 || added.size ? "events '" : "event '");
	if (is_group) {
		text_put_printable(out, first->group_name && *first->group_name != '{' ?
						first->group_name :
						"anon group");
		buffer_put_text(out, " { ");
	}
	vector_for_each(column, &table->columns) {
		buffer_put_text(out, column == table->columns.items ? "" : ", ");
		text_put_printable(out, column->event->desc->name);
	}
	text_put_printable(out, buffer_text(&added));
	buffer_put_text(out, is_group ? " }'" : "'");
}

static void print_totals(FILE *out, const struct table *table, const struct weight *total,
			 const char *time)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	uint64_t count = total->count;
	const char *unit = " KMG";
	for (; count > 1000 && unit[1]; unit++)
		count /= 1000;
	buffer_printf(&text, "# Samples: %" PRIu64 "%c of ", count, *unit);
	put_event_names(&text, table);
	if (time)
		buffer_printf(&text, " (time slices: %s)", time);
	buffer_printf(&text, "\n# Event count (approx.): %" PRIu64 "\n#\n", total->period);
	flush_text(&text, out, true);
}

static void add_unit_columns(struct field_list *fields, const struct table *table)
{
	bool has_times = table->settings.wall || key_list_explains_waits(&table->settings.keys);
	if (!has_times && table->columns.items->event->desc->unit != UNIT_BYTES)
		return;
	struct field_list all = { 0 };
	for (size_t i = 0; i < fields->count && !fields->items[i].is_key; i++)
		field_list_add_measure(&all, fields->items[i].id);
	if (table->settings.wall)
		field_list_add_measure(&all, MEASURE_RUNNING);
	if (has_times) {
		field_list_add_measure(&all, MEASURE_BLOCKED);
		field_list_add_measure(&all, MEASURE_RUNQUEUE);
	} else {
		field_list_add_measure(&all, MEASURE_BYTES);
	}
	field_list_add_all(&all, fields);
	*fields = all;
}

static void print_event(FILE *out, const struct profile *profile,
			const struct report_settings *settings, const struct event_desc *event)
{
	struct table_settings shape = settings->table;
	if (!shape.wall && !shape.all_events && key_list_explains_waits(&shape.keys) &&
	    !event_is_wait(event))
		return;
	// Latency is a share of the time in which something ran, so waits have none.
	bool lacks_latency = event_is_wait(event) && !shape.all_events;
	shape.by_latency &= !lacks_latency;
	shape.event = event->index;
	shape.trees &= shape.wall || event_has_stacks(event);
	SCOPED(table_release) struct table *table = table_create(profile, &shape);
	struct weight total = { 0 };
	vector_for_each(column, &table->columns) {
		total.count += column->total.count;
		total.period += column->total.period;
	}
	if (!table->columns.count || (!total.count && !settings->show_empty))
		return;
	struct row_style style = settings->style;
	if (lacks_latency && field_list_has_latency(&style.fields)) {
		struct field_list asked = style.fields;
		style.fields = (struct field_list){ 0 };
		field_list_add_measure(&style.fields,
				       shape.children ? MEASURE_CHILDREN : MEASURE_OVERHEAD);
		field_list_drop_latency(&asked);
		field_list_add_all(&style.fields, &asked);
	}
	if (!settings->exact_fields)
		add_unit_columns(&style.fields, table);
	if (!style.no_heading)
		print_totals(out, table, &total, settings->filter->time);
	rows_print(out, table, &style);
	fputs("\n\n", out);
}

void report_print(FILE *out, const struct profile *profile, const struct report_settings *settings)
{
	struct report_settings shown = *settings;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_preamble(&text, profile->recording, &shown);
	if (!settings->style.no_heading)
		flush_text(&text, out, true);
	vector_for_each(event, &profile->events) {
		const struct event_desc *desc = event->desc;
		if (!settings->table.group || desc->leader >= desc->index)
			print_event(out, profile, &shown, desc);
		if (settings->table.wall || settings->table.all_events || ferror(out))
			break;
	}
}
