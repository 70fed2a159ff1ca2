// What a row of a table sums up: its threads, and who ended its waits.
#pragma once

#include "analysis/table/table.h"

// Heaviest first. `labels` are for a menu, and `names` for a heading.
void row_list_threads(const struct table *table, const struct table_row *row, u32_vector *tids,
		      string_vector *names, string_vector *labels);

// Appends lines: each waker with its share and its stack, heaviest first.
void row_put_wakers(struct buffer *out, const struct table *table, const struct table_row *row);
