#include "format/file/data_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "format/file/file_header.h"

static struct data_file *data_file_create(const char *path)
{
	struct data_file *file = NEW(struct data_file);
	file->path = string_copy(text_equal(path, "-") ? "standard input" : path);
	file->fd = -1;
	return file;
}

void data_file_destroy(struct data_file *file)
{
	if (!file)
		return;
	record_stream_deinit(&file->records);
	mapped_file_deinit(&file->mapped);
	fd_release(&file->fd);
	free(file->path);
	free(file);
}

static struct error *check_owner(const char *path, const struct stat *status, bool force)
{
	if (force || file_is_trusted(status))
		return NULL;
	return error_hint(error_create(0, "%s belongs neither to you nor to root", path),
			  "add -f if you trust it");
}

static struct error *open_input(const char *path, bool force, int *fd, struct stat *status)
{
	bool is_stdin = text_equal(path, "-");
	if (is_stdin && isatty(STDIN_FILENO))
		return error_hint(error_create(0, "standard input is a terminal"),
				  "pipe a recording into it, or name a file with -i");
	*fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			 open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (*fd >= 0 && fstat(*fd, status) == 0)
		return is_stdin ? NULL : check_owner(path, status, force);
	struct error *err = error_create(errno, "cannot open %s", path);
	if (err->errnum == ENOENT)
		return error_hint(err, "make a recording with 'dwell record', or name one with -i");
	if (err->errnum == EACCES)
		return error_hint(err, "a recording is private to the user who made it");
	return err;
}

static size_t read_pipe(void *context, uint8_t *out, size_t room)
{
	struct data_file *file = context;
	ssize_t got = TEMP_FAILURE_RETRY(read(file->fd, out, room));
	if (got < 0)
		file->read_errnum = errno;
	return (size_t)MAX(got, 0);
}

// A file that is not in pipe mode has its descriptions at the end, so all of it must arrive first.
static struct error *spool(struct data_file *file)
{
	SCOPED(stdio_release) FILE *copy = tmpfile();
	int errnum = copy ? 0 : errno;
	struct byte_stream *bytes = &file->records.bytes;
	while (!errnum && byte_stream_need(bytes, 1)) {
		errnum = file_write_all(fileno(copy), bytes->next, bytes->ready);
		byte_stream_skip(bytes, bytes->ready);
	}
	byte_stream_deinit(bytes);
	if (errnum || !copy)
		return error_hint(error_create(errnum, "cannot keep a temporary copy"),
				  "name the file with -i");
	return mapped_file_init(&file->mapped, fileno(copy));
}

static struct error *start_pipe(struct data_file *file, struct file_layout *layout)
{
	struct byte_stream *bytes = &file->records.bytes;
	*bytes = byte_stream_of_producer(read_pipe, file);
	byte_stream_need(bytes, PIPE_HEADER_SIZE);
	if (file->read_errnum)
		return error_create(file->read_errnum, "cannot read");
	struct error *err =
		file_header_identify(cursor_make(bytes->next, bytes->ready, false), layout);
	if (err)
		return err;
	if (!layout->pipe)
		return spool(file);
	byte_stream_skip(bytes, PIPE_HEADER_SIZE);
	return NULL;
}

static struct error *start_mapped(struct data_file *file, struct recording *recording,
				  struct notes *notes)
{
	const struct mapped_file *mapped = &file->mapped;
	struct file_layout *layout = &recording->layout;
	struct error *err =
		file_header_identify(cursor_make(mapped->bytes, mapped->size, false), layout);
	if (err)
		return err;
	if (layout->pipe) {
		file->records.bytes = byte_stream_of_file(mapped, PIPE_HEADER_SIZE, mapped->size);
		return NULL;
	}
	err = file_header_read(recording, mapped, file->path, notes, &file->shortfall);
	file->records.bytes = byte_stream_of_file(mapped, layout->data_offset,
						  layout->data_offset + layout->data_size);
	return err;
}

struct error *data_file_open(const char *path, bool force, struct recording *recording,
			     struct notes *notes, struct data_file **out)
{
	SCOPED(data_file_release) struct data_file *file = data_file_create(path);
	struct stat status = { 0 };
	struct error *err = open_input(path, force, &file->fd, &status);
	if (err)
		return err;
	bool regular = S_ISREG(status.st_mode);
	err = regular ? mapped_file_init(&file->mapped, file->fd) :
			start_pipe(file, &recording->layout);
	if (!err && (regular || !recording->layout.pipe)) {
		close(fd_take(&file->fd));
		recording->layout.modified_s = status.st_mtime;
		err = start_mapped(file, recording, notes);
	}
	if (err)
		return error_wrap(err, "%s", file->path);
	file->records.swap = recording->layout.swap;
	*out = TAKE(file);
	return NULL;
}

struct error *data_file_open_part(const char *path, bool force, bool swap, struct data_file **out)
{
	SCOPED(fd_release) int fd = -1;
	struct error *err = file_open_regular(-1, path, &fd);
	if (err)
		return err;
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_create(errno, "cannot open %s", path);
	SCOPED(data_file_release) struct data_file *file = data_file_create(path);
	err = check_owner(path, &status, force);
	if (!err)
		err = error_wrap(mapped_file_init(&file->mapped, fd), "%s", path);
	if (err)
		return err;
	file->records.bytes = byte_stream_of_file(&file->mapped, 0, file->mapped.size);
	file->records.swap = swap;
	*out = TAKE(file);
	return NULL;
}

struct error *data_file_finish(struct data_file *file, struct recording *recording,
			       struct notes *notes)
{
	if (file->read_errnum)
		return error_create(file->read_errnum, "cannot read %s", file->path);
	const char *cause = file->shortfall ? file->shortfall : file->records.fault;
	if (mapped_file_shrank(&file->mapped))
		cause = "the file shrank while it was being read";
	if (!cause)
		return NULL;
	recording->health.cut_short = true;
	uint64_t offset = file->records.fault_offset;
	if (file->records.bytes.end > offset + MAX_RECORD_SIZE)
		notes_add(notes,
			  "%s is damaged at offset %#" PRIx64
			  ": %s; only the %.0f%% before that is read",
			  file->path, offset, file->records.fault ? file->records.fault : cause,
			  100.0 * (double)offset / (double)file->records.bytes.end);
	else
		notes_add(notes,
			  "%s ends early, at offset %#" PRIx64 ": %s; all before that is read",
			  file->path, offset, cause);
	return NULL;
}
