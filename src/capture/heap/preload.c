#include "capture/heap/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/containers/hash_index.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/heap/abi.h"
#include "capture/heap/allocators.h"
#include "format/heap.h"

#define RESIDENT_INSTEAD \
	"so --heap shows where resident memory grew, net of what was given back, and not who called malloc"

enum { DEFAULT_INTERVAL = 64 << 10 };
// A site that never rests then takes about 1,300 samples a second, or 650.
enum { FAULT_ALLOWANCE = 64, WATCHPOINT_ALLOWANCE = 32 };

static const uint8_t library[] = {
#include "heap_library.h"
};

// Makes the folder if need be. Nobody else may be able to change what is in it.
static bool is_fit(const char *folder)
{
	struct stat status;
	struct statvfs mount;
	if (strpbrk(folder, " :$")) // The loader splits and expands at these.
		return false;
	if (mkdir(folder, 0755) == 0)
		chmod(folder, 0755); // The command may change its user, whatever the umask.
	return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
	       status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
	       statvfs(folder, &mount) == 0 && !(mount.f_flag & ST_NOEXEC);
}

static bool holds_library(const char *path)
{
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	SCOPED(error_release) struct error *err = file_read(path, sizeof library, &bytes);
	return !err && bytes.size == sizeof library && !memcmp(bytes.bytes, library, bytes.size);
}

static bool write_library(const char *path)
{
	SCOPED(memory_release) char *unfinished = string_printf("%s.XXXXXX", path);
	SCOPED(fd_release) int fd = mkostemp(unfinished, O_CLOEXEC);
	if (fd < 0)
		return false;
	bool done = !file_write_all(fd, library, sizeof library) && fchmod(fd, 0644) == 0 &&
		    rename(unfinished, path) == 0;
	if (!done)
		unlink(unfinished);
	return done;
}

// Each build has a folder of its own, so that the file's name is always the same in a profile.
static char *install_in(const char *folder)
{
	SCOPED(memory_release)
	char *own = string_printf("%s/%016" PRIx64, folder, hash_bytes(library, sizeof library));
	SCOPED(memory_release) char *path = string_printf("%s/" HEAP_LIBRARY_NAME, own);
	return is_fit(folder) && is_fit(own) && (holds_library(path) || write_library(path)) ?
		       TAKE(path) :
		       NULL;
}

// root's copy must be readable by the user that a command runs as.
static void list_folders(string_vector *folders)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (geteuid() == 0) {
		vector_push(folders, string_copy("/var/cache/dwell"));
	} else if (cache && *cache == '/') {
		vector_push(folders, string_printf("%s/dwell-heap", cache));
	} else if (home && *home == '/') {
		vector_push(folders, string_printf("%s/.cache/dwell-heap", home));
	}
	vector_push(folders, string_printf("/var/tmp/dwell-heap-%u", geteuid()));
	vector_push(folders, string_printf("/tmp/dwell-heap-%u", geteuid()));
}

static char *install_library(struct notes *notes)
{
	SCOPED(string_vector_deinit) string_vector folders = { 0 };
	list_folders(&folders);
	vector_for_each(folder, &folders) {
		char *path = install_in(*folder);
		if (path)
			return path;
	}
	notes_add(
		notes,
		"the library to preload cannot be kept in %s, nor in /var/tmp or /tmp, " RESIDENT_INSTEAD,
		folders.items[0]);
	return NULL;
}

// The loader ignores LD_PRELOAD in a program that gains privileges.
static const char *find_obstacle(const struct workload *command)
{
	SCOPED(memory_release) char *path = workload_find_program(command);
	if (!path)
		return NULL;
	if (workload_changes_user(command))
		return "is setuid or setgid";
	if (geteuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has file capabilities";
	return allocator_judge(path).obstacle;
}

char *heap_preload_prepare(const struct workload *command, struct notes *notes)
{
	const char *obstacle = command ? find_obstacle(command) : NULL;
	if (!command)
		notes_add(
			notes,
			"nothing can be preloaded into a process that is running, " RESIDENT_INSTEAD);
	else if (obstacle)
		notes_add(notes, "%s %s, " RESIDENT_INSTEAD, workload_words(command)[0], obstacle);
	return command && !obstacle ? install_library(notes) : NULL;
}

static void prepend(struct workload *command, const char *name, const char *value)
{
	const char *before = getenv(name) ?: "";
	SCOPED(memory_release)
	char *all = string_printf("%s%s%s", value, *before ? ":" : "", before);
	workload_set_variable(command, name, all);
}

void heap_preload_apply(const struct capture_plan *plan, struct workload *command,
			struct notes *notes)
{
	const struct heap_settings *heap = &plan->settings->heap;
	if (heap->library && plan->heap_method == HEAP_RESIDENT)
		notes_add(notes,
			  "neither BPF nor hardware watchpoints are at hand, " RESIDENT_INSTEAD);
	if (!heap->library || plan->heap_method == HEAP_RESIDENT)
		return;
	bool faults = plan->heap_method == HEAP_FAULTS;
	SCOPED(memory_release)
	char *settings =
		string_printf("%d,%" PRIu64 ",%d", faults ? TRIGGER_FAULT : TRIGGER_WATCHPOINT,
			      heap->interval ?: DEFAULT_INTERVAL,
			      heap->interval ? 0 :
			      faults	     ? FAULT_ALLOWANCE :
					       WATCHPOINT_ALLOWANCE);
	workload_set_variable(command, HEAP_VARIABLE, settings);
	prepend(command, "LD_PRELOAD", heap->library);
	// AddressSanitizer would refuse to start behind another library.
	prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
