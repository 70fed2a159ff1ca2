// The compression that ELF sections and kernel modules come in.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Real debug information shrinks to a fifth or so, and a module to a tenth.
enum { MAX_COMPRESSION_RATIO = 200, SIZE_ALWAYS_ALLOWED = 16 << 20 };
#define MAX_DECOMPRESSED_SIZE (UINT64_C(8) << 30)

// Whether the bytes start as gzip, xz or zstd do.
bool is_compressed_file(const uint8_t *bytes, size_t size);
// Takes those three and zlib. `size_hint` is the size that the result is said to have, or 0.
struct error *decompress(const uint8_t *bytes, size_t size, uint64_t size_hint, struct buffer *out);
