// Gets the library that dwell carries into the command.
#pragma once

#include "base/notes.h"
#include "capture/plan/plan.h"
#include "capture/target/workload.h"

// Writes the library to a file and returns its path, which the caller frees. If the command could
// not use it, or `command` is NULL, it returns NULL and says why in a note.
//
// The file is never removed: a daemon that outlives the recording loads it at every exec, and
// nobody else must be able to put another in its place.
char *heap_preload_prepare(const struct workload *command, struct notes *notes);

// Sets the environment of the command, which has not started yet, as the plan calls for.
void heap_preload_apply(const struct capture_plan *plan, struct workload *command,
			struct notes *notes);
