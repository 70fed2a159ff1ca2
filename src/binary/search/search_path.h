// The folders in which the files of one recording are looked for.
#pragma once

#include <stdatomic.h>

#include "base/notes.h"
#include "binary/binary_desc.h"
#include "binary/settings.h"

// Threads share it.
struct search_path {
	struct binary_settings settings;
	const struct recording *recording;
	struct notes *notes;
	int symfs_fd; // -1 without --symfs.
	char *build_id_cache; // perf's, or NULL.
	bool cache_is_in_symfs;
	atomic_size_t open_files, copied_bytes;
	atomic_bool server_failed;
	size_t held_roots; // Of containers with generated code. The pipeline's thread owns this.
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

// Where `path` leads if it counts from the folder of `neighbour`. The caller frees it.
char *path_from(const char *neighbour, const char *path);
// "FOLDER/.build-id/ab/cdefSUFFIX". The caller frees it.
char *build_id_path(const char *folder, const struct build_id *id, const char *suffix);
