#include "kernel/system/features.h"

#include <limits.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "kernel/events/event_place.h"
#include "kernel/system/system.h"

#define SOFTWARE .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY
#define CYCLES .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES
#define USER_SIDE .exclude_kernel = 1, .exclude_hv = 1

// A feature is there if its file in sysfs is, or else if its event can be opened.
static const struct feature_probe {
	const char *file;
	struct perf_event_attr attr;
	bool cpu_wide;
} probes[KERNEL_FEATURE_COUNT] = {
	[FEATURE_EVENTS] = { .attr = { SOFTWARE, USER_SIDE } },
	[FEATURE_KERNEL_SIDE] = { .attr = { SOFTWARE } },
	[FEATURE_CPU_WIDE] = { .attr = { SOFTWARE, USER_SIDE }, .cpu_wide = true },
	[FEATURE_HARDWARE_COUNTERS] = { .attr = { CYCLES, USER_SIDE } },
	[FEATURE_BRANCH_CALL_STACKS] = { .attr = { CYCLES, USER_SIDE, .sample_period = 1000000,
						   .sample_type = PERF_SAMPLE_BRANCH_STACK,
						   .branch_sample_type =
							   PERF_SAMPLE_BRANCH_USER |
							   PERF_SAMPLE_BRANCH_CALL_STACK } },
	[FEATURE_MMAP_BUILD_ID] = { .attr = { SOFTWARE, USER_SIDE, .mmap2 = 1, .build_id = 1 } },
	[FEATURE_LOST_COUNT] = { .attr = { SOFTWARE, USER_SIDE, .read_format = PERF_FORMAT_LOST } },
	[FEATURE_CGROUP_SAMPLES] = { .attr = { SOFTWARE, USER_SIDE,
					       .sample_type = PERF_SAMPLE_CGROUP } },
	[FEATURE_PAGE_SIZES] = { .attr = { SOFTWARE, USER_SIDE,
					   .sample_type = PERF_SAMPLE_DATA_PAGE_SIZE } },
	[FEATURE_WATCHPOINTS] = { .attr = { .type = PERF_TYPE_BREAKPOINT,
					    USER_SIDE,
					    .bp_type = HW_BREAKPOINT_W,
					    .bp_len = HW_BREAKPOINT_LEN_1 } },
	[FEATURE_BTF] = { .file = "kernel/btf/vmlinux" },
	[FEATURE_KPROBES] = { .file = "bus/event_source/devices/kprobe" },
	[FEATURE_UPROBES] = { .file = "bus/event_source/devices/uprobe" },
};

static bool try_feature(const struct feature_probe *probe)
{
	if (probe->file) {
		SCOPED(memory_release)
		char *path = string_printf("%s/%s", sysfs_root(), probe->file);
		return access(path, F_OK) == 0;
	}
	struct perf_event_attr attr = probe->attr;
	attr.size = sizeof attr;
	attr.disabled = 1;
	struct event_place place = EVENT_ANYWHERE;
	unsigned cpu = 0;
	if (probe->cpu_wide && syscall(SYS_getcpu, &cpu, NULL, NULL) == 0)
		place.cpu = (int)cpu;
	else
		place.tid = 0;
	SCOPED(fd_release) int fd = event_open_attr(attr, place);
	return fd >= 0;
}

bool kernel_has(enum kernel_feature feature)
{
	enum { UNTRIED, ABSENT, PRESENT };
	static atomic_int answers[KERNEL_FEATURE_COUNT];
	if (answers[feature] == UNTRIED)
		answers[feature] = try_feature(&probes[feature]) ? PRESENT : ABSENT;
	return answers[feature] == PRESENT;
}

bool kernel_usercopy_may_deadlock(const struct utsname *kernel)
{
	// Debian 12's release is always 6.1.0, and the true one is in its version.
	const char *debian = strstr(kernel->version, "Debian ");
	const char *next = debian ? debian + strlen("Debian ") : kernel->release;
	unsigned long parts[3] = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *end;
		parts[i] = strtoul(next, &end, 10);
		next = *end == '.' ? end + 1 : "";
	}
	static const unsigned long first_safe_patch[] = { ULONG_MAX, 36, ULONG_MAX, 10 };
	return parts[0] == 6 && parts[1] < ARRAY_SIZE(first_safe_patch) &&
	       parts[2] < first_safe_patch[parts[1]];
}

int kernel_paranoid_level(void)
{
	int64_t level = PARANOID_UNKNOWN;
	file_read_number(&level, "/proc/sys/kernel/perf_event_paranoid");
	return (int)level;
}

bool process_is_capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (syscall(SYS_capget, &header, sets) != 0)
		return false;
	uint64_t effective = sets[0].effective | (uint64_t)sets[1].effective << 32;
	return effective & (UINT64_C(1) << capability | UINT64_C(1) << CAP_SYS_ADMIN);
}
