// A function that can fail returns an error, or NULL on success. Only `cmd` prints one.
#pragma once

#include "base/memory.h"

struct error {
	int errnum; // Zero unless a system call failed.
	// Outermost context first: "perf.data: record at 0x1f8: truncated callchain".
	char *message;
	char *hint; // The user's next step, or NULL.
};

NEVER_NULL struct error *error_create(int errnum, const char *fmt, ...) PRINTF_LIKE(2, 3);
// Puts context in front of the message. This and error_hint return `err`, which may be NULL.
struct error *error_wrap(struct error *err, const char *fmt, ...) PRINTF_LIKE(2, 3);
struct error *error_hint(struct error *err, const char *fmt, ...) PRINTF_LIKE(2, 3);
// For clean-up that can fail too: returns the first that is set and destroys the other.
struct error *error_first(struct error *first, struct error *second);
// "message: strerror; hint" on one line. The caller frees it.
char *error_text(const struct error *err);
void error_destroy(struct error *err); // Accepts NULL.
DEFINE_RELEASE(error)
