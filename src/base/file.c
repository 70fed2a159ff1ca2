#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/text.h"

enum { MAX_VALUE_SIZE = 1 << 20, MAX_LINKS = 40, READ_STEP = 4096 };

// What RESOLVE_IN_ROOT does, for kernels before 5.6: one name at a time, following links by hand.
static int locate_by_steps(int root_fd, const char *path)
{
	SCOPED(memory_release) char *rest = string_copy(path);
	SCOPED(vector_release) VECTOR(int) trail = { 0 };
	int links = 0, failure = 0;
	for (char *next = rest, *name; !failure && (name = strsep(&next, "/"));) {
		if (text_equal(name, "..") && trail.count)
			close(trail.items[--trail.count]);
		if (!*name || text_equal(name, ".") || text_equal(name, ".."))
			continue;
		int folder = trail.count ? *vector_last(&trail) : root_fd;
		char target[PATH_MAX];
		ssize_t length = readlinkat(folder, name, target, sizeof target);
		if (length > 0) {
			failure = ++links > MAX_LINKS ? ELOOP : 0;
			next = string_printf("%.*s/%s", (int)length, target, next ? next : "");
			free(rest);
			rest = next;
			while (target[0] == '/' && trail.count)
				close(trail.items[--trail.count]);
			continue;
		}
		int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0)
			failure = errno;
		else
			vector_push(&trail, fd);
	}
	int found = !failure && trail.count ? trail.items[--trail.count] : -1;
	vector_for_each(fd, &trail)
		close(*fd);
	errno = failure ? failure : EISDIR;
	return found;
}

// A descriptor that names the file without opening it.
static int locate(int root_fd, const char *path)
{
	if (root_fd < 0)
		return open(path, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
	bool unavailable = fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN);
	return unavailable ? locate_by_steps(root_fd, path) : fd;
}

struct error *file_open_regular(int root_fd, const char *path, int *fd)
{
	SCOPED(fd_release) int handle = locate(root_fd, path);
	struct stat status;
	if (handle < 0 || fstat(handle, &status) != 0)
		return error_create(errno, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_create(0, "%s is not a regular file", path);
	char same_file[32];
	snprintf(same_file, sizeof same_file, "/proc/self/fd/%d", handle);
	*fd = open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return *fd < 0 ? error_create(errno, "cannot open %s", path) : NULL;
}

bool file_is_trusted(const struct stat *status)
{
	return status->st_uid == 0 || status->st_uid == geteuid();
}

struct error *file_read_fd(int fd, size_t limit, struct buffer *out)
{
	for (size_t start = out->size; out->size - start <= limit;) {
		size_t room = MAX(READ_STEP, out->size - start);
		ssize_t got = read(fd, buffer_extend(out, room), room);
		out->size -= room - (size_t)MAX(got, 0);
		if (got == 0)
			return NULL;
		if (got < 0 && errno != EINTR)
			return error_create(errno, "cannot read");
	}
	return error_create(0, "larger than the limit of %zu bytes", limit);
}

struct error *file_read(const char *path, size_t limit, struct buffer *out)
{
	SCOPED(fd_release) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_create(errno, "cannot open %s", path);
	return error_wrap(file_read_fd(fd, limit, out), "%s", path);
}

PRINTF_LIKE(1, 0) static char *read_value(const char *path_fmt, va_list args)
{
	SCOPED(memory_release) char *path = string_vprintf(path_fmt, args);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	SCOPED(error_release) struct error *err = file_read(path, MAX_VALUE_SIZE, &text);
	if (err)
		return NULL;
	while (text.size && text.bytes[text.size - 1] == '\n')
		text.size--;
	return string_copy(buffer_text(&text));
}

char *file_read_value(const char *path_fmt, ...)
{
	va_list args;
	va_start(args, path_fmt);
	char *value = read_value(path_fmt, args);
	va_end(args);
	return value;
}

bool file_read_number(int64_t *out, const char *path_fmt, ...)
{
	va_list args;
	va_start(args, path_fmt);
	SCOPED(memory_release) char *value = read_value(path_fmt, args);
	va_end(args);
	char *end = value;
	int64_t number = value ? strtoll(value, &end, 0) : 0;
	if (end == value)
		return false;
	*out = number;
	return true;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *file_list_folder(const char *path, string_vector *names)
{
	DIR *folder = opendir(path);
	if (!folder)
		return error_create(errno, "cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			vector_push(names, string_copy(entry->d_name));
	closedir(folder);
	vector_sort(names, compare_names);
	return NULL;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (const char *next = bytes; size;) {
		ssize_t written = write(fd, next, size);
		if (written < 0 && errno != EINTR)
			return errno;
		next += MAX(written, 0);
		size -= MAX(written, 0);
	}
	return 0;
}
