// The sections that describe a recording, both ways. A file has them after its data; pipe mode and
// dwell's extras carry them in records.
#pragma once

#include "base/notes.h"
#include "format/records/record.h"

// Takes a section into the recording. One that is unknown or damaged is skipped with a note.
void feature_decode(struct recording *recording, uint64_t id, struct cursor section,
		    const char *path, struct notes *notes);
// Appends a section. Returns false, and appends nothing, if the recording has nothing for it.
bool feature_encode(const struct recording *recording, enum feature_id id, struct buffer *out);
// The same as a whole HEADER_FEATURE record, if it takes at most MAX_EXTRA_SIZE.
void feature_encode_record(const struct recording *recording, enum feature_id id,
			   struct buffer *out);

const char *feature_name(enum feature_id id); // perf's: "HOSTNAME".

// A cursor for a section that the recording has kept; a failed one if it has none.
struct cursor feature_cursor(const struct recording *recording, enum feature_id id);
// A string with its length in front, as sections have them; "" on an overrun.
const char *feature_take_string(struct cursor *section);
void feature_put_string(struct buffer *out, const char *string);

// The entries of the build-id section are HEADER_BUILD_ID records.
bool build_id_record_decode(struct recording *recording, uint16_t misc, struct cursor body);
void build_id_record_encode(const struct build_id_entry *entry, struct buffer *out);

// The entry's header.misc says that the byte after the id is its size.
enum { MISC_BUILD_ID_SIZE = 1 << 15 };
#define ANONYMOUS_GROUP "{anon_group}"
