#include "capture/checkup.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/spans/span_timer.h"
#include "capture/syscalls/syscall_tracer.h"
#include "kernel/events/pmu.h"
#include "kernel/events/vendor_events.h"
#include "kernel/system/features.h"
#include "kernel/system/resctrl.h"
#include "kernel/system/tracefs.h"

enum { USUAL_RATE_HZ = 4000, ROOMY_LOCKED_BYTES = 1 << 20 };

// Each check gives NULL, or the cause with the remedy as its hint.

static struct error *check_paranoia(enum kernel_feature feature, int allowing_level)
{
	if (kernel_has(feature))
		return NULL;
	int level = kernel_paranoid_level();
	if (level == PARANOID_UNKNOWN)
		return error_hint(error_create(0, "this kernel has no perf events"),
				  "boot one built with CONFIG_PERF_EVENTS");
	if (level > allowing_level && !process_is_capable(CAP_SYS_ADMIN))
		return error_hint(error_create(0, "kernel.perf_event_paranoid is %d", level),
				  "sudo sysctl kernel.perf_event_paranoid=%d", allowing_level);
	return error_hint(error_create(0, "a container, seccomp or a security module forbids it"),
			  "docker run --cap-add PERFMON --cap-add BPF, or run dwell on the host");
}

static struct error *check_own_tasks(void)
{
	return check_paranoia(FEATURE_EVENTS, 2);
}

static struct error *check_kernel_side(void)
{
	return check_paranoia(FEATURE_KERNEL_SIDE, 1);
}

static struct error *check_whole_machine(void)
{
	return check_paranoia(FEATURE_CPU_WIDE, 0);
}

static struct error *check_hardware_counters(void)
{
	if (kernel_has(FEATURE_HARDWARE_COUNTERS))
		return NULL;
	SCOPED(pmus_deinit) pmu_vector pmus = { 0 };
	pmus_read(&pmus);
	vector_for_each(pmu, &pmus)
		if (pmu->is_core && !kernel_has(FEATURE_EVENTS))
			return check_own_tasks();
	return error_hint(
		error_create(0, "the kernel can use no PMU of the CPU; cpu-clock is "
				"sampled in place of cycles"),
		"pass the PMU to this virtual machine (qemu -cpu host), or use bare metal");
}

static struct error *check_branch_stacks(void)
{
	if (kernel_has(FEATURE_BRANCH_CALL_STACKS))
		return NULL;
	return error_hint(error_create(0, "they take the counters of an Intel CPU"),
			  "dwell record -g gives whole stacks without them");
}

static struct error *check_bpf(struct buffer *log)
{
	int cpu = MAX(sched_getcpu(), 0);
	struct tracer_settings settings = { .scope = TRACE_MARKED,
					    .cpus = &cpu,
					    .cpu_count = 1,
					    .stacks = true,
					    .heap = true,
					    .wait_threshold_ns = NS_PER_MS,
					    .paces_waits = true,
					    .scheduler_time = true,
					    .log = log };
	SCOPED(tracer_release) struct tracer *tracer = NULL;
	struct error *err = tracer_create(&settings, &tracer);
	return err ?: syscall_tracer_check(tracer, log) ?: span_timer_check(tracer, log);
}

static struct error *check_tracepoints(void)
{
	SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
	uint64_t id;
	struct error *err = tracefs_open(&tracefs);
	return err ? err : tracefs_event_id(&tracefs, "sched", "sched_switch", &id);
}

static struct error *check_probes(enum kernel_feature feature, const char *file, const char *option)
{
	if (!kernel_has(feature))
		return error_hint(error_create(0, "this kernel has none"), "boot one built with %s",
				  option);
	SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
	SCOPED(error_release) struct error *err = tracefs_open(&tracefs);
	SCOPED(memory_release) char *path = err ? NULL : string_printf("%s/%s", tracefs.path, file);
	if (path && access(path, W_OK) == 0)
		return NULL;
	return error_hint(error_create(0, "tracefs's %s cannot be written", file),
			  "sudo dwell probe ...");
}

static struct error *check_uprobes(void)
{
	return check_probes(FEATURE_UPROBES, "uprobe_events", "CONFIG_UPROBE_EVENTS");
}

static struct error *check_kprobes(void)
{
	return check_probes(FEATURE_KPROBES, "kprobe_events", "CONFIG_KPROBE_EVENTS");
}

static struct error *check_kernel_types(void)
{
	if (kernel_has(FEATURE_BTF))
		return NULL;
	return error_hint(
		error_create(0, "this kernel has no BTF"),
		"boot one built with CONFIG_DEBUG_INFO_BTF, or install its debug package");
}

static struct error *check_kernel_names(void)
{
	SCOPED(stdio_release) FILE *list = fopen("/proc/kallsyms", "re");
	if (!list)
		return error_hint(error_create(errno, "cannot read /proc/kallsyms"),
				  "boot a kernel built with CONFIG_KALLSYMS");
	// Per-CPU variables come first, and have addresses near zero anyway.
	char line[512];
	while (fgets(line, sizeof line, list) && !strstr(line, " T "))
		continue;
	if (strtoull(line, NULL, 16))
		return NULL;
	return error_hint(error_create(0, "/proc/kallsyms hides its addresses from this user"),
			  "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

static struct error *check_scheduler_statistics(void)
{
	int64_t enabled;
	if (!file_read_number(&enabled, "/proc/sys/kernel/sched_schedstats"))
		return error_hint(error_create(0, "this kernel is built without CONFIG_SCHEDSTATS"),
				  "dwell record --off-cpu explains waits without them");
	return enabled ? NULL :
			 error_hint(error_create(0, "they are switched off"),
				    "sudo sysctl kernel.sched_schedstats=1");
}

static struct error *check_resctrl(void)
{
	return resctrl_check(RESCTRL_OCCUPANCY);
}

static struct error *check_vendor_names(void)
{
	SCOPED(vendor_events_deinit) vendor_event_vector events = { 0 };
	struct error *err = pfm_list(&events);
	if (err || events.count)
		return err;
	return error_hint(error_create(0, "libpfm4 does not know this CPU"),
			  "give the vendor's JSON file with --events-file");
}

static struct error *check_sampling_rate(void)
{
	int64_t rate = USUAL_RATE_HZ;
	file_read_number(&rate, "/proc/sys/kernel/perf_event_max_sample_rate");
	if (rate >= USUAL_RATE_HZ)
		return NULL;
	return error_hint(
		error_create(0, "the kernel has lowered its limit to %jd Hz", (intmax_t)rate),
		"sudo sysctl kernel.perf_event_max_sample_rate=100000");
}

static struct error *check_locked_memory(void)
{
	struct rlimit limit;
	if (process_is_capable(CAP_IPC_LOCK) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
	    limit.rlim_cur >= ROOMY_LOCKED_BYTES)
		return NULL;
	return error_hint(error_create(0,
				       "only %s may be locked, so samples with stacks may be lost",
				       format_size(limit.rlim_cur).text),
			  "sudo sysctl kernel.perf_event_mlock_kb=8196, or raise 'ulimit -l'");
}

void checkup_run(finding_vector *findings)
{
	static const struct {
		const char *key, *title;
		struct error *(*run)(void);
		struct error *(*run_with_log)(struct buffer *log);
	} checks[] = {
		{ "own_processes", "Your own processes", check_own_tasks },
		{ "kernel_side", "Their time in the kernel", check_kernel_side },
		{ "whole_machine", "The whole machine (-a)", check_whole_machine },
		{ "bpf", "Waits, and cheap stacks of any depth (BPF)", NULL, check_bpf },
		{ "kernel_names", "Names of kernel functions", check_kernel_names },
		{ "sampling_rate", "The usual sampling rate", check_sampling_rate },
		{ "locked_memory", "Room for sample buffers", check_locked_memory },
		{ "hardware_counters", "Hardware counters", check_hardware_counters },
		{ "vendor_names", "The vendor's event names", check_vendor_names },
		{ "lbr", "Branch stacks (LBR)", check_branch_stacks },
		{ "resctrl", "Cache occupancy and memory bandwidth", check_resctrl },
		{ "tracepoints", "Tracepoints", check_tracepoints },
		{ "schedstats", "The sched_stat tracepoints", check_scheduler_statistics },
		{ "uprobes", "Probes in programs", check_uprobes },
		{ "kprobes", "Probes in the kernel", check_kprobes },
		{ "btf", "Arguments of kernel functions (BTF)", check_kernel_types },
	};
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding finding = { checks[i].key, checks[i].title };
		SCOPED(error_release)
		struct error *err =
			checks[i].run ? checks[i].run() : checks[i].run_with_log(&finding.log);
		if (err) {
			finding.remedy = TAKE(err->hint);
			finding.cause = error_text(err);
		}
		vector_push(findings, finding);
	}
}

void findings_deinit(finding_vector *findings)
{
	vector_for_each(finding, findings) {
		free(finding->cause);
		free(finding->remedy);
		buffer_deinit(&finding->log);
	}
	vector_deinit(findings);
}
