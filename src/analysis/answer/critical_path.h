// What a thread's wall-clock time really went to.
//
// The path is walked backwards from the thread's end. Where the thread waited for a child, for a
// pipe from another process or for a thread to end, the walk goes on in the thread that ended the
// wait. It leaves a joined thread again where the join began, as a helper that is told to stop
// is not why the program took so long. Any other wait stays on the path: a lock is an answer in
// itself.
#pragma once

#include "analysis/answer/timelines.h"

// Adds the time that the path spends in each of the profile's entries to `entry_ns`.
void critical_path_walk(const struct timelines *timelines, uint32_t start, uint64_t *entry_ns);
