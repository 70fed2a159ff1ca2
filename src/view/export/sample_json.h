// Every sample as JSON, with the keys of `perf data convert --to-json`. It is written as it is
// read.
#pragma once

#include "format/tracing/tracepoint.h"
#include "profile/filter.h"
#include "stream/sink.h"

typedef VECTOR(struct json_field) json_field_vector;

struct sample_json {
	struct sink sink;
	FILE *out;
	const struct filter *filter;
	struct buffer text;
	VECTOR(json_field_vector) fields; // Of tracepoints, by event.
	uint64_t samples;
};

// Writes the header. `filter` must outlive it.
void sample_json_init(struct sample_json *json, FILE *out, const struct recording *recording,
		      const struct filter *filter);
void sample_json_finish(struct sample_json *json); // Writes the end, and frees it.
