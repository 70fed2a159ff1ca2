// A recording's health in plain words, for terminals, JSON and the page.
#pragma once

#include "base/buffer.h"
#include "format/recording.h"

// Appends one line, without its newline: "4,120 samples, none lost, 100% of stacks whole, ...".
void health_put_line(struct buffer *out, const struct recording *recording);

// Appends a sentence or two for each figure that is bad, with the remedy.
void health_warnings(const struct recording *recording, string_vector *warnings);

// `report --health`: every figure, then the warnings.
void health_print(FILE *out, const struct recording *recording);
void health_put_json(struct buffer *out, const struct recording *recording); // One object.

// Why a recording has no samples, as far as it can be told. The caller frees it.
char *health_explain_empty(const struct recording *recording);
