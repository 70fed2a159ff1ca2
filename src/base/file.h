// Reading files that other users may control.
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/error.h"

// Opens a regular file for reading. A FIFO or a device is refused without being opened, as opening
// one can block or act. With root_fd >= 0, neither ".." nor a link can lead out of that folder.
struct error *file_open_regular(int root_fd, const char *path, int *fd);

// perf's ownership rule: a file is trusted if it belongs to root or to the user.
bool file_is_trusted(const struct stat *status);

// Append all that is there, and fail past `limit` bytes.
struct error *file_read_fd(int fd, size_t limit, struct buffer *out);
struct error *file_read(const char *path, size_t limit, struct buffer *out);

// For one-value files under /proc and /sys, where absence is routine. The text comes without its
// trailing newline and the caller frees it; NULL, or false, if it cannot be read.
char *file_read_value(const char *path_fmt, ...) PRINTF_LIKE(1, 2);
bool file_read_number(int64_t *out, const char *path_fmt, ...) PRINTF_LIKE(2, 3);

// Appends the names in a folder, sorted, without those that start with a dot.
struct error *file_list_folder(const char *path, string_vector *names);

// Writes everything, across signals and short writes. Returns 0 or an errno value.
int file_write_all(int fd, const void *bytes, size_t size);
