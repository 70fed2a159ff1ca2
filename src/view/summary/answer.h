// A bottleneck in sentences, for the top of a summary or a page.
#pragma once

#include "analysis/answer/bottleneck.h"
#include "base/buffer.h"

// Appends a few, the most telling first. They hold names as they are, unescaped.
void answer_sentences(const struct profile *profile, const struct bottleneck *bottleneck,
		      string_vector *sentences);

// Appends a process's command line; if that is longer than `width`, the program and its files.
void answer_put_command(struct buffer *out, const struct profile_process *process, size_t width);
