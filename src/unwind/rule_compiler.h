// Makes the rule for an address from what the code and its tables say.
#pragma once

#include "unwind/rule.h"
#include "unwind/table.h"

struct architecture;

// For an address in a binary's code. With `is_return`, the frame is that of the call before it.
struct rule rule_for_file(const struct architecture *arch, const struct unwind_table *table,
			  uint64_t file_offset, bool is_return);
// For an address in generated code, given the bytes around it.
struct rule rule_for_generated(const struct architecture *arch, const struct unwind_bytes *code,
			       uint64_t address, bool is_return);
// The row behind a rule that was not inferred.
bool rule_find_row(const struct unwind_table *table, uint64_t file_offset, bool is_return,
		   struct cfi_row *out);
