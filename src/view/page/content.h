// What a page shows beyond what any export has.
#pragma once

#include "view/export/export_data.h"
#include "view/export/hot_lines.h"

// Set the first three members in a zeroed one.
struct page_content {
	const struct export_data *data;
	bool no_source; // Keep the numbers of hot lines, but not their text.
	const char *symfs; // Where to look for source files first, or NULL.
	string_vector answer; // Sentences for the top of the page.
	struct hot_lines hot_lines;
	struct id_map busy_threads; // By tid: in some recording it was not one of an idle pool.
};
