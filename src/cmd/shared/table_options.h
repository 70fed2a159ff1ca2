// The options that say what the rows of a table are, for `report` and `diff`.
#pragma once

#include "analysis/table/table.h"
#include "cmd/shared/input.h"

struct table_args {
	const char *sort;
	const char *parent, *ignore_callees;
	bool only_with_parent, relative, verbose;
	uint64_t time_quantum_ns;
	// Made by the functions below.
	struct trace_printer *trace_printer;
	regex_t *parent_pattern, *callee_pattern;
	struct filter_settings sample_filter;
};

// Include it with ARG_TABLE at the offset of a struct table_args.
extern const struct option_spec table_options[];

// Completes `table`, whose keys are set, and turns on what the recording's profile must keep for
// it. That profile must take its last sample before `args` is prepared for another recording.
struct error *table_args_prepare(struct table_args *args, const struct recording *recording,
				 struct table_settings *table, struct profile_settings *settings,
				 struct naming *naming);
// Does that, and reads input->profile. `filter` is what the input was opened with.
struct error *table_args_read(struct table_args *args, struct input *input,
			      const struct filter_settings *filter, struct table_settings *table,
			      struct profile_settings settings, struct naming naming);
void table_args_deinit(struct table_args *args);

// For an ARG_CUSTOM option on the text that is to stand between columns.
struct error *separator_parse(void *field, const char *value);
