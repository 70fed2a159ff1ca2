// What a page shows beyond what any export has.
#pragma once

#include "view/export/export_data.h"
#include "view/export/hot_lines.h"
#include "view/page/findings.h"
#include "view/page/latency.h"

// Set the first three members in a zeroed one.
struct page_content {
	const struct export_data *data;
	bool no_source; // Keep the numbers of hot lines, but not their text.
	const char *symfs; // Where to look for source files first, or NULL.
	page_findings findings;
	string_vector heap_answer;
	// By the address of a binary's name: its inlined functions count as the ones that they are
	// in.
	struct id_map without_inlines;
	string_vector remarks; // What a reader has to know about the figures.
	page_histograms histograms;
	struct hot_lines hot_lines;
	struct id_map busy_threads; // By tid: in some recording it was not one of an idle pool.
};
