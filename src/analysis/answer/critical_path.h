// What a thread's wall-clock time really went to.
//
// The path is walked backwards from the thread's end. Where the thread waited for a child, for a
// pipe from another program or for a thread to end, the walk goes on in the thread that ended the
// wait. It leaves a joined thread again where the join began, as a helper that is told to stop is
// not why the program took so long. Any other wait stays on the path: a lock is an answer in
// itself.
#pragma once

#include "analysis/answer/findings.h"

// Appends the path of the timeline `start`, last interval first. If that is a main thread that the
// process outlived, the path ends in the thread that lived longest.
void critical_path_walk(const struct evidence *evidence, uint32_t start, interval_vector *path);

// Whether a wait was for another thread to end.
bool interval_is_join(const struct timelines *timelines, const struct interval *interval);
