#include "capture/target/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/containers/id_map.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/target/procfs.h"

// A process lives as long as any of its threads, though the first may be a zombie.
static bool read_living(int32_t id, bool is_process, struct task_stat *stat)
{
	return procfs_read_stat(id, id, stat) &&
	       (!task_stat_has_exited(stat) || (is_process && stat->thread_count > 1));
}

static bool contains(const u32_vector *ids, uint32_t wanted)
{
	vector_for_each(id, ids)
		if (*id == wanted)
			return true;
	return false;
}

// Leaves each process once, and no thread that its process already covers.
static struct error *settle_ids(struct target *target, u32_vector *ids, bool are_processes)
{
	size_t count = ids->count;
	ids->count = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t id = ids->items[i];
		int64_t pid = procfs_read_status((int32_t)id, "Tgid");
		struct task_stat stat;
		if (pid <= 0 || !read_living((int32_t)id, are_processes, &stat))
			return error_hint(error_create(0, "there is no %s %u",
						       are_processes ? "process" : "thread", id),
					  "it may have exited; '%s' lists those that run",
					  are_processes ? "ps -e" : "ps -eL");
		if (!contains(&target->pids, pid))
			ids->items[ids->count++] = are_processes ? pid : id;
	}
	return NULL;
}

static struct error *add_users_processes(struct target *target)
{
	const struct passwd *account = getpwnam(target->user);
	uint64_t uid = account ? account->pw_uid : 0;
	SCOPED(error_release)
	struct error *no_number = account ? NULL : parse_u64(target->user, &uid);
	if (no_number)
		return error_hint(error_create(0, "there is no user '%s'", target->user),
				  "give a login name or a number");
	SCOPED(vector_release) u32_vector all = { 0 };
	machine_list_processes(&all);
	vector_for_each(pid, &all) {
		// Kernel threads and zombies have no memory.
		if ((pid_t)*pid != getpid() &&
		    procfs_read_status((int32_t)*pid, "Uid") == (int64_t)uid &&
		    procfs_read_status((int32_t)*pid, "VmSize") > 0 &&
		    !contains(&target->pids, *pid))
			vector_push(&target->pids, *pid);
	}
	if (target->pids.count)
		return NULL;
	return error_hint(error_create(0, "user %s has no processes", target->user),
			  "start one first, or name the whole machine with -a");
}

// Whether this user may open events on it, which takes the same right as reading this link.
static bool may_observe(uint32_t pid)
{
	SCOPED(memory_release) char *path = string_printf("/proc/%u/exe", pid);
	char first;
	return readlink(path, &first, 1) >= 0 || errno != EACCES;
}

// Not every kernel has the `children` files, so each process is asked for its parent.
static void add_descendants(struct target *target, struct notes *notes)
{
	SCOPED(vector_release) u32_vector all = { 0 };
	SCOPED(id_map_deinit) struct id_map parents = { 0 };
	machine_list_processes(&all);
	vector_for_each(pid, &all) {
		struct task_stat stat;
		if ((pid_t)*pid != getpid() && read_living((int32_t)*pid, true, &stat))
			id_map_put(&parents, *pid)->number = stat.parent_pid;
	}
	SCOPED(vector_release) u32_vector found = { 0 };
	vector_for_each(pid, &all) {
		const struct id_entry *link = id_map_find(&parents, *pid);
		for (size_t depth = 0;
		     link && depth < all.count && !contains(&target->pids, link->number); depth++)
			link = id_map_find(&parents, link->number);
		if (link && !contains(&target->pids, *pid))
			vector_push(&found, *pid);
	}
	vector_for_each(pid, &found) {
		if (may_observe(*pid)) {
			vector_push(&target->pids, *pid);
			target->descendant_count++;
		} else {
			notes_add(
				notes,
				"descendants that are another user's, or protected, are left out; sudo takes them in");
		}
	}
}

struct error *target_settle(struct target *target, bool has_command, struct notes *notes)
{
	if (!target_has_tasks(target)) {
		target->all_cpus |= !has_command && !target_is_cpu_wide(target);
		return NULL;
	}
	if (target->cgroups.count)
		return error_hint(error_create(0, "-G cannot be combined with -p, -t or -u"),
				  "name either cgroups or tasks");
	if (target->all_cpus)
		notes_add(notes, "PID/TID switch overriding SYSTEM");
	target->all_cpus = false;
	struct error *err = settle_ids(target, &target->pids, true);
	if (!err && target->user)
		err = add_users_processes(target);
	if (!err && target->with_descendants && target->pids.count)
		add_descendants(target, notes);
	return err ? err : settle_ids(target, &target->tids, false);
}

static void list_numbers(const char *path, u32_vector *numbers)
{
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *end;
		uint32_t number = strtoul(entry->d_name, &end, 10);
		if (number && !*end)
			vector_push(numbers, number);
	}
	closedir(folder);
}

void machine_list_processes(u32_vector *pids)
{
	list_numbers("/proc", pids);
}

void cgroup_list_processes(int folder_fd, u32_vector *pids)
{
	enum { MAX_LIST_BYTES = 64 << 20 };
	SCOPED(fd_release) int list_fd = openat(folder_fd, "cgroup.procs", O_RDONLY | O_CLOEXEC);
	SCOPED(buffer_deinit) struct buffer list = { 0 };
	if (list_fd < 0)
		return;
	error_destroy(file_read_fd(list_fd, MAX_LIST_BYTES, &list));
	struct lines lines = lines_make(&list);
	for (const char *line; (line = lines_next(&lines));)
		vector_push(pids, strtoul(line, NULL, 10));

	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", folder_fd);
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	error_destroy(file_list_folder(path, &names));
	vector_for_each(name, &names) {
		SCOPED(fd_release) int child = openat(folder_fd, *name, O_DIRECTORY | O_CLOEXEC);
		if (child >= 0)
			cgroup_list_processes(child, pids);
	}
}

void process_list_threads(int32_t pid, thread_vector *threads)
{
	SCOPED(memory_release) char *path = string_printf("/proc/%d/task", pid);
	SCOPED(vector_release) u32_vector tids = { 0 };
	list_numbers(path, &tids);
	vector_for_each(tid, &tids)
		vector_push(threads, (struct thread_id){ pid, (int32_t)*tid });
}

void target_list_threads(const struct target *target, thread_vector *threads)
{
	vector_for_each(pid, &target->pids)
		process_list_threads((int32_t)*pid, threads);
	vector_for_each(tid, &target->tids) {
		int64_t pid = procfs_read_status((int32_t)*tid, "Tgid");
		if (pid > 0)
			vector_push(threads, (struct thread_id){ (int32_t)pid, (int32_t)*tid });
	}
}

struct watched_task {
	int32_t id;
	bool is_process;
	uint64_t start_ticks;
	int pidfd; // Or -1.
};

// All must exit, so it is enough to watch one at a time: the last of `tasks`.
struct exit_watch {
	VECTOR(struct watched_task) tasks;
	bool has_tasks;
	int epoll_fd;
};

static void watch_ids(struct exit_watch *watch, const u32_vector *ids, bool are_processes)
{
	vector_for_each(id, ids) {
		struct task_stat stat;
		if (read_living((int32_t)*id, are_processes, &stat))
			vector_push(&watch->tasks,
				    (struct watched_task){ (int32_t)*id, are_processes,
							   stat.start_ticks, -1 });
	}
}

struct exit_watch *exit_watch_create(const struct target *target)
{
	struct exit_watch *watch = NEW(struct exit_watch);
	watch->has_tasks = target_has_tasks(target);
	watch->epoll_fd = watch->has_tasks ? epoll_create1(EPOLL_CLOEXEC) : -1;
	watch_ids(
		watch,
		&(u32_vector){ target->pids.items, target->pids.count - target->descendant_count },
		true);
	watch_ids(watch, &target->tids, false);
	exit_watch_all_exited(watch);
	return watch;
}

void exit_watch_destroy(struct exit_watch *watch)
{
	if (!watch)
		return;
	vector_for_each(task, &watch->tasks)
		fd_release(&task->pidfd);
	vector_deinit(&watch->tasks);
	fd_release(&watch->epoll_fd);
	free(watch);
}

bool exit_watch_all_exited(struct exit_watch *watch)
{
	for (; watch->tasks.count; watch->tasks.count--) {
		struct watched_task *task = vector_last(&watch->tasks);
		if (task->is_process && task->pidfd < 0) {
			task->pidfd = (int)syscall(SYS_pidfd_open, task->id, 0);
			epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, task->pidfd,
				  &(struct epoll_event){ .events = EPOLLIN });
		} else if (task->is_process &&
			   poll(&(struct pollfd){ task->pidfd, POLLIN }, 1, 0) == 0) {
			return false;
		}
		struct task_stat stat;
		if (read_living(task->id, task->is_process, &stat) &&
		    stat.start_ticks == task->start_ticks)
			return false;
		fd_release(&task->pidfd);
	}
	return watch->has_tasks;
}

int exit_watch_fd(const struct exit_watch *watch)
{
	return watch->epoll_fd;
}
