// The copies of functions that debug information describes, and the source lines in them.
#pragma once

#include "kernel/probe/image.h"

// A function's own code, or one place where it was inlined.
struct instance {
	Dwarf_Die die;
	Dwarf_Die frame; // The function that it lies in, which was not inlined.
	const char *name;
	const char *file; // Where it is defined, or NULL.
	uint32_t line;
	uint64_t entry_vaddr;
	bool is_inlined;
};
typedef VECTOR(struct instance) instance_vector;

// Whether `path` is, or ends in the names of, what the user wrote. That may be a glob.
bool source_path_matches(const char *path, const char *wanted);

// Appends those whose name or linkage name matches the glob.
void instances_find(const struct image *image, const char *glob, instance_vector *out);
// The innermost at an address.
bool instance_at(const struct image *image, uint64_t vaddr, struct instance *out);
// The line at an address of an instance, or 0. *is_start says whether its code starts there.
uint32_t instance_line_at(const struct instance *instance, uint64_t vaddr, bool *is_start);
// Where its parameters can be read: at its entry or, without optimization, after its prologue.
uint64_t instance_body_vaddr(const struct instance *instance);

// Where a line's code starts in one instance.
struct line_site {
	struct instance instance;
	uint32_t line;
	uint64_t vaddr;
};
typedef VECTOR(struct line_site) line_site_vector;

// Appends them, by line, for the lines from `first` to `last` of the files that match.
void line_sites_find(const struct image *image, const char *file, uint32_t first, uint32_t last,
		     line_site_vector *out);
// A file's whole path, given one of its instances. The caller frees it.
char *instance_source_path(const struct instance *instance);
