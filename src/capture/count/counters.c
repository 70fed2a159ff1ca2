#include "capture/count/counters.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/count/cpu_topology.h"
#include "capture/count/resctrl_counter.h"
#include "capture/target/procfs.h"
#include "kernel/events/event_open.h"
#include "kernel/system/system.h"
#include "kernel/system/tracefs.h"

// What stands behind one counter of the table.
struct open_counter {
	int *fds; // One for each cell; -1 where there is none.
	bool follows_leader;
	struct resctrl_counter *resctrl;
};

struct counters {
	const struct counter_settings *settings;
	struct notes *notes;
	struct count_table table;
	struct open_counter *open;
	struct resctrl_monitor *monitor;
	bool counts_tasks;
	bool waits_for_exec;
};

static void add_thread(struct counters *counters, struct thread_id id)
{
	struct counted_thread *thread = vector_add(&counters->table.threads);
	struct task_stat stat;
	thread->tid = id.tid;
	if (id.tid > 0 && procfs_read_stat(id.pid, id.tid, &stat))
		text_copy(thread->comm, sizeof thread->comm, stat.comm);
}

static void list_threads(struct counters *counters, int32_t command_pid)
{
	const struct counter_settings *settings = counters->settings;
	SCOPED(vector_release) thread_vector threads = { 0 };
	SCOPED(vector_release) u32_vector pids = { 0 };
	if (target_has_tasks(settings->target))
		target_list_threads(settings->target, &threads);
	else if (settings->every_thread)
		machine_list_processes(&pids);
	else if (counters->counts_tasks)
		vector_push(&threads, (struct thread_id){ command_pid, command_pid });
	else
		vector_push(&threads, (struct thread_id){ -1, -1 });
	vector_for_each(pid, &pids)
		process_list_threads((int32_t)*pid, &threads);
	vector_for_each(thread, &threads)
		add_thread(counters, *thread);
}

static struct error *list_cpus(struct counters *counters)
{
	const u32_vector *chosen = &counters->settings->target->cpus;
	u32_vector *cpus = &counters->table.cpus;
	vector_for_each(cpu, chosen)
		vector_push(cpus, *cpu);
	// Scripts know this failure by perf's words for it.
	return chosen->count ? error_wrap(cpus_check_online(chosen), "No supported events found") :
			       cpus_online(cpus);
}

static void locate_cpus(struct counters *counters)
{
	SCOPED(vector_release) u32_vector all = { 0 };
	if (counters->settings->with_topology)
		error_destroy(cpus_online(&all));
	cpu_topology_read(&counters->table, all.count ? &all : &counters->table.cpus, all.count);
}

static bool counts_package_of(const struct count_table *table, const struct counter *counter,
			      uint32_t cpu)
{
	const struct counted_cpu *place = &table->topology.items[cpu];
	vector_for_each(cell, &counter->cells) {
		const struct counted_cpu *other = &table->topology.items[cell->cpu];
		if (other->socket == place->socket && other->die == place->die)
			return true;
	}
	return false;
}

static void add_cells(struct counters *counters, const struct event *event, struct counter *counter)
{
	struct count_table *table = &counters->table;
	const u32_vector *cpus = &table->cpus;
	bool is_single = event->origin != ORIGIN_KERNEL &&
			 (event->origin != ORIGIN_RESCTRL || counters->counts_tasks);
	if (is_single) {
		vector_push(
			&counter->cells,
			(struct count_cell){ .cpu = cpus->count ? (int32_t)cpus->items[0] : -1 });
		return;
	}
	if (counters->counts_tasks && !event->is_uncore) {
		for (uint32_t thread = 0; thread < table->threads.count; thread++)
			vector_push(&counter->cells, (struct count_cell){ -1, thread });
		return;
	}
	if (counters->counts_tasks) {
		notes_add(counters->notes, "%s counts the whole machine, not only the target",
			  event->name);
		cpus = &event->cpus;
		cpu_topology_read(table, cpus, false);
	}
	vector_for_each(cpu, cpus)
		if (event_allows_cpu(event, *cpu) &&
		    !(event->per_package && counts_package_of(table, counter, *cpu)))
			vector_push(&counter->cells, (struct count_cell){ .cpu = (int32_t)*cpu });
}

static void add_counter(struct counters *counters, const struct event *event, const char *cgroup)
{
	struct counter *counter = count_table_add(&counters->table, event->name, &event->attr);
	struct open_counter *open = &counters->open[counters->table.counters.count - 1];
	bool is_clock = event_counts_time(event);
	const char *unit = is_clock ? "msec" : event->unit;
	counter->unit = unit ? string_copy(unit) : NULL;
	counter->scale = is_clock ? 1.0 / NS_PER_MS : event->scale;
	counter->cgroup = cgroup ? string_copy(cgroup) : NULL;
	counter->is_level = event->snapshot;
	counter->merged_into = event->merged_into;
	counter->supported = true;
	add_cells(counters, event, counter);
	open->fds = memory_alloc(counter->cells.count, sizeof *open->fds);
	memset(open->fds, -1, counter->cells.count * sizeof *open->fds);
}

// The descriptor, in this cell's place, of the first event of its group that is open there.
static int find_leader_fd(const struct counters *counters, size_t index, size_t cell_index)
{
	const struct counter *all = counters->table.counters.items;
	const struct count_cell *cell = &all[index].cells.items[cell_index];
	for (size_t i = counters->settings->events->items[index].leader; i < index; i++) {
		size_t count = all[i].cells.count;
		// As a rule it is at the same index.
		for (size_t step = 0; step < count && !counters->open[i].follows_leader; step++) {
			size_t at = (cell_index + step) % count;
			const struct count_cell *other = &all[i].cells.items[at];
			if (other->cpu != cell->cpu || other->thread != cell->thread)
				continue;
			if (counters->open[i].fds[at] >= 0)
				return counters->open[i].fds[at];
			break;
		}
	}
	return -1;
}

static struct error *open_in_place(struct counters *counters, struct event *event,
				   struct event_place place, int *fd)
{
	struct perf_event_attr *attr = &event->attr;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->sample_period = attr->freq = 0;
	attr->disabled = place.group_fd < 0;
	attr->enable_on_exec = attr->disabled && counters->waits_for_exec && place.tid != -1;
	if (!(event->chosen & CHOSE_INHERIT))
		attr->inherit = !counters->settings->no_inherit;
	return event_open(event, place, counters->notes, fd);
}

static struct error *open_cell(struct counters *counters, size_t index, size_t cell_index,
			       int cgroup_fd)
{
	struct event *event = &counters->settings->events->items[index];
	struct open_counter *open = &counters->open[index];
	const struct count_cell *cell =
		&counters->table.counters.items[index].cells.items[cell_index];
	struct event_place place = {
		.tid = cell->cpu >= 0 ? -1 : counters->table.threads.items[cell->thread].tid,
		.cpu = cell->cpu,
		.group_fd = find_leader_fd(counters, index, cell_index),
		.cgroup_fd = cgroup_fd,
	};
	bool excluded_guest = event->attr.exclude_guest;
	struct error *err = open_in_place(counters, event, place, &open->fds[cell_index]);
	open->follows_leader |= !err && place.group_fd >= 0;
	if (!err || place.group_fd < 0 || (err->errnum != EINVAL && err->errnum != ENOSPC))
		return err;

	// Either the machine lacks the event, or the group has no room for it.
	event->attr.exclude_guest = excluded_guest;
	place.group_fd = -1;
	struct error *alone = open_in_place(counters, event, place, &open->fds[cell_index]);
	if (alone || event->weak_group) {
		error_destroy(err);
		event->leader = index;
		return alone;
	}
	err->errnum = 0;
	return err;
}

static struct error *open_counter(struct counters *counters, size_t index)
{
	struct counter *counter = &counters->table.counters.items[index];
	const struct event *event = &counters->settings->events->items[index];
	SCOPED(fd_release) int cgroup_fd = -1;
	struct error *err = counter->cgroup && *counter->cgroup ?
				    cgroup_open(counter->cgroup, &cgroup_fd) :
				    NULL;
	if (err)
		return err;
	for (size_t cell = 0; !err && cell < counter->cells.count; cell++) {
		err = open_cell(counters, index, cell, cgroup_fd);
		if (err && err->errnum == ESRCH) // A thread has exited since it was listed.
			error_destroy(TAKE(err));
	}
	if (err && event_error_is_unsupported(err) && !event->was_opened) {
		notes_add_error(counters->settings->verbose ? counters->notes : NULL, TAKE(err));
		counter->supported = false;
	}
	free(counter->name);
	counter->name = string_copy(event->name);
	counter->attr = event->attr;
	counter->leader = event->leader;
	return err;
}

static struct error *open_resctrl(struct counters *counters, size_t index)
{
	const struct counter *counter = &counters->table.counters.items[index];
	if (counter->cgroup && *counter->cgroup)
		return error_hint(error_create(0, "%s cannot count a cgroup", counter->name),
				  "give its processes with -p");
	if (!counters->monitor) {
		SCOPED(vector_release) u32_vector tids = { 0 };
		vector_for_each(thread, &counters->table.threads)
			vector_push(&tids, thread->tid);
		bool whole = target_is_cpu_wide(counters->settings->target);
		struct error *err =
			resctrl_monitor_create(whole ? NULL : &tids, &counters->monitor);
		if (err)
			return err;
	}
	counters->open[index].resctrl = resctrl_counter_create(
		counters->monitor, &counters->table, &counters->table.counters.items[index]);
	return NULL;
}

static struct error *read_formats(struct counters *counters)
{
	SCOPED(tracefs_close) struct tracefs tracefs = { 0 };
	for (size_t i = 0; i < counters->table.counters.count; i++) {
		const struct event *event = &counters->settings->events->items[i];
		struct counter *counter = &counters->table.counters.items[i];
		if (!event->tracepoint_system)
			continue;
		struct error *err = tracefs_open(&tracefs);
		if (err)
			return err;
		counter->tracepoint_system = string_copy(event->tracepoint_system);
		counter->tracepoint_format = tracefs_event_format(
			&tracefs, event->tracepoint_system, event->tracepoint_name);
	}
	return NULL;
}

struct error *counters_open(const struct counter_settings *settings, int32_t command_pid,
			    bool at_exec, struct notes *notes, struct counters **out)
{
	const event_vector *events = settings->events;
	bool is_cpu_wide = target_is_cpu_wide(settings->target);
	SCOPED(counters_release) struct counters *counters = NEW(struct counters);
	*counters = (struct counters){
		.settings = settings,
		.notes = notes,
		.open = memory_alloc(events->count, sizeof *counters->open),
		.counts_tasks = !is_cpu_wide || settings->every_thread,
		.waits_for_exec = at_exec && target_is_command(settings->target),
	};
	resctrl_remove_abandoned_groups();
	list_threads(counters, command_pid);
	struct error *err = counters->counts_tasks ? NULL : list_cpus(counters);
	if (err)
		return err;
	locate_cpus(counters);
	size_t descriptors = 0;
	for (size_t i = 0; i < events->count; i++) {
		add_counter(counters, &events->items[i],
			    settings->cgroups->count ? settings->cgroups->items[i] : NULL);
		descriptors += counters->table.counters.items[i].cells.count;
	}
	err = error_wrap(event_reserve_descriptors(descriptors), "%zu events on %zu %s",
			 events->count,
			 MAX(counters->table.cpus.count, counters->table.threads.count),
			 counters->counts_tasks ? "threads" : "CPUs");
	if (!err && settings->with_formats)
		err = read_formats(counters);
	for (size_t i = 0; !err && i < events->count; i++) {
		if (events->items[i].origin == ORIGIN_KERNEL)
			err = open_counter(counters, i);
		else if (events->items[i].origin == ORIGIN_RESCTRL)
			err = open_resctrl(counters, i);
	}
	if (!err)
		*out = TAKE(counters);
	return err;
}

void counters_destroy(struct counters *counters)
{
	if (!counters)
		return;
	resctrl_monitor_destroy(counters->monitor);
	for (size_t i = 0; i < counters->table.counters.count; i++) {
		struct open_counter *open = &counters->open[i];
		for (size_t cell = 0; cell < counters->table.counters.items[i].cells.count; cell++)
			fd_release(&open->fds[cell]);
		free(open->fds);
		resctrl_counter_destroy(open->resctrl);
	}
	free(counters->open);
	count_table_deinit(&counters->table);
	free(counters);
}

void counters_enable(struct counters *counters, bool enable)
{
	counters->waits_for_exec &= enable;
	size_t count = counters->table.counters.count;
	for (size_t step = 0; step < count; step++) {
		// A group runs only while its leader does, so that goes on last and off first.
		size_t i = enable ? count - 1 - step : step;
		const struct counter *counter = &counters->table.counters.items[i];
		const struct open_counter *open = &counters->open[i];
		if (open->resctrl)
			resctrl_counter_enable(open->resctrl, enable);
		if (counters->waits_for_exec && counter->attr.enable_on_exec)
			continue;
		for (size_t cell = 0; cell < counter->cells.count; cell++)
			if (open->fds[cell] >= 0)
				ioctl(open->fds[cell],
				      enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

static void read_cell(int fd, bool is_level, struct count_cell *cell)
{
	struct count count;
	// A pinned event that lost its counter reads as empty, and so as not counted.
	if (fd < 0 || read(fd, &count, sizeof count) != sizeof count)
		return;
	count.value += is_level ? cell->before.value : 0;
	cell->now = count;
}

static struct count own_count(enum event_origin origin, const struct count_round *round)
{
	if (origin == ORIGIN_DURATION)
		return (struct count){ round->time_ns, round->time_ns, round->time_ns };
	if (!round->has_usage)
		return (struct count){ 0 };
	return (struct count){ origin == ORIGIN_USER_TIME ? round->user_ns : round->system_ns,
			       round->time_ns, round->time_ns };
}

const struct count_table *counters_read(struct counters *counters, const struct count_round *round)
{
	for (size_t i = 0; i < counters->table.counters.count; i++) {
		struct counter *counter = &counters->table.counters.items[i];
		enum event_origin origin = counters->settings->events->items[i].origin;
		for (size_t at = 0; at < counter->cells.count; at++) {
			struct count_cell *cell = &counter->cells.items[at];
			cell->before = cell->now;
			if (origin == ORIGIN_KERNEL)
				read_cell(counters->open[i].fds[at], counter->is_level, cell);
			else if (origin != ORIGIN_RESCTRL)
				cell->now = own_count(origin, round);
		}
		if (origin == ORIGIN_RESCTRL)
			resctrl_counter_read(counters->open[i].resctrl);
	}
	return &counters->table;
}
