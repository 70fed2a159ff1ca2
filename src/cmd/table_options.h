// The options that say what the rows of a table are, for `report` and `diff`.
#pragma once

#include "cmd/input.h"
#include "profile/table.h"

struct table_args {
	const char *sort;
	const char *parent, *ignore_callees;
	bool only_with_parent, relative;
	uint64_t time_quantum_ns;
	// Made by table_args_read.
	regex_t *parent_pattern, *callee_pattern;
	struct filter_settings sample_filter;
};

// Include it with ARG_TABLE at the offset of a struct table_args.
extern const struct option_spec table_options[];

// Completes `table`, whose keys are set, and reads the profile that it needs into input->profile.
// `filter` is what the input was opened with; `settings` and `naming` are the least to keep.
struct error *table_args_read(struct table_args *args, struct input *input,
			      const struct filter_settings *filter, struct table_settings *table,
			      struct profile_settings settings, struct naming naming);
void table_args_deinit(struct table_args *args);

// For an ARG_CUSTOM option on the text that is to stand between columns.
struct error *separator_parse(void *field, const char *value);
