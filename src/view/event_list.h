// Events and metrics as `list` and `stat -vv` print them.
#pragma once

#include "base/buffer.h"
#include "kernel/events/event_catalog.h"
#include "kernel/metrics/definitions.h"

struct listing_style {
	bool descriptions;
	bool details; // Encodings, and the fields of tracepoints.
};

void listed_event_put(struct buffer *out, const struct event_catalog *catalog,
		      const struct listed_event *event, struct listing_style style);
void listed_event_put_json(struct buffer *out, const struct listed_event *event);

void listed_metric_put(struct buffer *out, const struct metric_definition *metric,
		       struct listing_style style);
void listed_metric_put_json(struct buffer *out, const struct metric_definition *metric);

// What the event's text and the command made of its attribute, one field a line.
void event_attr_put(struct buffer *out, const struct event *event);
