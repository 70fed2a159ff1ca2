// Changes perf's build-id cache, which search_path.h reads. A build's files lie in
// FOLDER/PATH/ID/, and FOLDER/.build-id/ab/cdef... is a link to that.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"
#include "format/build_id.h"

// $PERF_BUILDID_DIR, or ~/.debug. The caller frees it.
struct error *build_id_cache_find(char **folder);

// One file of one build.
struct cached_file {
	struct build_id id;
	const char *path; // Where the binary was: "/usr/bin/gzip", "[kernel.kallsyms]".
	const char *name; // "elf", "debug", "vdso" or "kallsyms".
};

// Where the build's files lie in the cache, and its link; the caller frees each. The first is NULL
// if the path would lead elsewhere.
char *cached_file_folder(const struct cached_file *file);
char *cached_file_link(const struct cached_file *file);
// The other way round, from "PATH/ID/NAME", which is cut up. False if it is not of that form.
bool cached_file_parse(char *place, struct cached_file *out);

// Stores what `fill` writes, in place of an earlier file. `fill` returns 0 or an errno value.
struct error *build_id_cache_store(const char *folder, const struct cached_file *file,
				   int (*fill)(int fd, void *context), void *context);
struct error *build_id_cache_store_bytes(const char *folder, const struct cached_file *file,
					 const void *bytes, size_t size);

struct cache_entry {
	struct build_id id;
	char *path;
};
typedef VECTOR(struct cache_entry) cache_entry_vector;
void cache_entries_deinit(cache_entry_vector *entries); // Usable as a guard.

void build_id_cache_list(const char *folder, cache_entry_vector *entries); // By id.
struct error *build_id_cache_remove(const char *folder, const struct cache_entry *entry);

// False unless the text is all hex digits, in pairs, and not too long.
bool build_id_parse(const char *text, struct build_id *out);
