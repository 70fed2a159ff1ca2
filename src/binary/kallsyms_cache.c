#include "binary/kallsyms_cache.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/kallsyms.h"

#define CACHE_NAME "kallsyms"

// Creates the folder if its parent is the user's own, which under sudo the home need not be.
static int open_own_folder(int parent, const char *name)
{
	struct stat status;
	if (parent < 0 || fstat(parent, &status) != 0 || status.st_uid != geteuid())
		return -1;
	mkdirat(parent, name, 0700);
	return openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool is_private(int fd)
{
	struct stat status;
	return fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IRWXG | S_IRWXO));
}

static int open_cache_folder(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME");
	bool in_home = !chosen || *chosen != '/';
	const char *top = in_home ? getenv("HOME") : chosen;
	SCOPED(fd_release) int top_fd = top ? open(top, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	SCOPED(fd_release) int caches = open_own_folder(top_fd, in_home ? ".cache" : ".");
	SCOPED(fd_release) int folder = open_own_folder(caches, "dwell");
	return is_private(folder) ? fd_take(&folder) : -1;
}

// Names, sizes and addresses; the counts of users change all the time.
static uint64_t hash_modules(void)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	error_destroy(file_read("/proc/modules", MAX_KALLSYMS_SIZE, &text));
	uint64_t hash = 0;
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));) {
		const char *word;
		for (size_t column = 0; (word = text_take_word(&line)); column++)
			if (column < 2 || column == 5)
				hash = hash_mix(hash, hash_bytes(word, strlen(word)));
	}
	return hash;
}

// The first line of the copy. The list's start tells whether this reader is shown the addresses.
static char *make_key(const struct buffer *start)
{
	SCOPED(memory_release) char *boot = file_read_value("/proc/sys/kernel/random/boot_id");
	if (!boot)
		return NULL;
	return string_printf("# %s %jx %jx\n", boot, (uintmax_t)hash_modules(),
			     (uintmax_t)hash_bytes(start->bytes, start->size));
}

static bool read_copy(int folder, const char *key, struct buffer *text)
{
	SCOPED(fd_release) int fd = -1;
	error_destroy(file_open_regular(folder, CACHE_NAME, &fd));
	off_t size = is_private(fd) ? lseek(fd, 0, SEEK_END) : 0;
	if (size <= 0 || size > MAX_KALLSYMS_SIZE)
		return false;
	SCOPED(buffer_deinit) struct buffer copy = { 0 };
	if (pread(fd, buffer_extend(&copy, size), size, 0) != size ||
	    !text_starts_with(buffer_text(&copy), key) || copy.bytes[size - 1] != '\n')
		return false;
	struct buffer start = *text;
	*text = copy;
	copy = start;
	return true;
}

// BPF programs come and go, and recordings announce them anyway.
static void write_copy(int folder, const char *key, const struct buffer *text)
{
	static const char bpf[] = "\t[bpf]\n";
	const uint8_t *first_bpf = memmem(text->bytes, text->size, bpf, strlen(bpf));
	const uint8_t *end = memrchr(text->bytes, '\n',
				     first_bpf ? (size_t)(first_bpf - text->bytes) : text->size);
	SCOPED(fd_release) int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0 || !end || file_write_all(fd, key, strlen(key)) ||
	    file_write_all(fd, text->bytes, end + 1 - text->bytes))
		return;
	SCOPED(memory_release) char *unnamed = string_printf("/proc/self/fd/%d", fd);
	unlinkat(folder, CACHE_NAME, 0);
	// If this fails, another process has been quicker or the next one tries again.
	(void)!linkat(AT_FDCWD, unnamed, folder, CACHE_NAME, AT_SYMLINK_FOLLOW);
}

struct error *kallsyms_cache_read(struct buffer *text)
{
	enum { START_SIZE = 2048 };
	SCOPED(fd_release) int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : read(fd, buffer_extend(text, START_SIZE), START_SIZE);
	if (got < 0)
		return error_create(errno, "cannot read /proc/kallsyms");
	text->size = got;
	SCOPED(memory_release) char *key = make_key(text);
	SCOPED(fd_release) int folder = key ? open_cache_folder() : -1;
	if (folder >= 0 && read_copy(folder, key, text))
		return NULL;
	struct error *err = file_read_fd(fd, MAX_KALLSYMS_SIZE, text);
	if (!err && folder >= 0)
		write_copy(folder, key, text);
	return error_wrap(err, "/proc/kallsyms");
}
