// The options of `report`, and how they are completed for a recording.
#pragma once

#include "cmd/shared/table_options.h"
#include "view/annotation/code_rows.h"
#include "view/report/report.h"
#include "view/text/terminal.h"

enum choice { CHOICE_AUTO, CHOICE_YES, CHOICE_NO };

struct report_args {
	struct input_args input;
	struct table_args table;
	struct report_settings report;
	struct code_style code;
	struct header_args header;
	const char *fields;
	enum choice group, branches, inlines;
	enum colour_mode colours;
	uint64_t max_stack;
	u32_vector parallelism;
	bool latency;
	bool skip_empty, show_counts, show_periods, show_modes, inverted;
	bool stdio, quiet;
	bool stats, health, spans, json, dump, thread_counts;
};

extern const struct option_spec report_options[];

// Settles all that the options leave to the recording, by perf's rules: the columns, the keys,
// stacks, branches and groups. Then it reads input->profile with what those need.
struct error *report_read_profile(struct input *input, struct report_args *args,
				  struct invocation *call, bool browsing);
