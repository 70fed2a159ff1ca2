// RECORD_FUNCTION, both ways: a language's function, and the number by which samples refer to it.
#pragma once

#include "format/language.h"
#include "format/records/record.h"

// The strings lead into the record's body.
struct error *function_record_decode(const struct record *record, uint32_t *number,
				     struct language_function *out);
void function_record_encode(uint32_t number, const struct language_function *function,
			    struct buffer *out);
