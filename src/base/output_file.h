// Creating the files that dwell writes: private, never through a planted link, and without losing
// the file that had the name. "-" is standard output.
#pragma once

#include <sys/types.h>

#include "base/error.h"

// Who gets a new file. Under sudo that is the invoking user.
struct file_owner {
	uid_t uid;
	gid_t gid;
};

// Whether output_file_create can be expected to work. It changes nothing, so call it before work
// that is costly or may fail, and create the file only once there is something to write.
struct error *output_file_check(const char *path);

// Renames a file of that name to PATH.old, and creates a new one of mode 0600. A device or FIFO,
// such as /dev/null, is opened as it is. `owner` may be NULL. The caller closes *fd.
struct error *output_file_create(const char *path, const struct file_owner *owner, int *fd);

// The same through stdio. Closing reports any write that failed on the way.
struct error *output_stream_create(const char *path, const struct file_owner *owner, FILE **out);
struct error *output_stream_close(FILE *stream, const char *path);

// The error for a failed write, with the remedy for a full disk or a closed pipe.
struct error *output_write_error(int errnum, const char *path);
