#include "binary/search/cache_archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>

#include "base/containers/string_table.h"
#include "base/file.h"
#include "base/library.h"
#include "base/output_file.h"
#include "base/text.h"

enum { BLOCK_SIZE = 64 << 10 };

// clang-format off
#define FUNCTIONS(X) \
	X(archive_write_new) X(archive_write_add_filter_bzip2) X(archive_write_set_format_gnutar) \
	X(archive_write_open_fd) X(archive_write_header) X(archive_write_data) \
	X(archive_write_close) X(archive_write_free) \
	X(archive_read_new) X(archive_read_support_filter_bzip2) X(archive_read_support_format_tar) \
	X(archive_read_open_fd) X(archive_read_next_header) X(archive_read_data) \
	X(archive_read_open) X(archive_read_free) \
	X(archive_entry_new) X(archive_entry_free) X(archive_entry_copy_pathname) \
	X(archive_entry_copy_symlink) X(archive_entry_set_mode) X(archive_entry_set_size) \
	X(archive_entry_set_mtime) X(archive_entry_pathname) X(archive_entry_filetype) \
	X(archive_entry_hardlink) X(archive_error_string) X(archive_errno)
#define MEMBER(name) LIBRARY_FUNCTION(name);
#define SYMBOL(name) LIBRARY_SYMBOL(struct libarchive, name),

struct libarchive { FUNCTIONS(MEMBER) };
static const struct library_symbol libarchive_symbols[] = { FUNCTIONS(SYMBOL) { 0 } };
// clang-format on

static struct error *libarchive_load(struct libarchive *library)
{
	return library_load("libarchive.so.13", "libarchive13", libarchive_symbols, library);
}

struct archive_writer {
	struct libarchive library;
	struct archive *archive;
	const char *path;
	struct string_table links;
};

static struct error *write_failure(const struct archive_writer *writer)
{
	int errnum = writer->library.archive_errno(writer->archive);
	return output_write_error(errnum > 0 ? errnum : EIO, writer->path);
}

struct error *archive_writer_create(int fd, const char *path, struct archive_writer **out)
{
	SCOPED(archive_writer_release) struct archive_writer *writer = NEW(struct archive_writer);
	const struct libarchive *library = &writer->library;
	struct error *err = libarchive_load(&writer->library);
	if (err)
		return err;
	writer->path = path;
	if (!(writer->archive = library->archive_write_new()))
		memory_exhausted();
	library->archive_write_add_filter_bzip2(writer->archive);
	library->archive_write_set_format_gnutar(writer->archive);
	if (library->archive_write_open_fd(writer->archive, fd) != ARCHIVE_OK)
		return write_failure(writer);
	*out = TAKE(writer);
	return NULL;
}

void archive_writer_destroy(struct archive_writer *writer)
{
	if (!writer)
		return;
	if (writer->archive)
		writer->library.archive_write_free(writer->archive);
	string_table_deinit(&writer->links);
	free(writer);
}

// `target` makes it a link.
static struct error *put_header(struct archive_writer *writer, const char *name, mode_t permissions,
				size_t size, const char *target)
{
	const struct libarchive *library = &writer->library;
	struct archive_entry *entry = library->archive_entry_new();
	if (!entry)
		memory_exhausted();
	library->archive_entry_copy_pathname(entry, name);
	library->archive_entry_copy_symlink(entry, target);
	library->archive_entry_set_mode(entry, (target ? AE_IFLNK : AE_IFREG) | permissions);
	library->archive_entry_set_size(entry, (int64_t)size);
	library->archive_entry_set_mtime(entry, time(NULL), 0);
	int status = library->archive_write_header(writer->archive, entry);
	library->archive_entry_free(entry);
	return status >= ARCHIVE_WARN ? NULL : write_failure(writer);
}

static struct error *put_data(struct archive_writer *writer, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += BLOCK_SIZE)
		if (writer->library.archive_write_data(writer->archive, bytes + done,
						       MIN(size - done, (size_t)BLOCK_SIZE)) < 0)
			return write_failure(writer);
	return NULL;
}

struct error *archive_add_cached(struct archive_writer *writer, const struct cached_file *file,
				 const void *bytes, size_t size)
{
	SCOPED(memory_release) char *folder = cached_file_folder(file);
	if (!folder)
		return error_create(0, "'%s' is not a path for the build-id cache", file->path);
	SCOPED(memory_release) char *name = string_printf("%s/%s", folder, file->name);
	SCOPED(memory_release) char *link = cached_file_link(file);
	SCOPED(memory_release) char *target = string_printf("../../%s", folder);
	size_t links = writer->links.strings.count;
	struct error *err = string_table_id(&writer->links, link) == links ?
				    put_header(writer, link, 0777, 0, target) :
				    NULL;
	if (!err)
		err = put_header(writer, name, 0700, size, NULL);
	return err ? err : put_data(writer, bytes, size);
}

struct error *archive_add_plain(struct archive_writer *writer, const char *name, int fd)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_create(errno, "cannot read %s", name);
	struct error *err = put_header(writer, name, 0600, status.st_size, NULL);
	SCOPED(memory_release) uint8_t *block = memory_alloc(1, BLOCK_SIZE);
	for (off_t done = 0; !err && done < status.st_size;) {
		ssize_t size = pread(fd, block, BLOCK_SIZE, done);
		if (size <= 0)
			return error_create(size ? errno : 0, "cannot read all of %s", name);
		err = put_data(writer, block, size);
		done += size;
	}
	return err;
}

struct error *archive_writer_finish(struct archive_writer *writer)
{
	return writer->library.archive_write_close(writer->archive) == ARCHIVE_OK ?
		       NULL :
		       write_failure(writer);
}

struct unpacker {
	const struct libarchive *library;
	const char *cache_folder;
	struct notes *notes;
	size_t *count;
	struct archive *archive;
	struct unpacker *outer; // Whose present member this archive is, or NULL.
	uint8_t *block;
	bool is_damaged;
};

static void unpacker_deinit(struct unpacker *unpacker)
{
	unpacker->library->archive_read_free(unpacker->archive);
	free(unpacker->block);
}

// The next block of the present member.
static la_ssize_t read_block(struct archive *inner, void *context, const void **bytes)
{
	struct unpacker *unpacker = context;
	*bytes = unpacker->block;
	la_ssize_t size = unpacker->library->archive_read_data(unpacker->archive, unpacker->block,
							       BLOCK_SIZE);
	unpacker->is_damaged |= size < 0;
	return size;
}

static int copy_member(int fd, void *unpacker)
{
	const void *bytes;
	la_ssize_t size;
	int errnum = 0;
	while (!errnum && (size = read_block(NULL, unpacker, &bytes)))
		errnum = size < 0 ? EIO : file_write_all(fd, bytes, size);
	return errnum;
}

// Only what starts as a recording does is written, so that an archive cannot replace other files.
static struct error *unpack_recording(struct unpacker *unpacker, const char *name)
{
	const void *start;
	la_ssize_t size = read_block(NULL, unpacker, &start);
	if (size < (la_ssize_t)strlen("PERFILE") ||
	    memcmp(start, "PERFILE", strlen("PERFILE")) != 0 || strchr(".-", *name))
		return NULL;
	SCOPED(fd_release) int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_hint(error_create(errno, "cannot create %s", name),
				  "unpack it in another folder");
	int errnum = file_write_all(fd, start, size) ?: copy_member(fd, unpacker);
	if (errnum) {
		unlink(name);
		return output_write_error(errnum, name);
	}
	notes_add(unpacker->notes, "the recording is in %s", name);
	return NULL;
}

static struct error *unpack_all(struct unpacker *unpacker, int fd);

static struct error *unpack_member(struct unpacker *unpacker, struct archive_entry *entry)
{
	const struct libarchive *library = unpacker->library;
	SCOPED(memory_release)
	char *place = string_copy(library->archive_entry_pathname(entry) ?: "");
	SCOPED(memory_release) char *name = string_copy(text_basename(place));
	if (library->archive_entry_filetype(entry) != AE_IFREG ||
	    library->archive_entry_hardlink(entry))
		return NULL;
	if (!unpacker->outer && text_equal(place, INNER_ARCHIVE)) {
		SCOPED(unpacker_deinit)
		struct unpacker inner = { library, unpacker->cache_folder, unpacker->notes,
					  unpacker->count, .outer = unpacker };
		return unpack_all(&inner, -1);
	}
	struct cached_file file;
	if (!cached_file_parse(place, &file))
		return unpacker->outer ? NULL : unpack_recording(unpacker, name);
	++*unpacker->count;
	return build_id_cache_store(unpacker->cache_folder, &file, copy_member, unpacker);
}

static struct error *unpack_all(struct unpacker *unpacker, int fd)
{
	const struct libarchive *library = unpacker->library;
	struct archive *archive = unpacker->archive = library->archive_read_new();
	if (!archive)
		memory_exhausted();
	unpacker->block = memory_alloc(1, BLOCK_SIZE);
	library->archive_read_support_filter_bzip2(archive);
	library->archive_read_support_format_tar(archive);
	int status = unpacker->outer ? library->archive_read_open(archive, unpacker->outer, NULL,
								  read_block, NULL) :
				       library->archive_read_open_fd(archive, fd, BLOCK_SIZE);
	SCOPED(error_release) struct error *err = NULL;
	while (!err && status >= ARCHIVE_WARN && status != ARCHIVE_EOF) {
		struct archive_entry *entry;
		status = library->archive_read_next_header(archive, &entry);
		if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
			err = unpack_member(unpacker, entry);
	}
	if (status >= ARCHIVE_WARN && !unpacker->is_damaged)
		return TAKE(err);
	return error_hint(
		error_create(0, "%s", library->archive_error_string(archive) ?: "damaged"),
		"give a whole .tar.bz2 from 'dwell archive' or 'perf archive'");
}

struct error *archive_unpack(const char *path, const char *cache_folder, struct notes *notes,
			     size_t *count)
{
	struct libarchive library;
	SCOPED(fd_release) int fd = -1;
	struct error *err =
		error_first(file_open_regular(-1, path, &fd), libarchive_load(&library));
	if (err)
		return err;
	SCOPED(unpacker_deinit) struct unpacker unpacker = { &library, cache_folder, notes, count };
	return error_wrap(unpack_all(&unpacker, fd), "%s", path);
}
