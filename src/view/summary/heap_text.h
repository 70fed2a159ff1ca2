// What the summary says of --heap.
#pragma once

#include "analysis/heap/heap_use.h"
#include "base/buffer.h"

// These add nothing if the recording has no heap events.
// The leak, the peak and all that was allocated. They hold names as they are, unescaped.
void heap_sentences(const struct profile *profile, const struct heap_use *use, string_vector *out);
void heap_advice(const struct profile *profile, string_vector *out);
void heap_put_text(struct buffer *out, const struct profile *profile, const struct heap_use *use,
		   const string_vector *sentences);
void heap_put_json(struct buffer *out, const struct profile *profile, const struct heap_use *use,
		   const string_vector *sentences);
