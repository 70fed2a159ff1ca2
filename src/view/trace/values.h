// The arguments and the results of system calls, and the fields of tracepoints, as text.
#pragma once

#include "analysis/trace/call_trace.h"

// "fd: 3</etc/hosts>, count: 4096". As in perf, an argument that is 0 is left out, unless that has
// a name or is a descriptor.
void values_put_arguments(struct buffer *out, const struct traced_call *call);
void values_put_result(struct buffer *out, const struct traced_call *call);

bool value_is_shown(const struct parameter *parameter, uint64_t word);
void value_put(struct buffer *out, const struct parameter *parameter, uint64_t word);
// Begins the next "name: " of a list that began at `start`.
void value_put_label(struct buffer *out, size_t start, const char *name);
// In quotes, with escapes for all that is not printable.
void value_put_quoted(struct buffer *out, const void *bytes, size_t size);

void errno_put_name(struct buffer *out, uint32_t errnum); // "ENOENT"
