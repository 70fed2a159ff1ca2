// The call graph under a row of a report, in each of perf's styles.
#pragma once

#include "analysis/table/call_tree.h"

enum graph_style {
	GRAPH_TREE, // Shares are of the whole profile.
	GRAPH_FRACTAL, // Shares are of the branch above.
	GRAPH_FLAT, // Each stack, one function to a line.
	GRAPH_FOLDED, // Each stack on one line.
	GRAPH_NONE,
};

enum graph_order { GRAPH_ORDER_DEFAULT, GRAPH_FROM_CALLER, GRAPH_FROM_CALLEE };
enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

struct graph_settings {
	enum graph_style style;
	enum graph_order order; // By default, from the caller in a table with children.
	enum graph_value value;
	double threshold; // In percent.
	uint64_t limit; // Of branches at each fork, or of stacks. 0: none.
	bool lines;
	bool asked_for; // The user chose a style, and expects to see it.
	bool omit_first; // The row above has just named the function.
};

// clang-format off
#define GRAPH_DEFAULTS { .threshold = 0.5 }
// clang-format on

// For an ARG_CUSTOM option on graph_settings: perf's "graph,0.5,caller,function,percent", with the
// words in any order.
struct error *graph_settings_parse(void *field, const char *value);

// Appends to `text`, and flushes that to `out` as it grows. The table must have `trees`.
void call_graph_print(struct buffer *text, FILE *out, const struct table *table,
		      const struct table_row *row, const struct graph_settings *settings,
		      bool colours);
