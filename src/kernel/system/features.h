// What this kernel offers this user. Each answer comes from trying, once, never from a version.
#pragma once

#include <stdbool.h>
#include <sys/utsname.h>

enum kernel_feature {
	FEATURE_EVENTS, // Any event at all, on the user's own tasks.
	FEATURE_KERNEL_SIDE, // Measuring what those do in the kernel.
	FEATURE_CPU_WIDE, // Measuring every task on a CPU.
	FEATURE_HARDWARE_COUNTERS,
	FEATURE_BRANCH_CALL_STACKS, // --call-graph lbr
	FEATURE_MMAP_BUILD_ID, // attr.build_id
	FEATURE_LOST_COUNT, // PERF_FORMAT_LOST
	FEATURE_CGROUP_SAMPLES, // PERF_SAMPLE_CGROUP
	FEATURE_PAGE_SIZES, // PERF_SAMPLE_DATA_PAGE_SIZE
	FEATURE_WATCHPOINTS,
	FEATURE_BTF,
	FEATURE_KPROBES,
	FEATURE_UPROBES,
	KERNEL_FEATURE_COUNT,
};

bool kernel_has(enum kernel_feature feature); // From any thread.

// The one exception, as trying could freeze the machine: whether a hardened copy from user space to
// vmalloc'ed memory takes vmap_area_lock, even in an interrupt that came while that was held.
bool kernel_usercopy_may_deadlock(const struct utsname *kernel);

// kernel.perf_event_paranoid, or PARANOID_UNKNOWN on a kernel without perf events.
enum { PARANOID_UNKNOWN = -100 };
int kernel_paranoid_level(void);

// Whether the process has a capability, such as CAP_PERFMON, or CAP_SYS_ADMIN in its place.
bool process_is_capable(int capability);
