#include "view/report/fields.h"

#include <inttypes.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "view/text/terminal.h"

static const struct {
	const char *name, *heading;
	size_t width;
	uint8_t cpumode;
} measures[MEASURE_COUNT] = {
	[MEASURE_OVERHEAD] = { "overhead", "Overhead", 8 },
	[MEASURE_SYS] = { "overhead_sys", "sys", 8, PERF_RECORD_MISC_KERNEL },
	[MEASURE_USER] = { "overhead_us", "usr", 8, PERF_RECORD_MISC_USER },
	[MEASURE_GUEST_SYS] = { "overhead_guest_sys", "guest sys", 9,
				PERF_RECORD_MISC_GUEST_KERNEL },
	[MEASURE_GUEST_USER] = { "overhead_guest_us", "guest usr", 9, PERF_RECORD_MISC_GUEST_USER },
	[MEASURE_CHILDREN] = { "overhead_children", "Children", 8 },
	[MEASURE_LATENCY] = { "latency", "Latency", 8 },
	[MEASURE_LATENCY_CHILDREN] = { "latency_children", "Latency", 8 },
	[MEASURE_SAMPLES] = { "sample", "Samples", 12 },
	[MEASURE_PERIOD] = { "period", "Period", 12 },
	[MEASURE_BYTES] = { "bytes", "Bytes", 9 },
	[MEASURE_RUNNING] = { "running", "Running ms", 11 },
	[MEASURE_BLOCKED] = { "blocked", "Blocked ms", 11 },
	[MEASURE_RUNQUEUE] = { "runqueue", "Runqueue ms", 11 },
};

static void add_field(struct field_list *fields, struct field field)
{
	for (size_t i = 0; i < fields->count; i++)
		if (fields->items[i].is_key == field.is_key && fields->items[i].id == field.id)
			return;
	fields->items[fields->count++] = field;
}

void field_list_add_measure(struct field_list *fields, enum measure measure)
{
	add_field(fields, (struct field){ false, measure });
}

void field_list_add_keys(struct field_list *fields, const struct key_list *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		add_field(fields, (struct field){ true, keys->items[i] });
}

void field_list_add_all(struct field_list *fields, const struct field_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		add_field(fields, more->items[i]);
}

static bool find_field(const char *word, struct field *out)
{
	enum sort_key key;
	if (sort_key_find(word, &key)) {
		*out = (struct field){ true, key };
		return true;
	}
	const char *name = text_equal(word, "samples") ? "sample" : word;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (strncasecmp(name, measures[measure].name, strlen(name)) == 0) {
			*out = (struct field){ false, measure };
			return true;
		}
	}
	return false;
}

struct error *field_list_parse(struct field_list *fields, const char *text)
{
	SCOPED(string_vector_deinit) string_vector words = { 0 };
	text_split(text, ',', &words);
	vector_for_each(word, &words) {
		struct field field;
		if (!find_field(*word, &field))
			return sort_key_unknown(*word);
		add_field(fields, field);
	}
	return NULL;
}

void field_list_collect_keys(const struct field_list *fields, struct key_list *keys)
{
	for (size_t i = 0; i < fields->count; i++)
		if (fields->items[i].is_key)
			key_list_add(keys, fields->items[i].id);
}

static bool is_latency(struct field field)
{
	return !field.is_key && measure_is_latency(field.id);
}

bool field_list_has_latency(const struct field_list *fields)
{
	for (size_t i = 0; i < fields->count; i++)
		if (is_latency(fields->items[i]))
			return true;
	return false;
}

void field_list_drop_latency(struct field_list *fields)
{
	size_t kept = 0;
	for (size_t i = 0; i < fields->count; i++)
		if (!is_latency(fields->items[i]))
			fields->items[kept++] = fields->items[i];
	fields->count = kept;
}

void field_list_hide_key(struct field_list *fields, enum sort_key key)
{
	struct key_list keys = { 0 };
	field_list_collect_keys(fields, &keys);
	size_t kept = 0;
	for (size_t i = 0; i < fields->count; i++)
		if (keys.count == 1 || !fields->items[i].is_key || fields->items[i].id != key)
			fields->items[kept++] = fields->items[i];
	fields->count = kept;
}

enum table_order field_order(struct field field)
{
	if (field.is_key)
		return ORDER_BY_KEYS;
	if (field.id == MEASURE_SAMPLES)
		return ORDER_BY_COUNT;
	bool children = field.id == MEASURE_CHILDREN || field.id == MEASURE_LATENCY_CHILDREN;
	return children ? ORDER_BY_CHILDREN : ORDER_BY_SELF;
}

const char *measure_heading(enum measure measure, const struct table *table)
{
	return measure == MEASURE_OVERHEAD && table->settings.children ? "Self" :
									 measures[measure].heading;
}

size_t measure_width(enum measure measure)
{
	return measures[measure].width;
}

static double milliseconds(enum measure measure, const struct table *table, size_t column,
			   const struct weight *weight)
{
	double ns_per_period =
		table->settings.wall ? 1 : table->columns.items[column].event->ns_per_period;
	uint64_t running = weight->period - weight->blocked_ns - weight->runqueue_ns;
	double time_ns = measure == MEASURE_BLOCKED  ? (double)weight->blocked_ns :
			 measure == MEASURE_RUNQUEUE ? (double)weight->runqueue_ns :
						       (double)running * ns_per_period;
	return time_ns / NS_PER_MS;
}

static double share(enum measure measure, const struct row_sums *sums, const struct weight *total)
{
	switch (measure) {
	case MEASURE_OVERHEAD:
		return percent_of(sums->self.period, total->period);
	case MEASURE_CHILDREN:
		return percent_of(sums->children.period, total->period);
	case MEASURE_LATENCY:
		return percent_of(sums->self.latency, total->latency);
	case MEASURE_LATENCY_CHILDREN:
		return percent_of(sums->children.latency, total->latency);
	default:
		return percent_of(sums->self_by_cpumode[measures[measure].cpumode], total->period);
	}
}

// Between separators, which scripts read, it is a plain number.
static void put_bytes(struct buffer *out, const struct profile_event *event, uint64_t period,
		      int room)
{
	uint64_t bytes = event->desc->unit == UNIT_BYTES ? period : 0;
	if (room)
		buffer_printf(out, " %*s", room, format_size(bytes).text);
	else
		buffer_printf(out, " %" PRIu64, bytes);
}

void measure_put(struct buffer *out, enum measure measure, const struct table *table,
		 const struct table_row *row, size_t width, bool colours)
{
	int room = width ? (int)width - 1 : 0;
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct row_sums *sums = &row->sums[i];
		if (measure >= MEASURE_RUNNING) {
			buffer_printf(out, " %*.1f", room,
				      milliseconds(measure, table, i, &sums->children));
		} else if (measure == MEASURE_BYTES) {
			put_bytes(out, table->columns.items[i].event, sums->children.period, room);
		} else if (measure >= MEASURE_SAMPLES) {
			buffer_printf(out, " %*" PRIu64, room,
				      measure == MEASURE_SAMPLES ? sums->self.count :
								   sums->self.period);
		} else {
			double percent = share(measure, sums, &table->columns.items[i].total);
			put_coloured(out, colours ? colour_of_percent(percent) : NULL, " %*.2f%%",
				     MAX(room - 1, 0), percent);
		}
	}
}
