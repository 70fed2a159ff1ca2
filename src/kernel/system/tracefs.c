#include "kernel/system/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "kernel/system/system.h"

enum { MAX_FILE_SIZE = 64 << 20 };

// A mount that is attached nowhere, or -1 and errno.
static int mount_privately(void)
{
	SCOPED(fd_release) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

static struct error *explain(struct error *err)
{
	if (err && (err->errnum == EACCES || err->errnum == EPERM))
		return error_hint(err, "tracepoints and probes need root, or access to tracefs: "
				       "sudo mount -o remount,mode=755 /sys/kernel/tracing");
	return err;
}

struct error *tracefs_open(struct tracefs *tracefs)
{
	if (tracefs->path)
		return NULL;
	const char *setting = secure_getenv("DWELL_TRACEFS");
	tracefs->path = setting && *setting ? string_copy(setting) : mount_find("tracefs", NULL);
	if (tracefs->path)
		return NULL;
	int fd = mount_privately();
	if (fd < 0 && errno == ENODEV)
		return error_hint(error_create(0, "this kernel has no tracefs"),
				  "tracepoints and probes need one built with CONFIG_FTRACE");
	if (fd < 0)
		return error_hint(
			error_create(errno, "tracefs is not mounted, and mounting it fails"),
			"run as root, or: sudo mount -t tracefs -o mode=755 nodev "
			"/sys/kernel/tracing");
	tracefs->mount_fd = fd;
	tracefs->path = string_printf("/proc/self/fd/%d", fd);
	return NULL;
}

void tracefs_close(struct tracefs *tracefs)
{
	if (tracefs->mount_fd)
		close(tracefs->mount_fd);
	free(tracefs->path);
	*tracefs = (struct tracefs){ 0 };
}

static void match_in_system(const char *events, const char *system, const char *glob,
			    string_vector *names)
{
	SCOPED(memory_release) char *folder = string_printf("%s/%s", events, system);
	SCOPED(string_vector_deinit) string_vector entries = { 0 };
	error_destroy(file_list_folder(folder, &entries)); // Control files lie among the systems.
	vector_for_each(entry, &entries) {
		if (fnmatch(glob, *entry, 0) != 0)
			continue;
		SCOPED(memory_release) char *id = string_printf("%s/%s/id", folder, *entry);
		if (access(id, F_OK) == 0)
			vector_push(names, string_printf("%s:%s", system, *entry));
	}
}

struct error *tracefs_match(const struct tracefs *tracefs, const char *system_glob,
			    const char *name_glob, string_vector *names)
{
	SCOPED(memory_release) char *events = string_printf("%s/events", tracefs->path);
	SCOPED(string_vector_deinit) string_vector systems = { 0 };
	struct error *err = file_list_folder(events, &systems);
	vector_for_each(system, &systems)
		if (fnmatch(system_glob, *system, 0) == 0)
			match_in_system(events, *system, name_glob, names);
	return explain(err);
}

struct error *tracefs_event_id(const struct tracefs *tracefs, const char *system, const char *name,
			       uint64_t *id)
{
	SCOPED(memory_release)
	char *path = string_printf("%s/events/%s/%s/id", tracefs->path, system, name);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read(path, MAX_FILE_SIZE, &text);
	*id = strtoull(buffer_text(&text), NULL, 10);
	return explain(err);
}

char *tracefs_event_format(const struct tracefs *tracefs, const char *system, const char *name)
{
	SCOPED(memory_release) char *file = string_printf("events/%s/%s/format", system, name);
	return tracefs_read(tracefs, file);
}

char *tracefs_read(const struct tracefs *tracefs, const char *file)
{
	SCOPED(memory_release) char *path = string_printf("%s/%s", tracefs->path, file);
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	SCOPED(error_release) struct error *err = file_read(path, MAX_FILE_SIZE, &text);
	return err ? NULL : string_copy(buffer_text(&text));
}
