#include "capture/spans/target_files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/containers/id_map.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/target/describe.h"
#include "capture/target/procfs.h"
#include "capture/target/workload.h"

enum { MAX_LISTING_BYTES = 1 << 20 };

// The loader lists them without running any of their code. It is dwell's own loader, and not the
// one that the program names, as dwell may have privileges that the program will not.
static void add_libraries(char *program, string_vector *paths)
{
	Dl_info loader;
	int ends[2];
	if (!dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC) != 0)
		return;
	SCOPED(fd_release) int listing_fd = ends[0];
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	SCOPED(memory_release)
	char *search = string_printf("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "");
	char *words[] = { (char *)loader.dli_fname, "--list", program, NULL };
	pid_t pid;
	int failure =
		posix_spawn(&pid, words[0], &actions, NULL, words, (char *[]){ search, NULL });
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (failure)
		return;
	SCOPED(buffer_deinit) struct buffer listing = { 0 };
	error_destroy(file_read_fd(listing_fd, MAX_LISTING_BYTES, &listing));
	close(fd_take(&listing_fd));
	waitpid(pid, NULL, 0);
	// "libc.so.6 => /lib/libc.so.6 (0x7f00)"
	struct lines lines = lines_make(&listing);
	for (const char *line; (line = lines_next(&lines));) {
		const char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		if (arrow && end && end > arrow + 4)
			vector_push(paths, string_copy_n(arrow + 4, end - arrow - 5));
	}
}

void target_files_of_command(char *const *command, string_vector *paths)
{
	size_t first = paths->count;
	for (char *const *word = command; *word; word++) {
		// A shell's command line is one word.
		SCOPED(string_vector_deinit) string_vector pieces = { 0 };
		vector_push(&pieces, string_copy(*word));
		if (word > command && strchr(*word, ' '))
			text_split(*word, ' ', &pieces);
		vector_for_each(piece, &pieces) {
			SCOPED(memory_release) char *found = program_find_on_path(*piece);
			char *path =
				found && access(found, X_OK) == 0 ? realpath(found, NULL) : NULL;
			if (path)
				vector_push(paths, path);
		}
	}
	for (size_t i = first, end = paths->count; i < end; i++)
		add_libraries(paths->items[i], paths);
}

// Calls `visit` for each mapping of a file as code, until it returns true.
static bool find_mapping(int32_t pid,
			 bool (*visit)(void *context, const struct mapping_record *mapping),
			 void *context)
{
	SCOPED(buffer_deinit) struct buffer maps = { 0 };
	procfs_read(pid, pid, "maps", &maps);
	for (char *rest = buffer_text(&maps), *line; (line = strsep(&rest, "\n"));) {
		struct mapping_record mapping = { .pid = pid };
		if (describe_parse_mapping(line, &mapping) && mapping.inode &&
		    mapping.prot & PROT_EXEC && visit(context, &mapping))
			return true;
	}
	return false;
}

struct file_list {
	string_vector *paths;
	struct id_map seen;
};

// A file that was replaced, or lies in a container, is reached through its process.
static bool list_file(void *context, const struct mapping_record *mapping)
{
	struct file_list *list = context;
	if (id_map_put(&list->seen, hash_mix(mapping->inode, mapping->minor))->number++)
		return false;
	SCOPED(memory_release)
	char *rooted = string_printf("/proc/%d/root%s", mapping->pid, mapping->path);
	struct stat own, theirs;
	if (stat(rooted, &theirs) != 0 || theirs.st_ino != mapping->inode)
		vector_push(list->paths,
			    string_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
					  mapping->start, mapping->start + mapping->size));
	else if (stat(mapping->path, &own) == 0 && own.st_ino == theirs.st_ino &&
		 own.st_dev == theirs.st_dev)
		vector_push(list->paths, string_copy(mapping->path));
	else
		vector_push(list->paths, TAKE(rooted));
	return false;
}

void target_files_of_tasks(const struct target *target, string_vector *paths)
{
	struct file_list list = { paths };
	vector_for_each(pid, &target->pids)
		find_mapping((int32_t)*pid, list_file, &list);
	vector_for_each(tid, &target->tids)
		find_mapping((int32_t)*tid, list_file, &list);
	id_map_deinit(&list.seen);
}

// The device is no help: on overlayfs and btrfs, stat and /proc give different ones.
static bool has_inode(void *inode, const struct mapping_record *mapping)
{
	return mapping->inode == *(const ino_t *)inode;
}

void processes_using_file(const char *path, u32_vector *pids)
{
	struct stat file;
	SCOPED(vector_release) u32_vector all = { 0 };
	if (stat(path, &file) == 0)
		machine_list_processes(&all);
	vector_for_each(pid, &all)
		if (find_mapping((int32_t)*pid, has_inode, &file.st_ino))
			vector_push(pids, *pid);
}
