// The start of a perf.data file, and what it points to: the events and the feature sections.
#pragma once

#include "base/mapped_file.h"
#include "base/notes.h"
#include "format/records/record.h"

#define FILE_MAGIC UINT64_C(0x32454c4946524550) // "PERFILE2", if little-endian.

enum {
	PIPE_HEADER_SIZE = 16, // The magic and this size, which is all that pipe mode has.
	FILE_HEADER_SIZE = 104,
	FEATURE_BITS = 256,
	EVENT_UPDATE_NAME = 2, // The kind of EVENT_UPDATE record that names an event in pipe mode.
	MAX_EVENTS = 1 << 15,
};

// Tells the mode and the byte order from the first PIPE_HEADER_SIZE bytes.
struct error *file_header_identify(struct cursor start, struct file_layout *layout);

// Reads the events and features of a file that is not in pipe mode, and sets the range of its data,
// which is within the file. Sets *shortfall if that is not the range that the file promises.
struct error *file_header_read(struct recording *recording, const struct mapped_file *file,
			       const char *path, struct notes *notes, const char **shortfall);

// Adds the event that a HEADER_ATTR record describes.
struct error *file_header_read_attr_record(struct recording *recording, struct cursor body);
