// The section that holds the formats of tracepoints, in the layout of trace-cmd's files.
#pragma once

#include "base/buffer.h"
#include "format/recording.h"

// Gives the recording's tracepoint events their formats, and names those that have no name yet.
// Returns false if the section is damaged.
bool tracing_data_decode(struct recording *recording, const void *bytes, size_t size);

// Returns false, and appends nothing, if no event has a format.
bool tracing_data_encode(const struct recording *recording, struct buffer *out);
