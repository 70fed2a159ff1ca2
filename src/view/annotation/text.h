// An annotated function as text, in the layouts of perf's --stdio and --stdio2.
#pragma once

#include "view/annotation/code_rows.h"

struct annotation_text {
	const struct listing *listing;
	const struct annotation *columns; // One for each event.
	size_t column_count;
	const char *event_name;
	const struct code_style *style;
	struct source_files *files;
	bool brief; // --stdio2: offsets in place of addresses, and no figures that are 0.
	bool hot_lines; // Sum up the hottest lines first, and mark their instructions.
	bool colour;
};

// Returns a source file that is newer than the binary, or NULL.
const char *annotation_print(FILE *out, const struct annotation_text *text);
