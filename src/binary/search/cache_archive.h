// A part of the build-id cache as a .tar.bz2, which tar can unpack into another machine's cache.
// libarchive is loaded when first needed.
#pragma once

#include "base/notes.h"
#include "binary/search/build_id_cache.h"

#define INNER_ARCHIVE "perf.symbols.tar.bz2" // In one that has the recording too.

struct archive_writer;

// The caller keeps `fd`. `path` is for messages, and must outlive the writer.
struct error *archive_writer_create(int fd, const char *path, struct archive_writer **out);
void archive_writer_destroy(struct archive_writer *writer);
DEFINE_RELEASE(archive_writer)

// The first file of a build also adds its link.
struct error *archive_add_cached(struct archive_writer *writer, const struct cached_file *file,
				 const void *bytes, size_t size);
struct error *archive_add_plain(struct archive_writer *writer, const char *name, int fd);
struct error *archive_writer_finish(struct archive_writer *writer);

// Stores the builds in the cache, and counts their files. A recording that came with them goes to
// the current folder. An archive is not trusted: its links and other members are left out.
struct error *archive_unpack(const char *path, const char *cache_folder, struct notes *notes,
			     size_t *count);
