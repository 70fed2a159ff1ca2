// What dwell adds to perf.data. perf refuses a record of an unknown type, so the additions travel
// in the obsolete HEADER_EVENT_TYPE, which every reader steps over: a signature, the format's
// version, and then records of their own.
#pragma once

#include "base/notes.h"
#include "format/records/record.h"

enum { EXTRAS_VERSION = 1 };

// These, and HEADER_FEATURE, describe the recording and are not handed out.
enum { EXTRA_HEALTH = 0x18000, EXTRA_EVENT, EXTRA_PADDING };

// Whether a HEADER_EVENT_TYPE record holds extras that this version can read. If so, `extras` is
// set to them.
bool extras_open(struct recording *recording, const struct record *carrier, const char *path,
		 struct notes *notes, struct cursor *extras);
// Takes an EXTRA_ record into the recording, and ignores others. Returns false if it is damaged.
bool extras_apply(struct recording *recording, const struct record *extra);

// Appends what a file needs to be read without its feature sections.
void extras_encode_description(const struct recording *recording, struct buffer *extras);
void extras_encode_health(const struct capture_health *health, struct buffer *extras);
// Appends as many HEADER_EVENT_TYPE records as the extras need.
void extras_encode_carriers(const struct buffer *extras, struct buffer *out);
