// The answer for programs to read.
#pragma once

#include "analysis/answer/answer.h"

// Adds "findings" and "conclusions" to the JSON object that is open. `sentences` has one for each
// conclusion, and `page` is the path of the page.
void answer_put_json(struct buffer *out, const struct answer *answer,
		     const string_vector *sentences, const char *page);
