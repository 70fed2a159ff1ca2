// The unwind rules and the code of one binary. Threads share a table; it indexes its sections when
// they are first needed.
#pragma once

#include "base/containers/vector.h"
#include "format/recording.h"
#include "unwind/go_table.h"

struct address_range {
	uint64_t start, size;
};

static inline bool address_range_holds(const struct address_range *range, uint64_t address)
{
	return address - range->start < range->size;
}

struct code_segment {
	struct unwind_bytes code;
	uint64_t file_offset;
};

static inline uint64_t segment_elf_vaddr(const struct code_segment *segment, uint64_t file_offset)
{
	return segment->code.elf_vaddr + (file_offset - segment->file_offset);
}

// What a table is made of. All bytes must outlive it; any part may be empty.
struct unwind_image {
	enum arch arch;
	VECTOR(struct code_segment) segments;
	struct unwind_bytes eh_frame, eh_frame_hdr;
	// Called at most once, from any thread, for the first address that .eh_frame lacks.
	struct unwind_bytes (*load_debug_frame)(void *context);
	void *context;
	uint64_t entry; // Where the kernel starts this file's code; 0 for a library.
	struct go_table go; // It goes before the other rules.
	bool is_cpython; // Generated code that calls it may be a trampoline of -X perf.
};

struct unwind_table;

struct unwind_table *unwind_table_create(struct unwind_image *image); // Takes over its vector.
void unwind_table_destroy(struct unwind_table *table);
DEFINE_RELEASE(unwind_table)

const struct unwind_image *unwind_table_image(const struct unwind_table *table);
// The executable segment that holds a file offset, or NULL.
const struct code_segment *unwind_table_segment(const struct unwind_table *table,
						uint64_t file_offset);
// False if no rules cover the address.
bool unwind_table_find(const struct unwind_table *table, uint64_t elf_vaddr,
		       struct cfi_function *out);
