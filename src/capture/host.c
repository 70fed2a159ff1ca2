#include "capture/host.h"

#include <fcntl.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "base/units.h"

// Only the first CPU is read: the kernel may take milliseconds over each.
static void read_cpuinfo(struct buffer *text)
{
	enum { FIRST_CPU_BYTES = 1024 };
	SCOPED(fd_release) int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, buffer_extend(text, FIRST_CPU_BYTES), FIRST_CPU_BYTES);
	text->size = MAX(size, 0);
}

// The value in a line "KEY<tabs>: VALUE", or NULL. The caller frees it.
static char *cpuinfo_value(struct buffer *text, const char *key)
{
	for (const char *line = buffer_text(text); (line = strchr(line, '\n'));) {
		if (!text_starts_with(++line, key))
			continue;
		const char *rest = line + strlen(key) + strspn(line + strlen(key), "\t");
		if (text_starts_with(rest, ": "))
			return string_copy_n(rest + 2, strcspn(rest + 2, "\n"));
	}
	return NULL;
}

// perf's form on x86: "GenuineIntel,6,85,7".
static char *make_cpu_id(struct buffer *cpuinfo)
{
	static const char *const keys[] = { "vendor_id", "cpu family", "model", "stepping" };
	SCOPED(buffer_deinit) struct buffer id = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		SCOPED(memory_release) char *value = cpuinfo_value(cpuinfo, keys[i]);
		if (!value)
			return NULL;
		buffer_printf(&id, "%s%s", i ? "," : "", value);
	}
	return string_copy(buffer_text(&id));
}

void host_describe(struct host_desc *host, char *const *command_line)
{
	host->arch = HOST_ARCH;
	host->tool_version = string_copy("dwell " DWELL_VERSION);
	struct utsname names;
	if (uname(&names) == 0) {
		host->arch_name = string_copy(names.machine);
		host->hostname = string_copy(names.nodename);
		host->os_release = string_copy(names.release);
	}
	SCOPED(buffer_deinit) struct buffer cpuinfo = { 0 };
	read_cpuinfo(&cpuinfo);
	host->cpu_desc = cpuinfo_value(&cpuinfo, "model name");
	host->cpu_id = make_cpu_id(&cpuinfo);
	host->cpus_online = sysconf(_SC_NPROCESSORS_ONLN);
	host->cpus_available = sysconf(_SC_NPROCESSORS_CONF);
	struct sysinfo memory;
	if (sysinfo(&memory) == 0)
		host->memory_kb = (uint64_t)memory.totalram * memory.mem_unit / 1024;
	for (char *const *word = command_line; *word; word++)
		vector_push(&host->command_line, string_copy(*word));
}

uint64_t host_cycles_per_second(void)
{
	SCOPED(buffer_deinit) struct buffer cpuinfo = { 0 };
	read_cpuinfo(&cpuinfo);
	SCOPED(memory_release) char *text = cpuinfo_value(&cpuinfo, "cpu MHz");
	uint64_t megahertz = text ? strtoull(text, NULL, 10) : 0;
	return MAX(megahertz, (uint64_t)1000) * 1000000;
}
