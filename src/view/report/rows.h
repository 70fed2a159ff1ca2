// One table as text: its heading, its rows and their call graphs.
#pragma once

#include "view/report/call_graph.h"
#include "view/report/fields.h"

struct row_style {
	struct field_list fields; // The keys among them must be the table's.
	struct graph_settings graph; // Applies if the table has `trees`.
	const char *separator; // Or NULL.
	u32_vector widths; // Of the first columns; 0 leaves one as it is.
	double percent_limit;
	size_t max_rows; // 0: no limit.
	bool hierarchy; // Nest the rows, one level for each key.
	bool spare_level; // Leave room for one more.
	bool no_heading;
	bool colours;
};

void rows_print(FILE *out, const struct table *table, const struct row_style *style);
