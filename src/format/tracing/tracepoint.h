// The fields of a tracepoint's samples, as its format text describes them. All that dwell knows of
// a format comes from here; trace_guard.h only decides what a library may be shown.
#pragma once

#include "format/records/sample_fields.h"

enum { TRACEPOINT_NAME_SIZE = 64 };

struct tracepoint_field {
	char name[TRACEPOINT_NAME_SIZE];
	uint32_t offset, size; // In the raw data. Both are 0 for a field that is not there.
	bool is_dynamic; // It holds the place and length of the real value.
};

// The name and the number that a format begins with. False if it does not; the caller frees *name.
bool tracepoint_identify(const char *format, char **name, uint64_t *id);

// The fields that a format adds to those of every tracepoint: "comm", or declared: "char comm[16]".
void tracepoint_list_fields(const char *format, bool declared, string_vector *out);
struct tracepoint_field tracepoint_find_field(const struct event_desc *event, const char *name);

// Whether this is the tracepoint "SYSTEM:NAME", whatever the user called the event.
bool event_is_tracepoint(const struct event_desc *event, const char *system, const char *name);

// A sample's raw data.
static inline struct cursor tracepoint_data(const struct record *record,
					    const struct sample_fields *fields)
{
	return cursor_make(fields->raw, fields->raw_size, record->swap);
}

// These give 0 and "" if the field is not in the data.
__attribute__((always_inline)) static inline uint64_t
tracepoint_number(struct cursor data, const struct tracepoint_field *field)
{
	cursor_take(&data, field->offset, 1);
	switch (field->size) {
	case 1:
		return cursor_u8(&data);
	case 2:
		return cursor_u16(&data);
	case 4:
		return cursor_u32(&data);
	case 8:
		return cursor_u64(&data);
	default:
		return 0;
	}
}

void tracepoint_string(struct cursor data, const struct tracepoint_field *field, char *out,
		       size_t size);

// The name for a value in the format's own table for a field; where it has several tables for that
// field, `table` counts from 0. NULL if there is none; the caller frees it.
char *tracepoint_value_name(const struct event_desc *event, const char *field, unsigned table,
			    uint64_t value);
// The same for one bit of a field that the format prints as flags.
char *tracepoint_flag_name(const struct event_desc *event, const char *field, uint64_t flag);
