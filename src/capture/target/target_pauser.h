// Stops the target for --lossless.
//
// A ptrace stop ends with the thread that caused it, however that dies, so the target can never be
// left stopped. Each hold therefore has a thread of its own, which releases the target by exiting.
#pragma once

#include "base/notes.h"

struct target_pauser;

struct target_pauser *target_pauser_create(struct notes *notes);
void target_pauser_destroy(struct target_pauser *pauser); // Releases the target. Accepts NULL.

// Fails, with the remedy, if the process could not be held, as when it is under a debugger.
struct error *target_pauser_check(int32_t pid);

// From any thread. The process was alive `age_ns` ago; a younger one with its id is left alone.
// Children that it starts are found even before they are added.
void target_pauser_add_process(struct target_pauser *pauser, int32_t pid, uint64_t age_ns);
void target_pauser_remove_process(struct target_pauser *pauser, int32_t pid);

// From one thread. Both return at once if there is nothing to change.
void target_pauser_pause(struct target_pauser *pauser);
void target_pauser_resume(struct target_pauser *pauser);
