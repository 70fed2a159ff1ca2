// Things the user should hear that do not stop the work: a fallback, a skipped record, a file that
// does not match. Lower layers add notes; `cmd` decides how they are shown.
#pragma once

#include "base/error.h"

struct notes;

// `show` is called once for each distinct text, under a lock, on the thread that added it.
struct notes *notes_create(void (*show)(void *context, const char *text), void *context);
void notes_destroy(struct notes *notes);
DEFINE_RELEASE(notes)

// All of these may be called from any thread, and do nothing when `notes` is NULL.
void notes_add(struct notes *notes, const char *fmt, ...) PRINTF_LIKE(2, 3);
// Turns an error into a note, and destroys it. Accepts NULL.
void notes_add_error(struct notes *notes, struct error *err);
// Keeps notes back while something else owns the terminal; releasing shows those that were kept.
void notes_hold(struct notes *notes, bool hold);
