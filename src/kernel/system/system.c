#include "kernel/system/system.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

const char *sysfs_root(void)
{
	const char *root = secure_getenv("DWELL_SYSFS");
	return root && *root ? root : "/sys";
}

char *mount_find(const char *type, const char *option)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	if (!table)
		return NULL;
	char *found = NULL, line[4096];
	struct mntent mount;
	while (!found && getmntent_r(table, &mount, line, sizeof line))
		if (text_equal(mount.mnt_type, type) && (!option || hasmntopt(&mount, option)))
			found = string_copy(mount.mnt_dir);
	endmntent(table);
	return found;
}

struct error *cpus_online(u32_vector *cpus)
{
	SCOPED(memory_release)
	char *list = file_read_value("%s/devices/system/cpu/online", sysfs_root());
	if (list)
		return error_wrap(parse_number_list(list, cpus), "reading the online CPUs");
	// A container may come without sysfs.
	for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_ONLN); cpu < count; cpu++)
		vector_push(cpus, cpu);
	return NULL;
}

struct error *cpus_check_online(const u32_vector *cpus)
{
	SCOPED(vector_release) u32_vector online = { 0 };
	struct error *err = cpus_online(&online);
	if (err)
		return err;
	vector_for_each(cpu, cpus) {
		bool found = false;
		vector_for_each(other, &online)
			found |= *other == *cpu;
		if (!found)
			return error_hint(error_create(0, "CPU %u is not online", *cpu),
					  "/sys/devices/system/cpu/online lists those that are");
	}
	return NULL;
}

static int topology_number(uint32_t cpu, const char *name)
{
	int64_t number = 0;
	file_read_number(&number, "%s/devices/system/cpu/cpu%u/topology/%s", sysfs_root(), cpu,
			 name);
	return (int)MAX(number, 0);
}

static int numa_node(uint32_t cpu)
{
	SCOPED(memory_release)
	char *folder = string_printf("%s/devices/system/cpu/cpu%u", sysfs_root(), cpu);
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	error_destroy(file_list_folder(folder, &names));
	vector_for_each(name, &names)
		if (text_starts_with(*name, "node"))
			return (int)strtol(*name + strlen("node"), NULL, 10);
	return 0;
}

struct cpu_place cpu_locate(uint32_t cpu)
{
	return (struct cpu_place){
		.node = numa_node(cpu),
		.socket = topology_number(cpu, "physical_package_id"),
		.die = topology_number(cpu, "die_id"),
		.core = topology_number(cpu, "core_id"),
	};
}

struct error *cgroup_open(const char *name, int *fd)
{
	SCOPED(memory_release) char *root = mount_find("cgroup", "perf_event");
	if (!root)
		root = mount_find("cgroup2", NULL);
	if (!root)
		return error_hint(error_create(0, "no cgroup file system is mounted"),
				  "run: mount -t cgroup2 none /sys/fs/cgroup");
	bool is_whole = text_starts_with(name, root);
	SCOPED(memory_release)
	char *path = is_whole ? string_copy(name) : string_printf("%s/%s", root, name);
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_hint(error_create(errno, "cannot open cgroup '%s'", name),
				  "name a folder under %s", root);
	return NULL;
}
