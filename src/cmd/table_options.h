// The options that say what the rows of a table are, for `report` and `diff`.
#pragma once

#include "base/options.h"
#include "profile/table.h"

struct table_args {
	const char *sort;
	const char *parent, *ignore_callees;
	bool only_with_parent, relative;
	uint64_t time_quantum_ns;
	// Made by table_args_prepare.
	regex_t *parent_pattern, *callee_pattern;
	struct trace_printer *trace_printer;
};

// Include it with ARG_TABLE at the offset of a struct table_args.
extern const struct option_spec table_options[];

// Given the keys in `table`, completes it and turns on what the recording's profile must keep. The
// results are good until `args` is prepared for another recording, except for `table`.
struct error *table_args_prepare(struct table_args *args, const struct recording *recording,
				 struct table_settings *table, struct profile_settings *settings,
				 struct naming *naming);
void table_args_deinit(struct table_args *args);
