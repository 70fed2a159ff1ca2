#include "kernel/system/resctrl.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/containers/id_map.h"
#include "base/file.h"
#include "base/text.h"

#define GROUP_PREFIX "dwell-"
enum { MAX_TASKS_SIZE = 64 << 20 };

const struct resctrl_event resctrl_events[RESCTRL_METRICS] = {
	{ "llc_occupancy", "llc_occupancy", "Bytes", 1, "Last-level cache in use" },
	{ "local_bytes", "mbm_local_bytes", "MB", 1e-6, "Traffic to this socket's memory" },
	{ "total_bytes", "mbm_total_bytes", "MB", 1e-6, "Traffic to all memory" },
};

// A task can only join a monitoring group of its own control group, so a process may need several.
// Tasks that come from different monitoring groups are kept apart too: the name of ours says where
// they came from, which lets any later run send them back, and their children with them.
struct own_group {
	char *path; // CONTROL/mon_groups/dwell-PID[-EARLIER]
	int lock_fd; // Held for as long as the group is in use; a kill releases it.
};

struct resctrl_monitor {
	VECTOR(struct own_group) groups;
	string_vector folders; // Whose mon_data add up to what is watched.
	u32_vector caches;
};

static const char *resctrl_root(void)
{
	const char *root = secure_getenv("DWELL_RESCTRL");
	return root && *root ? root : "/sys/fs/resctrl";
}

static bool has_entry(const char *folder, const char *name)
{
	SCOPED(memory_release) char *path = string_printf("%s/%s", folder, name);
	return access(path, F_OK) == 0;
}

static void list_inside(const char *folder, const char *subfolder, string_vector *names)
{
	SCOPED(memory_release) char *path = string_printf("%s/%s", folder, subfolder);
	error_destroy(file_list_folder(path, names));
}

static void list_caches(u32_vector *caches)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	list_inside(resctrl_root(), "mon_data", &names);
	vector_for_each(name, &names)
		if (text_starts_with(*name, "mon_L3_"))
			vector_push(caches, strtoul(*name + strlen("mon_L3_"), NULL, 10));
}

static char *read_metric(const char *folder, enum resctrl_metric metric, uint32_t cache)
{
	return file_read_value("%s/mon_data/mon_L3_%02u/%s", folder, cache,
			       resctrl_events[metric].file);
}

struct error *resctrl_check(enum resctrl_metric metric)
{
	if (!has_entry(resctrl_root(), "tasks"))
		return error_hint(error_create(0, "resctrl is not mounted at %s", resctrl_root()),
				  "on a CPU with Intel RDT or AMD QoS, run: "
				  "sudo mount -t resctrl resctrl /sys/fs/resctrl");
	SCOPED(vector_release) u32_vector caches = { 0 };
	list_caches(&caches);
	SCOPED(memory_release)
	char *value = caches.count ? read_metric(resctrl_root(), metric, caches.items[0]) : NULL;
	if (!value)
		return error_hint(error_create(0, "this CPU does not monitor %s",
					       resctrl_events[metric].file),
				  "%s/info/L3_MON/mon_features lists what it does", resctrl_root());
	return NULL;
}

// The default one, which is the root, comes last.
static void list_control_groups(string_vector *folders)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	error_destroy(file_list_folder(resctrl_root(), &names));
	vector_for_each(name, &names) {
		SCOPED(memory_release) char *folder = string_printf("%s/%s", resctrl_root(), *name);
		if (has_entry(folder, "tasks"))
			vector_push(folders, TAKE(folder));
	}
	vector_push(folders, string_copy(resctrl_root()));
}

static void read_tasks(const char *group, u32_vector *tids)
{
	SCOPED(memory_release) char *path = string_printf("%s/tasks", group);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	error_destroy(file_read(path, MAX_TASKS_SIZE, &text));
	struct lines lines = lines_make(&text);
	for (const char *line; (line = lines_next(&lines));)
		vector_push(tids, strtoul(line, NULL, 10));
}

// Returns 0 or an errno value.
static int move_task(const char *group, uint32_t tid)
{
	SCOPED(memory_release) char *path = string_printf("%s/tasks", group);
	SCOPED(memory_release) char *line = string_printf("%u\n", tid);
	SCOPED(fd_release) int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	return fd < 0 ? errno : file_write_all(fd, line, strlen(line));
}

// Removing a group leaves its tasks in their control group, which is right for those that had no
// monitoring group.
static void dissolve(const char *group)
{
	const char *name = text_basename(group);
	const char *earlier = strchr(name + strlen(GROUP_PREFIX), '-');
	if (earlier) {
		SCOPED(memory_release)
		char *home = string_printf("%.*s%s", (int)(name - group), group, earlier + 1);
		SCOPED(vector_release) u32_vector tids = { 0 };
		read_tasks(group, &tids);
		vector_for_each(tid, &tids)
			move_task(home, *tid);
	}
	rmdir(group);
}

// A descriptor that holds the lock, or -1.
static int lock_folder(const char *path, int how)
{
	SCOPED(fd_release) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd >= 0 && flock(fd, how) == 0 ? fd_take(&fd) : -1;
}

static bool is_dwell_group(const char *name)
{
	return text_starts_with(name, GROUP_PREFIX) &&
	       isdigit((unsigned char)name[strlen(GROUP_PREFIX)]);
}

static void remove_abandoned_in(const char *control)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	list_inside(control, "mon_groups", &names);
	vector_for_each(name, &names) {
		if (!is_dwell_group(*name))
			continue;
		SCOPED(memory_release)
		char *group = string_printf("%s/mon_groups/%s", control, *name);
		SCOPED(fd_release) int lock = lock_folder(group, LOCK_EX | LOCK_NB);
		if (lock >= 0)
			dissolve(group);
	}
}

void resctrl_remove_abandoned_groups(void)
{
	SCOPED(fd_release) int lock = lock_folder(resctrl_root(), LOCK_EX | LOCK_NB);
	SCOPED(string_vector_deinit) string_vector controls = { 0 };
	if (lock >= 0)
		list_control_groups(&controls);
	vector_for_each(control, &controls)
		remove_abandoned_in(*control);
}

static struct error *create_group(struct resctrl_monitor *monitor, const char *path)
{
	if (mkdir(path, 0755) != 0) {
		struct error *err = error_create(errno, "cannot create the group %s", path);
		if (err->errnum == ENOSPC || err->errnum == EBUSY)
			return error_hint(err, "all of the CPU's monitoring ids are in use: remove "
					       "a group from mon_groups, or try again shortly");
		return error_hint(err, "monitoring a process takes root");
	}
	vector_push(&monitor->groups,
		    (struct own_group){ string_copy(path), lock_folder(path, LOCK_EX) });
	vector_push(&monitor->folders, string_copy(path));
	return NULL;
}

// Takes those of `wanted` that are in one group: `earlier`, or with NULL the control group itself.
static struct error *take_tasks(struct resctrl_monitor *monitor, const char *control,
				const char *earlier, struct id_map *wanted)
{
	SCOPED(memory_release)
	char *from = earlier ? string_printf("%s/mon_groups/%s", control, earlier) :
			       string_copy(control);
	SCOPED(memory_release)
	char *to = string_printf("%s/mon_groups/" GROUP_PREFIX "%d%s%s", control, getpid(),
				 earlier ? "-" : "", earlier ? earlier : "");
	SCOPED(vector_release) u32_vector tids = { 0 };
	if (earlier || !text_equal(control, resctrl_root()))
		read_tasks(from, &tids);
	else // The default group has all that no other has.
		id_map_for_each(entry, wanted)
			vector_push(&tids, entry->key);
	size_t groups_before = monitor->groups.count;
	vector_for_each(tid, &tids) {
		if (!id_map_find(wanted, *tid))
			continue;
		if (earlier && is_dwell_group(earlier))
			return error_hint(error_create(0, "another dwell monitors task %u", *tid),
					  "a task can be in one group only, so wait for it");
		struct error *err =
			monitor->groups.count == groups_before ? create_group(monitor, to) : NULL;
		if (err)
			return err;
		int errnum = move_task(to, *tid);
		if (errnum && errnum != ESRCH)
			return error_hint(
				error_create(errnum, "cannot move task %u to %s", *tid, to),
				"%s/info/last_cmd_status has the reason", resctrl_root());
		id_map_remove(wanted, *tid);
	}
	return NULL;
}

static struct error *gather_tasks(struct resctrl_monitor *monitor, const string_vector *controls,
				  const u32_vector *tids)
{
	SCOPED(id_map_deinit) struct id_map wanted = { 0 };
	vector_for_each(tid, tids)
		id_map_put(&wanted, *tid);
	struct error *err = NULL;
	vector_for_each(control, controls) {
		// A control group lists the tasks of its monitoring groups too, so it comes last.
		SCOPED(string_vector_deinit) string_vector names = { 0 };
		list_inside(*control, "mon_groups", &names);
		vector_push(&names, NULL);
		vector_for_each(name, &names)
			err = err ? err : take_tasks(monitor, *control, *name, &wanted);
	}
	return err;
}

struct error *resctrl_monitor_create(const u32_vector *tids, struct resctrl_monitor **out)
{
	// The kernel's documentation asks every user of resctrl to take this lock.
	SCOPED(fd_release) int lock = lock_folder(resctrl_root(), LOCK_EX);
	if (lock < 0)
		return error_create(errno, "cannot lock %s", resctrl_root());
	SCOPED(resctrl_monitor_release)
	struct resctrl_monitor *monitor = NEW(struct resctrl_monitor);
	SCOPED(string_vector_deinit) string_vector controls = { 0 };
	list_caches(&monitor->caches);
	list_control_groups(&controls);
	// A control group's figures include those of its monitoring groups.
	if (!tids)
		list_control_groups(&monitor->folders);
	struct error *err = tids ? gather_tasks(monitor, &controls, tids) : NULL;
	if (!err)
		*out = TAKE(monitor);
	return err;
}

void resctrl_monitor_destroy(struct resctrl_monitor *monitor)
{
	if (!monitor)
		return;
	vector_for_each(group, &monitor->groups) {
		dissolve(group->path);
		fd_release(&group->lock_fd);
		free(group->path);
	}
	free(monitor->groups.items);
	string_vector_deinit(&monitor->folders);
	free(monitor->caches.items);
	free(monitor);
}

const u32_vector *resctrl_monitor_caches(const struct resctrl_monitor *monitor)
{
	return &monitor->caches;
}

bool resctrl_monitor_read(const struct resctrl_monitor *monitor, enum resctrl_metric metric,
			  uint32_t cache, uint64_t *bytes)
{
	*bytes = 0;
	vector_for_each(folder, &monitor->folders) {
		SCOPED(memory_release) char *value = read_metric(*folder, metric, cache);
		if (!value || !isdigit((unsigned char)*value)) // "Unavailable", or "Error".
			return false;
		*bytes += strtoull(value, NULL, 10);
	}
	return monitor->folders.count > 0;
}
