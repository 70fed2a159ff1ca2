// An annotated function as rows of source and instructions, for the text view and the browser.
#pragma once

#include "analysis/annotation/annotation.h"
#include "binary/dwarf/source_files.h"

enum code_figure { FIGURE_PERCENT, FIGURE_PERIOD, FIGURE_COUNT, FIGURE_KINDS };

// The options that `annotate`, `report` and `top` share. Zero is the default throughout.
struct code_style {
	struct source_settings sources;
	bool intel_syntax, no_source, raw_bytes, full_paths;
	enum code_figure figure;
	bool global; // Percentages are of the whole event, and not of the function.
	bool by_hits; // They count samples, and not periods.
};

enum code_row_kind {
	ROW_FUNCTION, // The rows that follow belong to place.function.
	ROW_SOURCE,
	ROW_GAP, // Lines are left out here.
	ROW_INSTRUCTION,
};

struct code_row {
	enum code_row_kind kind;
	uint32_t instruction; // Its own; of another row the next, or the line's hottest; or none.
	struct source_place place;
	const char *text; // Of a source line; NULL if the file is not at hand.
	const struct cost *cost; // NULL in a row without figures.
};

struct code_rows {
	VECTOR(struct code_row) rows;
	const char *stale_file; // One that is newer than the binary, or NULL.
};

// Instructions in the order of their addresses, under their lines unless `files` is NULL.
void code_rows_interleave(struct code_rows *out, const struct listing *listing,
			  const struct annotation *annotation, struct source_files *files);
// Lines alone: the function's, then those of the sampled functions that are inlined in it.
void code_rows_of_source(struct code_rows *out, const struct listing *listing,
			 const struct annotation *annotation, struct source_files *files);
void code_rows_deinit(struct code_rows *rows); // Usable as a guard.

double code_percent(const struct code_style *style, const struct weight *part,
		    const struct weight *function, const struct weight *total);

// These append printable text.
void code_put_place(struct buffer *out, const struct source_place *place, bool full_path);
void code_put_source(struct buffer *out, const char *text); // With tabs as spaces.
void code_put_bytes(struct buffer *out, const struct listed_instruction *instruction);
// `brief` gives targets by name or by offset in the function, without their addresses.
void code_put_instruction(struct buffer *out, const struct listing *listing,
			  const struct listed_instruction *instruction, bool brief);
