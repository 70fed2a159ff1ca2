// Preloaded, it makes a plain folder act as resctrl does: a new monitoring group comes with its
// files, and can be removed with them. Every new group's mon_data is info/group_data.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int mkdir(const char *path, mode_t mode)
{
	if (mkdirat(AT_FDCWD, path, mode) != 0)
		return -1;
	int group = open(path, O_DIRECTORY);
	char data[4096];
	snprintf(data, sizeof data, "%s/info/group_data", getenv("DWELL_RESCTRL"));
	int result =
		mknodat(group, "tasks", S_IFREG | 0644, 0) | symlinkat(data, group, "mon_data");
	close(group);
	return result;
}

int rmdir(const char *path)
{
	int group = open(path, O_DIRECTORY);
	unlinkat(group, "tasks", 0);
	unlinkat(group, "mon_data", 0);
	close(group);
	return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}
