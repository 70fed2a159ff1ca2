// What the fuzzers of whole recordings share.
#pragma once

#include <sys/mman.h>

#include "format/file/reader.h"
#include "stream/pipeline.h"

typedef struct error *pipeline_user(FILE *out, struct pipeline *pipeline);

// Hands the bytes to `user` as a recording, if they open as one. No file of this machine is read.
static inline void use_as_pipeline(const uint8_t *data, size_t size, pipeline_user *user)
{
	const struct pipeline_settings settings = { .binaries = { .symfs = "/dev/null",
								  .kallsyms = "/dev/null" } };
	SCOPED(fd_release) int fd = memfd_create("input", MFD_CLOEXEC);
	SCOPED(stdio_release) FILE *out = fopen("/dev/null", "we");
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", fd);
	if (!out || write(fd, data, size) != (ssize_t)size)
		abort();
	struct source *source = NULL;
	error_destroy(reader_open(path, true, NULL, &source));
	if (!source)
		return;
	SCOPED(pipeline_release)
	struct pipeline *pipeline = pipeline_create(source, &settings, NULL);
	error_destroy(user(out, pipeline));
}
