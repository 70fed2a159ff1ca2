// A recording's events, as `evlist` and the header show them.
#pragma once

#include "base/buffer.h"
#include "format/recording.h"

// Appends each attribute that is not zero, as "NAME", `equals` and its value, with ", " between.
void attr_put_text(struct buffer *out, const struct perf_event_attr *attr, const char *equals);
// Appends "name{first,second}" for a leader.
void group_put_text(struct buffer *out, const struct recording *recording,
		    const struct event_desc *leader);

struct event_list_settings {
	bool attributes, frequency, groups, trace_fields;
};

void event_list_print(FILE *out, const struct recording *recording,
		      const struct event_list_settings *settings);
