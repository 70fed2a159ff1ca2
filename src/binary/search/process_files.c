#include "binary/search/process_files.h"

#include <fcntl.h>

#include "base/file.h"

static int open_if_it_has_root(const char *path)
{
	SCOPED(fd_release) int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat status;
	return folder >= 0 && fstatat(folder, "root", &status, 0) == 0 ? fd_take(&folder) : -1;
}

int process_open_folder(int32_t pid)
{
	enum { MAX_THREADS_TRIED = 4 };
	char path[64];
	snprintf(path, sizeof path, "/proc/%d", pid);
	int folder = open_if_it_has_root(path);
	if (folder >= 0)
		return folder;
	SCOPED(string_vector_deinit) string_vector threads = { 0 };
	snprintf(path, sizeof path, "/proc/%d/task", pid);
	error_destroy(file_list_folder(path, &threads));
	for (size_t i = 0; i < MIN(threads.count, MAX_THREADS_TRIED) && folder < 0; i++) {
		snprintf(path, sizeof path, "/proc/%s", threads.items[i]);
		folder = open_if_it_has_root(path);
	}
	return folder;
}

int process_open_root(int32_t pid)
{
	SCOPED(fd_release) int folder = process_open_folder(pid);
	return folder < 0 ? -1 : openat(folder, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// A mount namespace has mounts of its own even where it shows the same folder.
bool is_own_root(int root_fd)
{
	struct statx theirs, ours;
	unsigned wanted = STATX_INO | STATX_MNT_ID;
	return statx(root_fd, "", AT_EMPTY_PATH, wanted, &theirs) == 0 &&
	       statx(AT_FDCWD, "/", 0, wanted, &ours) == 0 && ours.stx_mask & STATX_MNT_ID &&
	       theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
}

bool process_identify(int32_t pid, struct process_identity *out)
{
	SCOPED(memory_release) char *status = file_read_value("/proc/%d/status", pid);
	char *uids = status ? strstr(status, "\nUid:") : NULL;
	if (!uids)
		return false;
	*out = (struct process_identity){ pid, strtoul(uids + strlen("\nUid:"), NULL, 10) };
	char *pids = strstr(status, "\nNStgid:");
	for (pids = pids ? pids + strlen("\nNStgid:") : ""; *pids == '\t';)
		out->inner_pid = (int32_t)strtol(pids + 1, &pids, 10);
	return true;
}
