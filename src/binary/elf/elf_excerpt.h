// Puts together a well-formed ELF file in memory, from plain sections and nothing else.
//
// Large sections cost no copy: the pages of their file are mapped a second time, and compressed
// ones are expanded straight into place.
#pragma once

#include "binary/elf/elf_file.h"

// A zeroed one is empty.
struct elf_excerpt {
	uint8_t *bytes; // The finished file.
	size_t size;
	size_t content_size; // Of its sections.
	VECTOR(struct excerpt_section) sections;
	VECTOR(struct mapped_file) aliases;
};

// Names and bytes must last until the excerpt is finished. Empty sections are left out.
void elf_excerpt_add_bytes(struct elf_excerpt *excerpt, const char *name, const void *bytes,
			   size_t size);
void elf_excerpt_add_section(struct elf_excerpt *excerpt, const struct elf_file *file,
			     const char *name);
// `file` gives the class and byte order, and is the one whose sections were added.
struct error *elf_excerpt_finish(struct elf_excerpt *excerpt, const struct elf_file *file);
void elf_excerpt_deinit(struct elf_excerpt *excerpt); // Usable as a guard.

// Appends a number of `size` bytes, in the file's byte order.
void elf_put_number(struct buffer *out, const struct elf_file *file, uint64_t value, size_t size);
