#include "capture/target/procfs.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

enum { MAX_FILE_BYTES = 256 << 20 };

// The columns of the stat file, as proc(5) numbers them.
enum {
	COLUMN_STATE = 3,
	COLUMN_PARENT,
	COLUMN_USER_TICKS = 14,
	COLUMN_SYSTEM_TICKS,
	COLUMN_CHILD_USER_TICKS,
	COLUMN_CHILD_SYSTEM_TICKS,
	COLUMN_THREADS = 20,
	COLUMN_START = 22,
};

bool procfs_read(int32_t pid, int32_t tid, const char *name, struct buffer *out)
{
	char path[96];
	snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
	out->size = 0;
	SCOPED(fd_release) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	SCOPED(error_release) struct error *err = file_read_fd(fd, MAX_FILE_BYTES, out);
	return !err;
}

bool procfs_read_stat(int32_t pid, int32_t tid, struct task_stat *out)
{
	SCOPED(buffer_deinit) struct buffer file = { 0 };
	if (!procfs_read(pid, tid, "stat", &file))
		return false;
	// The name may hold anything, brackets too.
	char *name = strchr(buffer_text(&file), '(');
	char *rest = name ? strrchr(name, ')') : NULL;
	if (!rest)
		return false;
	*rest++ = '\0';
	const char *state = text_take_word(&rest);
	uint64_t columns[COLUMN_START + 1] = { 0 };
	for (int column = COLUMN_PARENT; state && column <= COLUMN_START; column++)
		columns[column] = strtoull(rest, &rest, 10);
	uint64_t tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK);
	*out = (struct task_stat){
		.state = *(state ? state : "X"),
		.parent_pid = (int32_t)columns[COLUMN_PARENT],
		.thread_count = columns[COLUMN_THREADS],
		.cpu_ns = tick_ns * (columns[COLUMN_USER_TICKS] + columns[COLUMN_SYSTEM_TICKS]),
		.children_cpu_ns = tick_ns * (columns[COLUMN_CHILD_USER_TICKS] +
					      columns[COLUMN_CHILD_SYSTEM_TICKS]),
		.start_ticks = columns[COLUMN_START],
	};
	text_copy(out->comm, sizeof out->comm, name + 1);
	return true;
}

int64_t procfs_read_status(int32_t tid, const char *key)
{
	SCOPED(buffer_deinit) struct buffer file = { 0 };
	SCOPED(memory_release) char *label = string_printf("\n%s:", key);
	const char *line =
		procfs_read(tid, tid, "status", &file) ? strstr(buffer_text(&file), label) : NULL;
	return line ? strtoll(line + strlen(label), NULL, 10) : -1;
}

int32_t procfs_read_inner_id(int32_t pid, int32_t tid)
{
	SCOPED(buffer_deinit) struct buffer file = { 0 };
	if (!procfs_read(pid, tid, "status", &file))
		return -1;
	const char *line = strstr(buffer_text(&file), "\nNSpid:");
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	return last ? (int32_t)strtol(last, NULL, 10) : tid;
}
