#include "binary/kernel/kallsyms_cache.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define LIST_PATH "/proc/kallsyms"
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
static char *make_key(void)
{
	char start[2048];
	SCOPED(fd_release) int fd = open(LIST_PATH, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
	SCOPED(memory_release) char *boot = file_read_value("/proc/sys/kernel/random/boot_id");
	if (!boot || size < 0)
		return NULL;
	return string_printf("dwell " DWELL_VERSION " %s %jx %jx\n", boot,
			     (uintmax_t)hash_modules(), (uintmax_t)hash_bytes(start, size));
}

static bool read_copy(int folder, const char *key, struct kallsyms *out)
{
	SCOPED(fd_release) int fd = -1;
	SCOPED(mapped_file_deinit) struct mapped_file file = { 0 };
	error_destroy(file_open_regular(folder, CACHE_NAME, &fd));
	if (is_private(fd))
		error_destroy(mapped_file_init(&file, fd));
	return file.size > strlen(key) && memcmp(file.bytes, key, strlen(key)) == 0 &&
	       kallsyms_init_from_copy(out, &file, strlen(key));
}

// The file gets its name once it is whole. If that fails, the next run tries again.
static bool write_copy(int folder, const char *key, const struct buffer *index)
{
	SCOPED(fd_release) int fd = openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0 || file_write_all(fd, key, strlen(key)) ||
	    file_write_all(fd, index->bytes, index->size))
		return false;
	SCOPED(memory_release) char *unnamed = string_printf("/proc/self/fd/%d", fd);
	unlinkat(folder, CACHE_NAME, 0);
	return linkat(AT_FDCWD, unnamed, folder, CACHE_NAME, AT_SYMLINK_FOLLOW) == 0;
}

static struct error *load(bool with_bpf, struct kallsyms *out)
{
	static const char bpf[] = "\t[bpf]\n"; // These lines come after all modules.
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read(LIST_PATH, MAX_KALLSYMS_SIZE, &text);
	if (err)
		return err;
	const uint8_t *end = with_bpf ? NULL : memmem(text.bytes, text.size, bpf, strlen(bpf));
	if (end && (end = memrchr(text.bytes, '\n', end - text.bytes)))
		text.size = end - text.bytes;
	kallsyms_init(out, &text, false);
	return NULL;
}

struct error *kallsyms_load_fresh(struct kallsyms *out)
{
	return load(true, out);
}

struct error *kallsyms_load_cached(struct kallsyms *out)
{
	SCOPED(memory_release) char *key = make_key();
	SCOPED(fd_release) int folder = key ? open_cache_folder() : -1;
	if (folder >= 0 && read_copy(folder, key, out))
		return NULL;
	struct error *err = load(false, out);
	if (!err && folder >= 0 && out->entries.count)
		write_copy(folder, key, &out->compiled);
	return err;
}
