// Finds the files behind a binary, and lets through only those of the right build.
#pragma once

#include <time.h>

#include "binary/elf/elf_file.h"
#include "binary/search/search_path.h"

// Files that are being worked on may be overwritten in place during a recording, as cp does.
static inline bool changed_lately(time_t modified_s)
{
	enum { DAY_S = 24 * 3600 };
	return modified_s > time(NULL) - DAY_S;
}

// All of these return NULL if there is none; a file of another build gets a note.
// The file with the code: a program or library, the vdso, a vmlinux, a module.
struct elf_file *search_image(struct search_path *search, const struct binary_desc *desc);
// Only the places that need the process to be running, and the path itself.
struct elf_file *search_running_image(struct search_path *search, const struct binary_desc *desc);
// The file with the symbols and debug information that `image` lacks. That may be NULL.
struct elf_file *search_debug_file(struct search_path *search, const struct binary_desc *desc,
				   const struct elf_file *image);
// The file to which dwz has moved the debug information that `file` shares with others.
struct elf_file *search_shared_debug_file(struct search_path *search,
					  const struct binary_desc *desc,
					  const struct elf_file *file);
// A .dwo or .dwp file. It has no build id, so the caller has to check that it is the right one.
struct elf_file *search_split_debug_file(struct search_path *search, const struct binary_desc *desc,
					 const char *path);
void search_close(struct search_path *search, struct elf_file *file); // Accepts NULL.
