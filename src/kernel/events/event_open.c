#include "kernel/events/event_open.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "kernel/system/features.h"

enum { SPARE_DESCRIPTORS = 16 }; // For the files that are opened after the events.

static bool raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

struct error *event_reserve_descriptors(size_t count)
{
	SCOPED(string_vector_deinit) string_vector in_use = { 0 };
	error_destroy(file_list_folder("/proc/self/fd", &in_use));
	size_t needed = in_use.count + count + SPARE_DESCRIPTORS;
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || needed <= limit.rlim_cur)
		return NULL;
	rlim_t most = MAX(needed, limit.rlim_max);
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most }) == 0)
		return NULL;
	return error_hint(
		error_create(0, "this needs %zu file descriptors, and the limit is %ju", needed,
			     (uintmax_t)limit.rlim_max),
		"raise it with 'ulimit -n %zu' as root, or ask for fewer events or threads",
		needed);
}

struct error *event_explain_ring_failure(int errnum, size_t ring_size, size_t ring_count)
{
	struct error *err = error_create(errnum, "cannot map %zu rings of %s", ring_count,
					 format_size(ring_size).text);
	if (errnum != EPERM)
		return error_hint(err, "ask for smaller ones with -m");
	return error_hint(err,
			  "they count as locked memory: ask for smaller ones with -m, or raise "
			  "'ulimit -l' or kernel.perf_event_mlock_kb to %zu",
			  ring_size * ring_count / 1024 + 4 * ring_count);
}

// Takes away the newest thing that the event can do without. False if there is none left.
static bool drop_newest_extra(struct event *event)
{
	struct perf_event_attr *attr = &event->attr;
	if (attr->read_format & PERF_FORMAT_LOST && !kernel_has(FEATURE_LOST_COUNT))
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	else if (attr->build_id && !kernel_has(FEATURE_MMAP_BUILD_ID))
		attr->build_id = 0;
	else if (attr->cgroup && !kernel_has(FEATURE_CGROUP_SAMPLES))
		attr->cgroup = 0;
	else if (event->most_precise && attr->precise_ip)
		attr->precise_ip--;
	else if (attr->exclude_guest && !(event->chosen & CHOSE_SIDE))
		attr->exclude_guest = 0; // Most PMUs outside the core can exclude nothing.
	else if (attr->text_poke)
		attr->text_poke = 0;
	else if (attr->bpf_event || attr->ksymbol)
		attr->bpf_event = attr->ksymbol = 0;
	else
		return false;
	return true;
}

static char *name_with_user_modifier(const char *name)
{
	const char *colon = strrchr(name, ':');
	bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "pPGHSDIWe")];
	return string_printf("%s%su", name, has_modifiers || text_ends_with(name, "/") ? "" : ":");
}

static bool retreat_to_user_side(struct event *event)
{
	// A tracepoint fires in the kernel: it would open, and count nothing.
	bool fires_in_kernel = event->attr.type == PERF_TYPE_TRACEPOINT &&
			       !(event->tracepoint_system &&
				 (text_starts_with(event->tracepoint_system, "probe_") ||
				  text_starts_with(event->tracepoint_system, "sdt_") ||
				  text_equal(event->tracepoint_system, "syscalls")));
	if (event->attr.exclude_kernel || event->chosen & CHOSE_PRIVILEGE || fires_in_kernel)
		return false;
	event->attr.exclude_kernel = event->attr.exclude_hv = 1;
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		event->attr.exclude_callchain_kernel = 1;
	if (!(event->chosen & CHOSE_NAME))
		event_rename(event, name_with_user_modifier(event->name));
	return true;
}

static bool retreat_to_clock(struct event *event)
{
	struct perf_event_attr *attr = &event->attr;
	if (attr->type != PERF_TYPE_HARDWARE ||
	    (uint32_t)attr->config != PERF_COUNT_HW_CPU_CYCLES || !attr->sample_period ||
	    attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return false;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->precise_ip = 0;
	const char *side = attr->exclude_kernel == attr->exclude_user ? "" :
			   attr->exclude_kernel			      ? ":u" :
									":k";
	if (!(event->chosen & CHOSE_NAME))
		event_rename(event, string_printf("cpu-clock%s", side));
	return true;
}

static bool is_absence(int errnum)
{
	return errnum == ENOENT || errnum == ENODEV || errnum == ENXIO || errnum == EOPNOTSUPP;
}

static bool fall_back(struct event *event, int errnum)
{
	if (errnum == EACCES || errnum == EPERM)
		return retreat_to_user_side(event);
	if ((errnum == EINVAL || errnum == EOPNOTSUPP) && drop_newest_extra(event))
		return true;
	return is_absence(errnum) && retreat_to_clock(event);
}

static struct error *explain_refusal(struct error *err, const struct event *event,
				     struct event_place place)
{
	int level = kernel_paranoid_level();
	if (process_is_capable(CAP_PERFMON) && level <= 2 && place.tid <= 0)
		return error_hint(err, "the kernel, a security module or a container's seccomp "
				       "profile forbids it; see 'dwell doctor'");
	const char *what = NULL;
	int wanted = 2;
	if (place.tid == -1 && level > 0 && !kernel_has(FEATURE_CPU_WIDE)) {
		what = "measuring whole CPUs";
		wanted = 0;
	} else if (level > 2 && !kernel_has(FEATURE_EVENTS)) {
		what = "any event";
	} else if (event->attr.type == PERF_TYPE_TRACEPOINT && level > -1 &&
		   event->attr.sample_type & PERF_SAMPLE_RAW && !process_is_capable(CAP_PERFMON)) {
		what = "recording tracepoints";
		wanted = -1;
	} else if (!event->attr.exclude_kernel && level > 1 && !kernel_has(FEATURE_KERNEL_SIDE)) {
		what = "measuring the kernel";
		wanted = 1;
	}
	if (what)
		return error_hint(err,
				  "kernel.perf_event_paranoid=%d forbids %s: run as root, or "
				  "'sudo sysctl kernel.perf_event_paranoid=%d'",
				  level, what, wanted);
	if (place.tid > 0 && kernel_has(FEATURE_EVENTS))
		return error_hint(err, "task %d is another user's, or is protected: run as root",
				  place.tid);
	return error_hint(err, "a security module or a container's seccomp profile forbids it; "
			       "see 'dwell doctor'");
}

static struct error *explain_invalid(struct error *err, const struct event *event,
				     struct event_place place)
{
	int64_t most = 0;
	if (event->attr.freq &&
	    file_read_number(&most, "/proc/sys/kernel/perf_event_max_sample_rate") &&
	    event->attr.sample_freq > (uint64_t)most)
		return error_hint(err, "kernel.perf_event_max_sample_rate allows %jd Hz at most",
				  (intmax_t)most);
	if (event->is_uncore && place.tid != -1)
		return error_hint(err, "it counts a part of the machine, not a task: add -a");
	if (event->attr.type == PERF_TYPE_BREAKPOINT)
		return error_hint(err, "the CPU may not watch that kind of access, or the address "
				       "is not a multiple of the length");
	if (place.group_fd >= 0)
		return error_hint(err, "its group may not fit the PMU: split it, or add :W");
	return error_hint(err, "its PMU refuses these terms or modifiers%s",
			  event->attr.sample_period ? ", or can only count: try 'dwell stat'" : "");
}

// Below a cgroup2 root that has never had a controller enabled, the kernel finds no cgroup.
static bool cgroup_is_unknown(struct event_place place)
{
	struct perf_event_attr attr = { PERF_TYPE_SOFTWARE, sizeof attr, PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	place.group_fd = -1;
	SCOPED(fd_release) int fd = event_open_attr(attr, place);
	return fd < 0 && errno == ENOENT;
}

static struct error *explain(const struct event *event, struct event_place place, int errnum)
{
	if (errnum == ENOENT && place.cgroup_fd >= 0 && cgroup_is_unknown(place))
		return error_hint(error_create(0, "the cgroup lacks the perf_event controller"),
				  "enabling any controller brings it: "
				  "echo +pids > /sys/fs/cgroup/cgroup.subtree_control");
	struct error *err = error_create(errnum, "cannot open event '%s'", event->name);
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_refusal(err, event, place);
	case EINVAL:
		return explain_invalid(err, event, place);
	case EMFILE:
	case ENFILE:
		return error_hint(err, "raise 'ulimit -n', or ask for fewer events or threads");
	case ESRCH:
		return error_hint(err, "task %d is gone", place.tid);
	case EBUSY:
		return error_hint(err, "another program holds the PMU for itself");
	case ENOSPC:
		return error_hint(err, "all of the CPU's breakpoint registers are taken");
	case EOVERFLOW:
		return error_hint(err, "ask for no more frames than kernel.perf_event_max_stack");
	case ENOSYS:
		return error_hint(err, "this kernel or sandbox has no perf events");
	default:
		break;
	}
	if (!is_absence(errnum))
		return err;
	if (event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
		return error_hint(err, "this machine cannot record branches (LBR) with it; for "
				       "stacks, use -g");
	if (event->attr.precise_ip && errnum == EOPNOTSUPP)
		return error_hint(err, "the PMU is not that precise: use :P, or fewer :p");
	if (!kernel_has(FEATURE_HARDWARE_COUNTERS))
		return error_hint(err, "this machine has no hardware counters, as is usual in a "
				       "virtual one; 'dwell list' shows what it has");
	return error_hint(err, "this machine does not support it; 'dwell list' shows what it has");
}

// A descriptor, or -1 and errno. A try that fails for good leaves the event as it last was.
static int open_with_fallbacks(struct event *event, struct event_place place)
{
	for (;;) {
		int fd = event_open_attr(event->attr, place), errnum = errno;
		if (fd >= 0)
			return fd;
		bool again = errnum == EMFILE ? raise_descriptor_limit() :
						!event->was_opened && fall_back(event, errnum);
		errno = errnum;
		if (!again)
			return -1;
	}
}

struct error *event_open(struct event *event, struct event_place place, struct notes *notes,
			 int *fd)
{
	if (event->origin != ORIGIN_KERNEL)
		return error_hint(error_create(0, "event '%s' can only be counted", event->name),
				  "use 'dwell stat'");
	bool wanted_hardware = event->attr.type == PERF_TYPE_HARDWARE;
	SCOPED(fd_release) int opened = open_with_fallbacks(event, place);
	if (opened < 0)
		return explain(event, place, errno);
	if (event->filter && ioctl(opened, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0)
		return error_hint(error_create(0, "the kernel refuses the filter '%s' on %s",
					       event->filter, event->name),
				  "'dwell list --details %s' shows its fields", event->name);
	if (wanted_hardware && event_counts_time(event))
		notes_add(notes, "cycles cannot be sampled on this machine, so cpu-clock is used");
	event->was_opened = true;
	*fd = fd_take(&opened);
	return NULL;
}

bool event_error_is_unsupported(const struct error *err)
{
	return is_absence(err->errnum) || err->errnum == EINVAL || err->errnum == ENOSYS;
}
