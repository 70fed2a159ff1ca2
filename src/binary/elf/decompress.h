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
// For a result of known size. `out` has room for one byte more.
struct error *decompress_into(const uint8_t *bytes, size_t size, void *out, uint64_t plain_size);
// The most that `size` compressed bytes may expand to.
uint64_t decompress_limit(size_t size);
