// The text of a probe, as `perf probe` takes it. docs/probe.md describes it.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

enum { MAX_PROBE_ARGUMENTS = 128, MAX_PROBE_NAME = 63 }; // The kernel's.

// ->MEMBER, .MEMBER or [INDEX]
struct probe_step {
	char *member; // NULL for an index.
	bool through_pointer;
	int64_t index;
};

// [NAME=]VARIABLE[STEP...][:TYPE], or [NAME=]FETCH in the kernel's own syntax.
struct probe_argument {
	char *name; // Or NULL.
	char *text; // All that follows the name.
	char *variable; // NULL for a fetch; "$params" and "$vars" stand for several.
	VECTOR(struct probe_step) steps;
	char *type; // Or NULL.
};

// Strings are NULL where they were not given.
struct probe_spec {
	char *text; // The place, as typed.
	char *group, *event;
	char *function; // A glob; for a marker, "sdt_PROVIDER:NAME" or "NAME".
	char *file;
	char *pattern; // Of a source line.
	uint64_t offset; // From the function's start; without a function, an address.
	uint32_t line; // With a function it counts from that one's first, else from the file's.
	bool is_return, is_marker;
	VECTOR(struct probe_argument) arguments;
};

// Each parser fills a zeroed result, which the caller releases also after a failure.
struct error *probe_spec_parse(const char *text, struct probe_spec *out);
void probe_spec_deinit(struct probe_spec *spec); // Usable as a guard.

// FUNCTION[@FILE][:FIRST[+COUNT|-LAST]] or FILE[:FIRST[+COUNT|-LAST]]
struct line_range {
	struct probe_spec start;
	uint32_t last; // Counted as start.line is; UINT32_MAX for the end.
};
struct error *line_range_parse(const char *text, struct line_range *out);
void line_range_deinit(struct line_range *range); // Usable as a guard.

// Whether a name passes a filter: globs joined by "&" and "|", each negated by "!".
bool probe_filter_matches(const char *filter, const char *name);
// A name that the kernel accepts, made of any text. The caller frees it.
char *probe_name_from(const char *text);
