// The text of the source files that debug information names.
//
// Those names come from a binary, which anyone may have made. So only regular files are read, and
// for another user's binary only those that the user could read too.
#pragma once

#include "binary/binary.h"

enum { SOURCE_FILE_MAX_BYTES = 64 << 20 };

// Strings may be NULL, and must outlive the source files.
struct source_settings {
	const char *symfs; // Looked in first.
	const char *prefix; // Put before each path,
	int prefix_strip; // after this many of its leading folders have been taken off.
};

struct source_text {
	VECTOR(const char *) lines; // Line 1 is at index 0. Without line ends; any other bytes.
	bool newer_than_binary; // It was changed after the build, so lines may have moved.
};

struct source_files;

struct source_files *source_files_create(const struct source_settings *settings);
void source_files_destroy(struct source_files *files);
DEFINE_RELEASE(source_files)

// The file that `binary` names as `path`, or NULL. It is read once, and lives as long as `files`.
const struct source_text *source_files_get(struct source_files *files, const struct binary *binary,
					   const char *path);

// NULL if `text` is, or has no such line.
static inline const char *source_text_line(const struct source_text *text, uint32_t line)
{
	return text && line && line <= text->lines.count ? text->lines.items[line - 1] : NULL;
}
