#include "binary/search/build_id_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "binary/search/search_path.h"

#define FROM_LINK "../../" // From the folder of a link up to the cache.

static const char *const file_names[] = { "elf", "debug", "vdso", "kallsyms", "probes" };

struct error *build_id_cache_find(char **folder)
{
	const char *given = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (!(given && *given) && !(home && *home))
		return error_hint(error_create(0, "there is no home folder for the build-id cache"),
				  "name a folder with 'dwell --buildid-dir DIR'");
	*folder = given && *given ? string_copy(given) : string_printf("%s/.debug", home);
	return NULL;
}

bool build_id_parse(const char *text, struct build_id *out)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");
	*out = (struct build_id){ 0 };
	if (!digits || text[digits] || digits % 2 || digits / 2 > BUILD_ID_MAX)
		return false;
	for (; *text; text += 2)
		out->bytes[out->size++] = strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	return true;
}

char *cached_file_folder(const struct cached_file *file)
{
	const char *path = file->path + strspn(file->path, "/");
	SCOPED(memory_release) char *enclosed = string_printf("/%s/", path);
	// Links lie only under .build-id, so no other path can lead through one.
	if (!*path || strstr(enclosed, "/../") || strstr(enclosed, "/./") ||
	    text_starts_with(enclosed, "/.build-id/"))
		return NULL;
	return string_printf("%s/%s", path, build_id_format(&file->id).text);
}

char *cached_file_link(const struct cached_file *file)
{
	SCOPED(memory_release) char *link = build_id_path("", &file->id, "");
	return string_copy(link + 1);
}

static const char *cut_last_part(char *path)
{
	char *slash = strrchr(path, '/');
	if (slash)
		*slash = '\0';
	return slash ? slash + 1 : "";
}

bool cached_file_parse(char *place, struct cached_file *out)
{
	place += text_starts_with(place, "./") ? strlen("./") : 0;
	*out = (struct cached_file){ .path = place, .name = cut_last_part(place) };
	bool is_known = false;
	for (size_t i = 0; i < ARRAY_SIZE(file_names); i++)
		is_known |= text_equal(file_names[i], out->name);
	return is_known && build_id_parse(cut_last_part(place), &out->id);
}

// Those above the file, private as recordings are. A failure shows when the file is made.
static void make_folders(const char *file)
{
	SCOPED(memory_release) char *path = string_copy(file);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
}

// Readers never see half a file.
static struct error *replace_file(const char *path, int (*fill)(int fd, void *context),
				  void *context)
{
	make_folders(path);
	SCOPED(memory_release) char *partial = string_printf("%s.XXXXXX", path);
	SCOPED(fd_release) int fd = mkostemp(partial, O_CLOEXEC);
	if (fd < 0)
		return error_create(errno, "cannot create %s", path);
	int errnum = fill(fd, context);
	if (!errnum && (fchmod(fd, 0700) != 0 || rename(partial, path) != 0))
		errnum = errno;
	if (errnum)
		unlink(partial);
	return errnum ? output_write_error(errnum, path) : NULL;
}

// Where the link of a build leads, as an entry; false if there is none, or it leads elsewhere.
static bool read_link(const char *link, struct cache_entry *out)
{
	char target[PATH_MAX] = { 0 };
	if (readlink(link, target, sizeof target - 1) < 0 || !text_starts_with(target, FROM_LINK))
		return false;
	char *path = target + strlen(FROM_LINK);
	if (!build_id_parse(cut_last_part(path), &out->id))
		return false;
	SCOPED(memory_release)
	char *place = cached_file_folder(&(struct cached_file){ out->id, path });
	if (place)
		out->path = string_printf("%s%s", *path == '[' ? "" : "/", path);
	return place;
}

struct error *build_id_cache_store(const char *folder, const struct cached_file *file,
				   int (*fill)(int fd, void *context), void *context)
{
	// A build that is known under another path keeps its one folder.
	SCOPED(memory_release) char *link = build_id_path(folder, &file->id, "");
	struct cache_entry known = { 0 };
	bool is_linked = read_link(link, &known);
	SCOPED(memory_release) char *known_path = known.path;
	SCOPED(memory_release)
	char *place = cached_file_folder(is_linked ? &(struct cached_file){ known.id, known_path } :
						     file);
	if (!place)
		return error_create(0, "'%s' is not a path for the build-id cache", file->path);
	SCOPED(memory_release) char *path = string_printf("%s/%s/%s", folder, place, file->name);
	struct error *err = replace_file(path, fill, context);
	if (err || is_linked)
		return err;
	SCOPED(memory_release) char *target = string_printf(FROM_LINK "%s", place);
	make_folders(link);
	return symlink(target, link) == 0 ? NULL : error_create(errno, "cannot create %s", link);
}

struct bytes {
	const void *start;
	size_t size;
};

static int write_bytes(int fd, void *context)
{
	const struct bytes *bytes = context;
	return file_write_all(fd, bytes->start, bytes->size);
}

struct error *build_id_cache_store_bytes(const char *folder, const struct cached_file *file,
					 const void *bytes, size_t size)
{
	return build_id_cache_store(folder, file, write_bytes, &(struct bytes){ bytes, size });
}

void cache_entries_deinit(cache_entry_vector *entries)
{
	vector_for_each(entry, entries)
		free(entry->path);
	vector_deinit(entries);
}

void build_id_cache_list(const char *folder, cache_entry_vector *entries)
{
	SCOPED(memory_release) char *links = string_printf("%s/.build-id", folder);
	SCOPED(string_vector_deinit) string_vector starts = { 0 };
	error_destroy(file_list_folder(links, &starts));
	vector_for_each(start, &starts) {
		SCOPED(memory_release) char *inner = string_printf("%s/%s", links, *start);
		SCOPED(string_vector_deinit) string_vector names = { 0 };
		error_destroy(file_list_folder(inner, &names));
		vector_for_each(name, &names) {
			SCOPED(memory_release) char *link = string_printf("%s/%s", inner, *name);
			struct cache_entry entry;
			if (read_link(link, &entry))
				vector_push(entries, entry);
		}
	}
}

// The folders above a file, as far as they are empty and inside the cache.
static void remove_empty_folders(const char *folder, char *file)
{
	do
		cut_last_part(file);
	while (strlen(file) > strlen(folder) && rmdir(file) == 0);
}

struct error *build_id_cache_remove(const char *folder, const struct cache_entry *entry)
{
	SCOPED(memory_release) char *link = build_id_path(folder, &entry->id, "");
	if (unlink(link) != 0)
		return error_create(errno, "cannot remove %s", link);
	remove_empty_folders(folder, link);
	SCOPED(memory_release)
	char *place = cached_file_folder(&(struct cached_file){ entry->id, entry->path });
	for (size_t i = 0; i < ARRAY_SIZE(file_names); i++) {
		SCOPED(memory_release)
		char *path = string_printf("%s/%s/%s", folder, place, file_names[i]);
		if (unlink(path) != 0 && errno != ENOENT)
			return error_create(errno, "cannot remove %s", path);
		remove_empty_folders(folder, path);
	}
	return NULL;
}
