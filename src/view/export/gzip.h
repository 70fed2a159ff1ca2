// Compresses in the gzip format, which pprof's readers and every browser can undo.
#pragma once

#include "base/buffer.h"

// A stream that compresses what it is given into `out`. Closing it leaves `out` open, and a failed
// write shows when that is closed.
NEVER_NULL FILE *gzip_open(FILE *out);

// Appends the compressed bytes.
void gzip_put(struct buffer *out, const struct buffer *plain);
