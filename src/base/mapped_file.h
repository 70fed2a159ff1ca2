// A whole file in memory, read-only, that survives being truncated.
//
// Touching a mapped page past the new end of a file raises SIGBUS. For these mappings the page
// turns into zeroes instead, which every parser already has to cope with, and the file is marked.
#pragma once

#include "base/error.h"

struct mapped_file {
	const uint8_t *bytes; // NULL for an empty file.
	size_t size;
	struct mapped_range *range;
	bool is_alias;
};

// The caller keeps fd and may close it.
struct error *mapped_file_init(struct mapped_file *file, int fd);
// Maps some bytes of a mapped file a second time, over the caller's own pages at `place`, which
// must lie as far into its page as they do. The caller unmaps them. False if the kernel refuses.
bool mapped_file_init_alias(struct mapped_file *alias, const uint8_t *bytes, size_t size,
			    uint8_t *place);
void mapped_file_deinit(struct mapped_file *file); // Accepts a zeroed one; usable as a guard.
// Whether some page that was read is no longer in the file.
bool mapped_file_shrank(const struct mapped_file *file);
// Gives back the memory of the whole pages in a range. They can still be read.
void mapped_file_evict(const struct mapped_file *file, size_t offset, size_t size);
