#include "view/stat/count_lines.h"

#include <math.h>

#include "base/text.h"
#include "view/text/json.h"
#include "view/text/put.h"

enum { VALUE_WIDTH = 18, NAME_WIDTH = 32, METRIC_WIDTH = 35, STAMP_WIDTH = 16 };
enum { MISSING_NAME_WIDTH = 25 }; // In a row without a count.

static const struct split_layout {
	const char *json_key;
	const char *heading;
	int width; // Of the place's name.
	bool has_cpus; // The number of CPUs follows.
} splits[] = {
	[SPLIT_NONE] = { NULL, "             counts" },
	[SPLIT_CPU] = { "cpu", " CPU                    counts", 10 },
	[SPLIT_CORE] = { "core", " core            cpus             counts", 15, true },
	[SPLIT_CACHE] = { "cache", " cache                 cpus             counts", 21, true },
	[SPLIT_CLUSTER] = { "cluster", " cluster             cpus             counts", 19, true },
	[SPLIT_DIE] = { "die", " die          cpus             counts", 12, true },
	[SPLIT_SOCKET] = { "socket", " socket cpus             counts", 6, true },
	[SPLIT_NODE] = { "node", " node   cpus             counts", 6, true },
	[SPLIT_THREAD] = { "thread", "             comm-pid                  counts", 25 },
};

static const struct {
	int width, decimals;
	const char *suffix;
} metric_styles[] = {
	[METRIC_PLAIN] = { 8, 3, "" },	[METRIC_RATIO] = { 7, 2, " " },
	[METRIC_SHARE] = { 7, 2, "%" }, [METRIC_FINE_SHARE] = { 8, 3, " %" },
	[METRIC_NAMED] = { 8, 1, "" },	[METRIC_NAMED_SHARE] = { 8, 1, "" },
};

// A vendor's metric may be of any size, so it gets three digits that count.
int count_metric_decimals(const struct count_metric *metric)
{
	enum { MOST_DECIMALS = 6 };
	int decimals = metric_styles[metric->style].decimals;
	double size = fabs(metric->value);
	if (metric->style != METRIC_NAMED || !(size > 0 && size < 10))
		return decimals;
	return MIN(2 - (int)floor(log10(size)), MOST_DECIMALS);
}

struct line {
	struct buffer *out;
	const struct count_layout *layout;
	const struct counter *counter;
	const struct count_row *row;
};

void count_heading_put(struct buffer *out, const struct count_layout *layout)
{
	buffer_printf(out, "#           time%s %*s events\n", splits[layout->split].heading,
		      layout->unit_width, "unit");
}

void count_lead_heading_put(struct buffer *out, const struct count_layout *layout, bool is_stamped)
{
	const struct split_layout *split = &splits[layout->split];
	const char *separator = layout->separator ?: " ";
	if (is_stamped)
		buffer_printf(out, "%s%s", layout->separator ? "time" : "#           time",
			      separator);
	if (split->json_key)
		buffer_printf(out, "%*s%s", layout->separator ? 0 : -split->width,
			      layout->split == SPLIT_THREAD ? "comm-pid" : split->json_key,
			      separator);
	if (split->has_cpus)
		buffer_printf(out, "cpus%s", separator);
}

// The row's first metric, which may be none.
static const struct count_metric *first_metric(const struct count_row *row)
{
	static const struct count_metric none;
	return row->metrics.count ? row->metrics.items : &none;
}

static void pad_to(struct buffer *out, size_t end)
{
	put_repeated(out, ' ', end - MIN(out->size, end));
}

static char *place_name(const struct count_layout *layout, const struct count_row *row)
{
	const struct count_place *place = &row->place;
	switch (layout->split) {
	case SPLIT_CPU:
		return string_printf("%s%d", layout->json ? "" : "CPU", place->cpu);
	case SPLIT_CORE:
		return string_printf("S%d-D%d-C%d", place->socket, place->die, place->core);
	case SPLIT_CACHE:
		return string_printf("S%d-D%d-L%d-ID%d", place->socket, place->die,
				     layout->cache_level, place->cache);
	case SPLIT_CLUSTER:
		return string_printf("S%d-D%d-CLS%d", place->socket, place->die, place->cluster);
	case SPLIT_DIE:
		return string_printf("S%d-D%d", place->socket, place->die);
	case SPLIT_SOCKET:
		return string_printf("S%d", place->socket);
	case SPLIT_NODE:
		return string_printf("N%d", place->node);
	default:
		return string_printf("%*s-%d",
				     count_layout_is_columns(layout) ? THREAD_NAME_SIZE : 0,
				     row->comm, place->tid);
	}
}

static const char *missing_text(const struct count_row *row)
{
	if (count_row_is_counted(row))
		return NULL;
	return row->supported ? "<not counted>" : "<not supported>";
}

static double shown_value(const struct line *line)
{
	return line->row->value.mean * line->counter->scale;
}

static double running_percent(const struct count_row *row)
{
	return row->enabled_ns.mean > 0 ? 100 * row->running_ns.mean / row->enabled_ns.mean : 100;
}

static void put_value(const struct line *line, int width, bool group_digits)
{
	int decimals = floor(line->counter->scale) == line->counter->scale ? 0 : 2;
	if (missing_text(line->row))
		buffer_printf(line->out, "%*s", width, missing_text(line->row));
	else
		buffer_printf(line->out, group_digits ? "%'*.*f" : "%*.*f", width, decimals,
			      shown_value(line));
}

// The stamp and the place, each followed by the separator.
static void put_lead(const struct line *line, const char *stamp)
{
	const struct count_layout *layout = line->layout;
	const struct split_layout *split = &splits[layout->split];
	const char *separator = layout->separator ? layout->separator : " ";
	if (stamp)
		buffer_printf(line->out, "%*s%s",
			      layout->separator && layout->metrics_only ? 0 : STAMP_WIDTH, stamp,
			      separator);
	if (layout->split == SPLIT_NONE)
		return;
	SCOPED(memory_release) char *name = place_name(layout, line->row);
	put_name(line->out, name, layout->separator ? 0 : -split->width);
	buffer_put_text(line->out, separator);
	if (split->has_cpus)
		buffer_printf(line->out, "%*u%s", layout->separator ? 0 : 4, line->row->cpus,
			      separator);
}

static void put_metric_column(struct buffer *out, const struct count_metric *metric)
{
	size_t start = out->size;
	if (metric->unit) {
		buffer_printf(out, " # %*.*f%s ", metric_styles[metric->style].width,
			      count_metric_decimals(metric), metric->value,
			      metric_styles[metric->style].suffix);
		text_put_printable(out, metric->unit);
	}
	pad_to(out, start + METRIC_WIDTH);
}

static void put_columns(const struct line *line, const char *stamp)
{
	struct buffer *out = line->out;
	const struct count_row *row = line->row;
	put_lead(line, stamp);
	size_t start = out->size;
	put_value(line, VALUE_WIDTH, line->layout->group_digits);
	buffer_put_u8(out, ' ');
	put_name(out, line->counter->unit ?: "", -line->layout->unit_width);
	buffer_put_u8(out, ' ');
	put_name(out, line->counter->name, missing_text(row) ? -MISSING_NAME_WIDTH : -NAME_WIDTH);
	if (line->counter->cgroup) {
		buffer_put_u8(out, ' ');
		text_put_printable(out, line->counter->cgroup);
	}
	size_t metric_column = out->size - start;
	put_metric_column(out, first_metric(row));
	for (size_t i = 1; i < row->metrics.count; i++) {
		buffer_put_u8(out, '\n');
		put_lead(line, stamp);
		put_repeated(out, ' ', metric_column);
		put_metric_column(out, &row->metrics.items[i]);
	}
	if (line->layout->with_noise && average_error(&row->value) > 0)
		buffer_printf(out, "  ( +-%6.2f%% )", average_error_percent(&row->value));
	if (row->running_ns.mean < row->enabled_ns.mean)
		buffer_printf(out, "  (%.2f%%)", running_percent(row));
	buffer_put_u8(out, '\n');
}

static void put_metric_fields(const struct line *line, const struct count_metric *metric)
{
	if (metric->unit && !isnan(metric->value))
		buffer_printf(line->out, "%.*f", count_metric_decimals(metric), metric->value);
	buffer_put_text(line->out, line->layout->separator);
	text_put_printable(line->out, metric->unit ?: "");
	buffer_put_u8(line->out, '\n');
}

static void put_field(const struct line *line, const char *text)
{
	buffer_put_text(line->out, line->layout->separator);
	put_name(line->out, text ?: "", 0);
}

static void put_separated(const struct line *line, const char *stamp)
{
	const char *separator = line->layout->separator;
	const struct count_row *row = line->row;
	put_lead(line, stamp);
	put_value(line, 0, false);
	put_field(line, line->counter->unit);
	put_field(line, line->counter->name);
	if (line->counter->cgroup)
		put_field(line, line->counter->cgroup);
	if (line->layout->with_noise)
		buffer_printf(line->out, "%s%.2f%%", separator, average_error_percent(&row->value));
	buffer_printf(line->out, "%s%.0f%s%.2f%s", separator, row->running_ns.mean, separator,
		      running_percent(row), separator);
	put_metric_fields(line, first_metric(row));
	for (size_t i = 1; i < row->metrics.count; i++) {
		put_lead(line, stamp);
		for (int empty = 5 + !!line->counter->cgroup + line->layout->with_noise; empty;
		     empty--)
			buffer_put_text(line->out, separator);
		put_metric_fields(line, &row->metrics.items[i]);
	}
}

// With perf's spacing, which scripts match.
static void put_json_text(struct buffer *out, const char *key, const char *text)
{
	SCOPED(buffer_deinit) struct buffer quoted = { 0 };
	json_string(&quoted, NULL, text ? text : "");
	buffer_printf(out, "\"%s\" : %s, ", key, buffer_text(&quoted));
}

static void put_json_lead(const struct line *line, const char *stamp)
{
	const struct split_layout *split = &splits[line->layout->split];
	buffer_put_u8(line->out, '{');
	if (stamp)
		buffer_printf(line->out, "\"interval\" : %s, ", stamp);
	if (!split->json_key)
		return;
	SCOPED(memory_release) char *name = place_name(line->layout, line->row);
	put_json_text(line->out, split->json_key, name);
	if (split->has_cpus)
		buffer_printf(line->out, "\"aggregate-number\" : %u, ", line->row->cpus);
}

static void put_json_metric(struct buffer *out, const struct count_metric *metric)
{
	// A named one is quoted, as in today's perf, so that it can be "nan".
	const char *quote = metric->style >= METRIC_NAMED ? "\"" : "";
	SCOPED(buffer_deinit) struct buffer unit = { 0 };
	json_string(&unit, NULL, metric->unit ?: "");
	buffer_printf(out, "\"metric-value\" : %s%f%s, \"metric-unit\" : %s}\n", quote,
		      metric->value, quote, buffer_text(&unit));
}

static void put_json(const struct line *line, const char *stamp)
{
	struct buffer *out = line->out;
	const struct count_row *row = line->row;
	put_json_lead(line, stamp);
	if (missing_text(row))
		buffer_printf(out, "\"counter-value\" : \"%s\", ", missing_text(row));
	else
		buffer_printf(out, "\"counter-value\" : \"%f\", ", shown_value(line));
	put_json_text(out, "unit", line->counter->unit);
	put_json_text(out, "event", line->counter->name);
	if (line->counter->cgroup)
		put_json_text(out, "cgroup", line->counter->cgroup);
	if (line->layout->with_noise)
		buffer_printf(out, "\"variance\" : %.2f, ", average_error_percent(&row->value));
	buffer_printf(out, "\"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, ",
		      row->running_ns.mean, running_percent(row));
	put_json_metric(out, first_metric(row));
	for (size_t i = 1; i < row->metrics.count; i++) {
		put_json_lead(line, stamp);
		put_json_metric(out, &row->metrics.items[i]);
	}
}

void count_line_put(struct buffer *out, const struct count_layout *layout, const char *stamp,
		    const struct counter *counter, const struct count_row *row)
{
	struct line line = { .out = out, .layout = layout, .counter = counter, .row = row };
	if (layout->json)
		put_json(&line, stamp);
	else if (layout->separator)
		put_separated(&line, stamp);
	else
		put_columns(&line, stamp);
}

void count_lead_put(struct buffer *out, const struct count_layout *layout, const char *stamp,
		    const struct count_row *row)
{
	struct line line = { .out = out, .layout = layout, .row = row };
	if (layout->json)
		put_json_lead(&line, stamp);
	else
		put_lead(&line, stamp);
}
