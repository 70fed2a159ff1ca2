// The columns of a report, and the --sort and --fields lists that choose them.
#pragma once

#include "analysis/table/table.h"

enum measure {
	// Shares.
	MEASURE_OVERHEAD,
	MEASURE_SYS,
	MEASURE_USER,
	MEASURE_GUEST_SYS,
	MEASURE_GUEST_USER,
	MEASURE_CHILDREN,
	MEASURE_LATENCY,
	MEASURE_LATENCY_CHILDREN,
	// Sums.
	MEASURE_SAMPLES,
	MEASURE_PERIOD,
	MEASURE_BYTES,
	// Times.
	MEASURE_RUNNING,
	MEASURE_BLOCKED,
	MEASURE_RUNQUEUE,
	MEASURE_COUNT,
};

static inline bool measure_is_latency(enum measure measure)
{
	return measure == MEASURE_LATENCY || measure == MEASURE_LATENCY_CHILDREN;
}

struct field {
	bool is_key;
	unsigned id; // An enum sort_key, or else an enum measure.
};

// No field is in it twice.
struct field_list {
	struct field items[KEY_COUNT + MEASURE_COUNT];
	size_t count;
};

// These append what is not yet there.
void field_list_add_measure(struct field_list *fields, enum measure measure);
void field_list_add_keys(struct field_list *fields, const struct key_list *keys);
void field_list_add_all(struct field_list *fields, const struct field_list *more);
struct error *field_list_parse(struct field_list *fields, const char *text); // "overhead,comm,sym"

void field_list_collect_keys(const struct field_list *fields, struct key_list *keys);
bool field_list_has_latency(const struct field_list *fields);
void field_list_drop_latency(struct field_list *fields);
// Takes a key's column away, unless it is the only key's.
void field_list_hide_key(struct field_list *fields, enum sort_key key);
// How rows are ordered when this is what they are sorted by first.
enum table_order field_order(struct field field);

const char *measure_heading(enum measure measure, const struct table *table);
size_t measure_width(enum measure measure); // For one event.
// Appends a row's figure for each event, each padded to `width`.
void measure_put(struct buffer *out, enum measure measure, const struct table *table,
		 const struct table_row *row, size_t width, bool colours);
