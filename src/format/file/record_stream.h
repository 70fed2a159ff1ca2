// Cuts the data of one file or pipe into records, and unpacks those that are compressed.
#pragma once

#include "format/file/byte_stream.h"
#include "format/records/record.h"

// Set `bytes` and `swap`, and zero the rest. It must not move once it has been read from.
struct record_stream {
	struct byte_stream bytes;
	bool swap;
	struct unpacker *unpacker; // Made for the first compressed record.
	// Why it ended before its bytes did, or NULL: "the last record is incomplete".
	const char *fault;
	uint64_t fault_offset;
};

void record_stream_deinit(struct record_stream *stream);

// Sets all of *out but its event and time. Returns false at the end, and from a fault on.
bool record_stream_next(struct record_stream *stream, struct record *out);
// Whether the next bytes are at hand, and do not look like the header of a known record.
bool record_stream_faces_junk(const struct record_stream *stream);
