#include "binary/search/search_path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"

void search_path_init(struct search_path *search, const struct binary_settings *settings,
		      const struct recording *recording, struct notes *notes)
{
	*search = (struct search_path){
		.settings = *settings, .recording = recording, .notes = notes, .symfs_fd = -1
	};
	if (settings->symfs && !*settings->symfs)
		search->settings.symfs = NULL;
	const char *symfs = search->settings.symfs, *home = symfs ? "" : getenv("HOME");
	if (symfs && (search->symfs_fd = open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
		notes_add_error(notes, error_create(errno, "cannot open --symfs %s", symfs));
	if (getenv("PERF_BUILDID_DIR"))
		search->build_id_cache = string_copy(getenv("PERF_BUILDID_DIR"));
	else if (home)
		search->build_id_cache = string_printf("%s/.debug", home);
	search->cache_is_in_symfs = symfs && !getenv("PERF_BUILDID_DIR");
}

void search_path_deinit(struct search_path *search)
{
	fd_release(&search->symfs_fd);
	free(search->build_id_cache);
}

int open_if_regular(int root_fd, const char *path)
{
	int fd = -1;
	error_destroy(file_open_regular(root_fd, path, &fd));
	return fd;
}

int search_open(const struct search_path *search, const char *path)
{
	if (search->settings.symfs && search->symfs_fd < 0)
		return -1;
	return open_if_regular(search->symfs_fd, path);
}

char *path_from(const char *neighbour, const char *path)
{
	int folder_length = *path == '/' ? 0 : (int)(text_basename(neighbour) - neighbour);
	return string_printf("%.*s%s", folder_length, neighbour, path);
}

char *build_id_path(const char *folder, const struct build_id *id, const char *suffix)
{
	struct build_id_text hex = build_id_format(id);
	return string_printf("%s/.build-id/%.2s/%s%s", folder, hex.text, hex.text + 2, suffix);
}

static int open_in_cache(const struct search_path *search, const char *path)
{
	return search->cache_is_in_symfs ? search_open(search, path) : open_if_regular(-1, path);
}

int search_open_cached(const struct search_path *search, const struct build_id *id,
		       const char *name)
{
	if (!id->size || !search->build_id_cache)
		return -1;
	SCOPED(memory_release) char *entry = build_id_path(search->build_id_cache, id, "");
	SCOPED(memory_release) char *path = string_printf("%s/%s", entry, name);
	int fd = open_in_cache(search, path);
	return fd >= 0 ? fd : open_in_cache(search, entry); // Before 4.8, the entry was the file.
}

int search_open_in_guest(const struct search_path *search, int32_t pid, const char *path)
{
	if (!search->settings.guest_mount)
		return -1;
	SCOPED(memory_release)
	char *root = string_printf("%s/%d", search->settings.guest_mount, pid);
	SCOPED(fd_release) int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return root_fd < 0 ? -1 : open_if_regular(root_fd, path);
}

bool search_is_same_release(const struct search_path *search)
{
	const char *release = search->recording->host.os_release;
	struct utsname here;
	return !release || (uname(&here) == 0 && text_equal(here.release, release));
}
