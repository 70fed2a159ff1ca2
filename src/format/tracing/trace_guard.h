// Decides what libtraceevent may be given. That library expects formats and samples from a kernel:
// it divides without a check, recurses without a limit, and believes every place and length. So it
// sees only text that follows the grammar in trace_guard.c, and only samples that fit that text.
#pragma once

#include "format/tracing/tracepoint.h"

enum {
	TRACE_MAX_DATA = 8192, // The kernel's limit on a sample's raw data.
	// The library may read past the data, but no further than this from its start.
	TRACE_MAX_REACH = 32 * TRACE_MAX_DATA,
};

struct guarded_field {
	struct tracepoint_field field;
	bool is_relative; // Its value's place counts from the field.
	bool is_length, is_cpu_mask; // How the print format uses it.
};

struct trace_guard {
	// How much of the format can be parsed safely: all, its fields alone, or nothing.
	size_t safe_size;
	uint32_t last_offset; // Of any field.
	VECTOR(struct guarded_field) fields;
};

// `id` is the tracepoint's number, which the format must state.
void trace_guard_init(struct trace_guard *guard, const char *format, uint64_t id);
void trace_guard_deinit(struct trace_guard *guard); // Usable as a guard.

// Whether a sample's raw data can be printed safely.
bool trace_guard_admits(const struct trace_guard *guard, struct cursor data);
