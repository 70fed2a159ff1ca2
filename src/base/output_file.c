#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"

#define CHOOSE_ANOTHER "choose another place with -o"

static struct error *refuse(int errnum, const char *path)
{
	return error_hint(error_create(errnum, "cannot write %s", path), CHOOSE_ANOTHER);
}

// Sets *stream if the path leads to something that is written in place, such as /dev/stdout.
static struct error *classify(const char *path, bool *stream)
{
	struct stat name, target;
	*stream = false;
	if (lstat(path, &name) != 0)
		return errno == ENOENT && *path ? NULL : refuse(errno, path);
	if (S_ISREG(name.st_mode))
		return NULL;
	if (!file_is_trusted(&name))
		return error_hint(
			error_create(0, "%s is not a plain file and belongs to another user", path),
			"remove it, or " CHOOSE_ANOTHER);
	if (stat(path, &target) != 0)
		return NULL; // A dangling link is replaced like any other.
	if (S_ISDIR(target.st_mode))
		return refuse(EISDIR, path);
	if (S_ISBLK(target.st_mode))
		return error_hint(error_create(0, "%s is a disk", path), CHOOSE_ANOTHER);
	*stream = !S_ISREG(target.st_mode) || text_starts_with(path, "/dev/std") ||
		  text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/");
	return NULL;
}

struct error *output_file_check(const char *path)
{
	if (text_equal(path, "-"))
		return NULL;
	bool stream;
	struct error *err = classify(path, &stream);
	if (err)
		return err;
	SCOPED(memory_release) char *copy = string_copy(path);
	const char *folder = dirname(copy);
	if (stream ? eaccess(path, W_OK) : eaccess(folder, W_OK | X_OK))
		return refuse(errno, path);
	// Root has the right to write to the kernel's own folders, where no file can be made.
	struct statfs kind;
	if (!stream && statfs(folder, &kind) == 0 &&
	    (kind.f_type == PROC_SUPER_MAGIC || kind.f_type == SYSFS_MAGIC))
		return refuse(EROFS, path);
	return NULL;
}

// Moves the present file out of the way. An empty one must not displace the last good copy.
static struct error *keep_old(const char *path, const char *old)
{
	struct stat status;
	if (lstat(path, &status) != 0)
		return NULL;
	if (S_ISREG(status.st_mode) && status.st_size == 0)
		return unlink(path) != 0 ? refuse(errno, path) : NULL;
	if (rename(path, old) != 0)
		return error_hint(error_create(errno, "cannot rename %s to %s", path, old),
				  CHOOSE_ANOTHER);
	return NULL;
}

struct error *output_file_create(const char *path, const struct file_owner *owner, int *fd)
{
	if (text_equal(path, "-")) {
		*fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		return *fd < 0 ? refuse(errno, "standard output") : NULL;
	}
	bool stream;
	struct error *err = classify(path, &stream);
	if (err)
		return err;
	if (stream) {
		*fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
		return *fd < 0 ? refuse(errno, path) : NULL;
	}
	SCOPED(memory_release) char *old = string_printf("%s.old", path);
	if ((err = keep_old(path, old)))
		return err;
	// O_EXCL never follows a link, not even one planted since the rename.
	SCOPED(fd_release) int created = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (created < 0)
		return refuse(errno, path);
	// Some file systems have no owners, and say EPERM.
	if (owner && fchown(created, owner->uid, owner->gid) != 0 && errno != EPERM)
		return error_create(errno, "cannot give %s to user %u", path, owner->uid);
	*fd = fd_take(&created);
	return NULL;
}

struct error *output_stream_create(const char *path, const struct file_owner *owner, FILE **out)
{
	SCOPED(fd_release) int fd = -1;
	struct error *err = output_file_create(path, owner, &fd);
	if (err)
		return err;
	if (!(*out = fdopen(fd, "w")))
		return refuse(errno, path);
	fd_take(&fd);
	return NULL;
}

struct error *output_stream_close(FILE *stream, const char *path)
{
	bool failed = ferror(stream);
	failed |= fclose(stream) != 0;
	return failed ? output_write_error(errno, path) : NULL;
}

struct error *output_write_error(int errnum, const char *path)
{
	struct error *err = error_create(errnum, "cannot write %s",
					 text_equal(path, "-") ? "standard output" : path);
	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		return error_hint(err, "free some space, or " CHOOSE_ANOTHER);
	if (errnum == EPIPE)
		return error_hint(err, "the program that read it has ended");
	return err;
}
