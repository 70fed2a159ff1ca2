// Stops the target for --lossless.
//
// A ptrace stop ends with the thread that caused it, however that dies, so the target can never be
// left stopped. Each hold therefore has a thread of its own, which releases the target by exiting.
#pragma once

#include "base/notes.h"

struct holder;

struct holder *holder_create(struct notes *notes);
void holder_destroy(struct holder *holder); // Releases the target. Accepts NULL.

// Fails, with the remedy, if the process could not be held, as when it is under a debugger.
struct error *holder_check(int32_t pid);

// From any thread. The process was alive `age_ns` ago; a younger one with its id is left alone.
// Children that it starts are found even before they are added.
void holder_add_process(struct holder *holder, int32_t pid, uint64_t age_ns);
void holder_remove_process(struct holder *holder, int32_t pid);

// From one thread. Both return at once if there is nothing to change.
void holder_hold(struct holder *holder);
void holder_release(struct holder *holder);
