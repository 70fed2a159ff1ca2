#include "binary/dwarf/source_files.h"

#include <fcntl.h>

#include "base/containers/string_table.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/search/search_path.h"

struct source_file {
	struct source_text text;
	struct buffer contents;
};

struct source_files {
	struct source_settings settings;
	int symfs_fd;
	struct string_table paths;
	struct id_map files; // By binary and path; NULL for one that cannot be read.
};

struct source_files *source_files_create(const struct source_settings *settings)
{
	struct source_files *files = NEW(struct source_files);
	files->settings = *settings;
	files->symfs_fd =
		settings->symfs ? open(settings->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	return files;
}

void source_files_destroy(struct source_files *files)
{
	if (!files)
		return;
	id_map_for_each(entry, &files->files) {
		struct source_file *file = entry->pointer;
		if (!file)
			continue;
		vector_deinit(&file->text.lines);
		buffer_deinit(&file->contents);
		free(file);
	}
	id_map_deinit(&files->files);
	string_table_deinit(&files->paths);
	fd_release(&files->symfs_fd);
	free(files);
}

static char *relocate(const struct source_settings *settings, const char *path)
{
	if (!settings->prefix)
		return string_copy(path);
	for (int i = 0; i < settings->prefix_strip && *path && strchr(path + 1, '/'); i++)
		path = strchr(path + 1, '/');
	return string_printf("%s/%s", settings->prefix, path);
}

static int open_source(const struct source_files *files, const char *recorded_path)
{
	SCOPED(memory_release) char *path = relocate(&files->settings, recorded_path);
	int fd = files->symfs_fd >= 0 ? open_if_regular(files->symfs_fd, path) : -1;
	return fd >= 0 ? fd : open_if_regular(-1, path);
}

// A class file knows its source only by package and name. Build tools keep that below these.
static int open_in_source_roots(const struct source_files *files, const char *relative_path)
{
	static const char *const roots[] = { "src/main/java", "src/main/kotlin", "src/main/scala",
					     "src/test/java", "src" };
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(roots); i++) {
		SCOPED(memory_release) char *path = string_printf("%s/%s", roots[i], relative_path);
		fd = open_source(files, path);
	}
	return fd;
}

static bool stat_binary(const struct source_files *files, const struct binary *binary,
			struct stat *status)
{
	SCOPED(fd_release) int fd = open_if_regular(files->symfs_fd, binary_desc(binary)->path);
	return fd >= 0 && fstat(fd, status) == 0;
}

// With links resolved; or NULL. The caller frees it.
static char *true_path(int fd)
{
	SCOPED(memory_release) char *link = string_printf("/proc/self/fd/%d", fd);
	return realpath(link, NULL);
}

// Whether a user who owns nothing on the way could open the file.
static bool is_public(int fd, const struct stat *status)
{
	SCOPED(memory_release) char *path = true_path(fd);
	if (!path || !(status->st_mode & S_IROTH))
		return false;
	for (char *slash = strrchr(path, '/'); slash && slash != path; slash = strrchr(path, '/')) {
		struct stat folder;
		*slash = '\0';
		if (stat(path, &folder) != 0 || !(folder.st_mode & S_IXOTH))
			return false;
	}
	return true;
}

// A script has no binary to vouch for it, and a target can claim any path.
static bool is_own_script(const struct binary *binary, int fd, const struct stat *status)
{
	static const char *const endings[] = { ".py", ".js",  ".mjs",  ".cjs", ".ts",
					       ".rb", ".php", ".java", ".kt",  ".scala" };
	const char *sudo_uid = geteuid() ? NULL : getenv("SUDO_UID");
	if (binary_desc(binary)->kind != BINARY_LANGUAGE ||
	    (status->st_uid != geteuid() &&
	     !(sudo_uid && status->st_uid == strtoul(sudo_uid, NULL, 10))))
		return false;
	SCOPED(memory_release) char *path = true_path(fd);
	for (size_t i = 0; path && i < ARRAY_SIZE(endings); i++)
		if (text_ends_with(path, endings[i]))
			return true;
	return false;
}

// Compilers count LF, CRLF and a lone CR as one line end each.
static void split_lines(struct source_file *file)
{
	char *next = buffer_text(&file->contents);
	const char *end = next + file->contents.size;
	if (text_starts_with(next, "\xef\xbb\xbf"))
		next += 3;
	while (next < end) {
		vector_push(&file->text.lines, next);
		while (next < end && *next != '\n' && *next != '\r')
			next++;
		size_t line_end = next[0] == '\r' && next[1] == '\n' ? 2 : 1;
		*next = '\0';
		next += line_end;
	}
}

static struct source_file *read_source(const struct source_files *files,
				       const struct binary *binary, const char *path)
{
	SCOPED(fd_release) int fd = open_source(files, path);
	if (fd < 0 && *path != '/' && text_equal(binary_desc(binary)->path, "[java]"))
		fd = open_in_source_roots(files, path);
	struct stat status, built;
	// Files under /proc claim to be empty, and reading some of them blocks or acts.
	if (fd < 0 || fstat(fd, &status) != 0 || status.st_size == 0)
		return NULL;
	bool found = stat_binary(files, binary, &built);
	bool vouched = found && (file_is_trusted(&built) || built.st_uid == status.st_uid);
	if (!vouched && !is_own_script(binary, fd, &status) && !is_public(fd, &status))
		return NULL;

	SCOPED(buffer_deinit) struct buffer contents = { 0 };
	SCOPED(error_release)
	struct error *err = file_read_fd(fd, SOURCE_FILE_MAX_BYTES, &contents);
	if (err)
		return NULL;
	struct source_file *file = NEW(struct source_file);
	file->contents = contents;
	contents = (struct buffer){ 0 };
	file->text.newer_than_binary = found && status.st_mtime > built.st_mtime;
	split_lines(file);
	return file;
}

const struct source_text *source_files_get(struct source_files *files, const struct binary *binary,
					   const char *path)
{
	uint64_t key = (uint64_t)binary_id(binary) << 32 | string_table_id(&files->paths, path);
	struct id_entry *entry = id_map_find(&files->files, key);
	if (!entry) {
		entry = id_map_put(&files->files, key);
		entry->pointer = read_source(files, binary, path);
	}
	const struct source_file *file = entry->pointer;
	return file ? &file->text : NULL;
}
