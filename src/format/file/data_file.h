// One file or pipe that records are read from.
#pragma once

#include "base/notes.h"
#include "format/file/record_stream.h"

struct data_file {
	char *path; // For messages.
	struct mapped_file mapped; // Zeroed for a pipe.
	int fd; // Of a pipe, else -1.
	int read_errnum;
	struct record_stream records;
	const char *shortfall; // Why the data ends before it should, or NULL.
};

// Opens a file, a FIFO or "-", and reads its header into the recording.
struct error *data_file_open(const char *path, bool force, struct recording *recording,
			     struct notes *notes, struct data_file **out);
// Opens one of the files of a folder that hold nothing but records.
struct error *data_file_open_part(const char *path, bool force, bool swap, struct data_file **out);
void data_file_destroy(struct data_file *file);
DEFINE_RELEASE(data_file)

// Call it when the records have ended. If they ended early, it says so and marks the health.
struct error *data_file_finish(struct data_file *file, struct recording *recording,
			       struct notes *notes);
