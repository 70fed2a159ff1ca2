// The answer's conclusions in words.
#pragma once

#include "analysis/answer/answer.h"

// It holds names as they are, unescaped. The caller frees both.
NEVER_NULL char *conclusion_sentence(const struct answer *answer,
				     const struct conclusion *conclusion);
// Where a page shows the evidence for the conclusion at a position, from 0.
NEVER_NULL char *conclusion_address(const char *page, size_t position);
