// The kernel's tracing file system: tracepoints and probes.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

// A zeroed one is closed.
struct tracefs {
	char *path; // Of its root, for this process only.
	int mount_fd; // Keeps a private mount alive; 0 if there is none.
};

// Finds it where it is mounted, or at $DWELL_TRACEFS. Failing that it makes a mount that is
// attached nowhere, which ends with the process. Does nothing if it is already open.
struct error *tracefs_open(struct tracefs *tracefs);
void tracefs_close(struct tracefs *tracefs); // Usable as a guard.

// Appends "system:name", sorted, for each tracepoint that matches both globs.
struct error *tracefs_match(const struct tracefs *tracefs, const char *system_glob,
			    const char *name_glob, string_vector *names);
struct error *tracefs_event_id(const struct tracefs *tracefs, const char *system, const char *name,
			       uint64_t *id);
// The text that describes a tracepoint's fields, or NULL. The caller frees it.
char *tracefs_event_format(const struct tracefs *tracefs, const char *system, const char *name);
// Any other file by its path from the root, such as "events/header_page"; whole, or NULL.
char *tracefs_read(const struct tracefs *tracefs, const char *file);
