// For tables that are written as an object of columns.
#pragma once

#include "view/text/json.h"

// Writes an array by running the statement `put` for each `row` of a vector.
#define JSON_ARRAY(out, key, row, rows, put) \
	do {                                 \
		json_open(out, key, '[');    \
		vector_for_each(row, rows)   \
			put;                 \
		json_close(out, ']');        \
	} while (0)
