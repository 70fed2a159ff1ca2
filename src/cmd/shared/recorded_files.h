// The files behind a recording's binaries, as the build-id cache holds them.
#pragma once

#include "binary/search/build_id_cache.h"
#include "cmd/shared/input.h"

typedef VECTOR(struct binary *) binary_vector;

// Reads the recording, and appends one binary for each build that is in a sample's stack; with
// `all_mapped`, for each that was mapped. They last as long as the input.
struct error *recorded_binaries_read(struct input *input, bool all_mapped, binary_vector *out);

typedef struct error *recorded_file_fn(void *context, const struct cached_file *file,
				       const void *bytes, size_t size);
// Passes on its image and its debug file, or for the kernel its symbols. If that build is not on
// this machine, there is a note.
struct error *recorded_files_visit(struct binary *binary, struct notes *notes,
				   recorded_file_fn *visit, void *context);

// Copies the files of all that a recording has mapped into the build-id cache.
struct error *recorded_files_cache(const char *path, struct invocation *call);
