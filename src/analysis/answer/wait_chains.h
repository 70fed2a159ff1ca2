// Rule 2: follow the wait. A wait that a thread ended goes on in what that thread was doing
// meanwhile, and so on down the chain. A chain that is a cycle is a deadlock.
#pragma once

#include "analysis/answer/findings.h"

// What held up some waits: the largest finding at the ends of their chains. Its time is the part of
// theirs that it explains. It is zeroed if the chains lead nowhere.
struct finding wait_chains_find_holder(const struct evidence *evidence,
				       const struct interval *waits, size_t count);

// The other way round: the largest wait of other threads for those of `busy`. Zeroed if there is
// none.
struct finding wait_chains_find_queue(const struct evidence *evidence, const struct finding *busy);

// Where the process of the thread `root` waited for a finding of another process. Its `caller` is
// where `root` waited meanwhile, if that is another thread. Zeroed unless that is a program's own
// code.
struct finding wait_chains_find_asker(const struct evidence *evidence, uint32_t root,
				      const struct finding *finding);

// Appends the waits of a cycle of threads, each of which wants a mutex that the next one holds.
void wait_chains_find_deadlock(const struct evidence *evidence, finding_vector *cycle);
