// Writes perf.data that stock perf reads, at any moment of the writing.
#pragma once

#include "format/records/sample_fields.h"

struct writer;

struct writer_settings {
	const char *path; // For messages. It must outlive the writer.
	int compression_level; // zstd's, or 0 for none.
	bool pipe; // Pipe mode, which is also used whenever the descriptor cannot seek.
	bool no_extras; // Write nothing of dwell's own, as when copying another tool's file.
};

// Takes over `fd`, also on failure, and writes the header and the events. `recording` must outlive
// the writer, which reads its health at each round, and its build ids and times at the end.
struct error *writer_create(int fd, const struct recording *recording,
			    const struct writer_settings *settings, struct writer **out);
void writer_destroy(struct writer *writer); // Without writer_finish, as if the process were killed.
DEFINE_RELEASE(writer)

// Appends whole records as the encoders made them. dwell's own types wait for the round's end.
struct error *writer_put_encoded(struct writer *writer, const void *records, size_t size);
// Appends a record as it is.
struct error *writer_put_record(struct writer *writer, const struct record *record);
// Ends a round: no later record is older than those of the round before. It stores the extras,
// gives everything to the kernel, and brings the header's data size up to date. A round with
// nothing new in it writes nothing.
struct error *writer_end_round(struct writer *writer);
// Ends the last round and writes the feature sections.
struct error *writer_finish(struct writer *writer);
bool writer_is_pipe(const struct writer *writer);
uint64_t writer_size(const struct writer *writer); // Of the file so far, with what is buffered.
