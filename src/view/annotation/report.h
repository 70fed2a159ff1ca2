// `annotate --stdio`: many functions' code, for each event, heaviest first.
#pragma once

#include "base/notes.h"
#include "view/annotation/text.h"

struct annotation_report {
	struct annotation_text text; // Gives the style; the rest is filled in for each function.
	bool group; // The members of a group of events stand side by side.
	double percent_limit;
};

// A function without code to show is left out with a note. It fails if that leaves nothing.
struct error *annotation_report_print(FILE *out, const struct annotation_report *report,
				      const struct profile *profile,
				      sampled_function_vector *functions, struct notes *notes);
