// An event's attributes as a file stores them, and the name that they imply.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"

// Reads attributes that take all of `bytes`, whatever size their producer knew. Missing fields are
// zero, and those from the future are left out.
void attr_decode(struct cursor bytes, struct perf_event_attr *out);

// What perf calls an event that its file does not name: "cycles:u". The caller frees it.
char *attr_make_name(const struct perf_event_attr *attr);

// Whether `defer_callchain` is set, which the headers of older kernels have no name for.
bool attr_defers_call_chains(const struct perf_event_attr *attr);
