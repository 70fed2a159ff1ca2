// A process's command line, in little room.
#pragma once

#include "profile/profile.h"

// Appends the whole line, or, if that is longer than `width`, the program and its files.
void command_text_put(struct buffer *out, const struct profile_process *process, size_t width);
