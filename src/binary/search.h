// Finds the files behind a binary, and lets through only those of the right build.
#pragma once

#include <stdatomic.h>

#include "binary/binary_set.h"
#include "binary/elf_file.h"

// Where the binaries of one recording are looked for. Threads share it.
struct search_path {
	struct binary_settings settings;
	const struct recording *recording;
	struct notes *notes;
	int symfs_fd; // -1 without --symfs.
	char *build_id_cache; // perf's, or NULL.
	atomic_size_t open_files, copied_bytes;
	atomic_bool server_failed;
	size_t held_roots;
};

void search_path_init(struct search_path *search, const struct binary_settings *settings,
		      const struct recording *recording, struct notes *notes);
void search_path_deinit(struct search_path *search);

// These give a descriptor, or -1 if there is no regular file to be read.
int open_if_regular(int root_fd, const char *path);
int search_open(const struct search_path *search, const char *path); // Under --symfs, if given.
int search_open_cached(const struct search_path *search, const struct build_id *id,
		       const char *name); // In perf's build-id cache: "elf", "kallsyms".
int search_open_in_guest(const struct search_path *search, int32_t pid, const char *path);

// Whether the recording was made under the kernel that is running, going by its release.
bool search_is_same_release(const struct search_path *search);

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
void search_close(struct search_path *search, struct elf_file *file); // Accepts NULL.
