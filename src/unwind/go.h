// Unwinds Go by its function table, also where the runtime has moved between a goroutine's stack
// and the thread's system stack.
#pragma once

#include "unwind/architecture.h"
#include "unwind/go_table.h"
#include "unwind/rule.h"
#include "unwind/state.h"

// False if the table has no frame for the address.
bool go_find_rule(const struct architecture *arch, const struct go_table *table, uint64_t elf_vaddr,
		  bool is_return, struct rule *out);
// Takes the step of a RULE_GO. `interrupted` says whether the pc is exact, before and after.
bool go_step(const struct architecture *arch, struct thread_state *state, const struct rule *rule,
	     bool *interrupted);
