// What dwell adds to perf.data. Other readers step over the body of a FINISHED_ROUND record, so the
// additions travel there: a signature, the format's version, and then records of their own.
#pragma once

#include "base/notes.h"
#include "format/record.h"

enum { EXTRAS_VERSION = 1 };

// These, and HEADER_FEATURE, describe the recording and are not handed out.
enum { EXTRA_HEALTH = 0x18000, EXTRA_EVENT };

// Whether a round holds extras that this version can read. If so, `extras` is set to them.
bool extras_open(struct recording *recording, const struct record *round, const char *path,
		 struct notes *notes, struct cursor *extras);
// Takes an EXTRA_ record into the recording, and ignores others. Returns false if it is damaged.
bool extras_apply(struct recording *recording, const struct record *extra);

// Appends what a file needs to be read without its feature sections.
void extras_encode_description(const struct recording *recording, struct buffer *extras);
void extras_encode_health(const struct capture_health *health, struct buffer *extras);
// Appends one FINISHED_ROUND record with the extras, or more if they do not fit.
void extras_encode_rounds(const struct buffer *extras, struct buffer *out);
