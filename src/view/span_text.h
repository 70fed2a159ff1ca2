// The calls that --span timed, for terminals and as JSON.
#pragma once

#include "analysis/spans/spans.h"

// Appends a paragraph for each function, after an empty line unless `out` is empty.
void spans_put_text(struct buffer *out, const struct profile *profile,
		    const span_summary_vector *summaries);
// Adds the member "spans" to the JSON object that is open.
void spans_put_json(struct buffer *out, const struct profile *profile,
		    const span_summary_vector *summaries);
