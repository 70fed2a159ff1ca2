// Lets ./old be compared with ./new, and libz.so.1.2 with libz.so.1.3.
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

// Finds the binaries of `after` that `before` has under another name, by their functions. Gives
// them that name, and so the threads that are called after them, with a note for each.
void diff_match_renamed(const struct profile *before, struct profile *after, struct notes *notes);
