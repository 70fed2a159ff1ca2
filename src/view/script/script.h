// Prints a line for each sample, in the layout of perf's `script`.
#pragma once

#include "profile/filter.h"
#include "stream/sink.h"
#include "view/script/fields.h"

struct script_settings {
	struct field_choice fields;
	bool hide_call_chains, full_source_path;
	bool inlines, no_inlines; // With neither, another tool's frame-pointer chains have none.
	bool nanoseconds, latency_layout;
	bool time_since_start, time_since_previous;
	string_vector last_functions; // A call chain ends at the first of these.
	// Samples are printed only from one of the first event to one of the second. May be NULL.
	const char *switch_on, *switch_off;
	bool show_switching_samples;
	struct {
		bool tasks, mappings, switches, namespaces, cgroups, lost, rounds, bpf, text_pokes;
	} show;
};

struct script;

// `settings`, `recording` and `filter` must outlive the script.
struct error *script_create(FILE *out, const struct script_settings *settings,
			    const struct recording *recording, const struct filter *filter,
			    struct script **created);
void script_destroy(struct script *script);
DEFINE_RELEASE(script)

struct sink *script_as_sink(struct script *script);
struct error *script_flush(struct script *script); // Call it after the run, also a failed one.
