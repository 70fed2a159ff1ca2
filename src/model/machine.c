#include "model/machine.h"

#include "base/containers/string_table.h"
#include "base/units.h"
#include "format/records/function_record.h"
#include "model/mapped_binary.h"
#include "model/threads.h"

// Keys among the kernels. A guest with symbols of its own has its virtual machine's pid.
enum { HOST = -1, DEFAULT_GUEST = 0 };

// Samples follow a process's exit record by a little, and so do the waits that it ended.
#define EXIT_GRACE_NS (250 * NS_PER_MS)

struct machine {
	struct binary_set *binaries;
	struct function_table *functions;
	struct threads threads;
	struct id_map kernels; // Their address spaces.
	bool guests_apart;
	uint64_t last_version;
	struct id_map cgroups; // Ids in `cgroup_paths`.
	struct string_table cgroup_paths;
	struct id_map counters; // Their last values.
};

struct machine *machine_create(struct binary_set *binaries, bool guests_apart)
{
	struct machine *machine = NEW(struct machine);
	machine->binaries = binaries;
	machine->functions = function_table_create(binaries);
	machine->guests_apart = guests_apart;
	return machine;
}

void machine_destroy(struct machine *machine)
{
	if (!machine)
		return;
	function_table_destroy(machine->functions);
	threads_deinit(&machine->threads);
	id_map_for_each(entry, &machine->kernels)
		address_space_drop(entry->pointer);
	id_map_deinit(&machine->kernels);
	id_map_deinit(&machine->cgroups);
	string_table_deinit(&machine->cgroup_paths);
	id_map_deinit(&machine->counters);
	free(machine);
}

static bool is_kind(const struct mapping *mapping, enum binary_kind kind)
{
	return mapping->binary && binary_desc(mapping->binary)->kind == kind;
}

static struct error *map(struct machine *machine, struct address_space **space,
			 const struct mapping *mapping)
{
	if (!mapping->binary && !address_space_overlaps(*space, mapping->start, mapping->end))
		return NULL;
	struct address_space *own = address_space_edit(space, ++machine->last_version);
	if (is_kind(mapping, BINARY_KERNEL))
		own->image = *mapping;
	else
		own->mappings = mapping_tree_map(own->mappings, *mapping);
	if (is_kind(mapping, BINARY_ELF) && !own->program)
		own->program = mapping->binary;
	own->has_generated_code |= is_kind(mapping, BINARY_JIT);
	if (mapping_tree_count(own->mappings) > MAX_MAPPINGS)
		return error_create(0, "a process has more than %d mappings of code, the limit",
				    MAX_MAPPINGS);
	return NULL;
}

static struct error *map_in_kernel(struct machine *machine, int32_t key,
				   const struct mapping *mapping)
{
	struct address_space *space = id_map_get(&machine->kernels, key);
	struct error *err = map(machine, &space, mapping);
	if (space)
		id_map_put(&machine->kernels, key)->pointer = space;
	return err;
}

// Some programs move their own code onto huge pages, which the kernel reports as anonymous memory.
static bool is_moved_program(const struct address_space *space, const struct mapping *mapping)
{
	const struct mapping *under = address_space_find(space, mapping->start);
	return under && under->binary == space->program && mapping->end <= under->end;
}

static struct error *apply_mapping(struct machine *machine, const struct mapping_record *record,
				   struct sideband_event *sideband)
{
	if (record->cpumode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;
	struct mapping mapping = mapping_from_record(machine->binaries, record);
	sideband->binary = mapping.binary;
	if (record->cpumode == PERF_RECORD_MISC_KERNEL)
		return map_in_kernel(machine, HOST, &mapping);
	if (record->cpumode == PERF_RECORD_MISC_GUEST_KERNEL)
		return map_in_kernel(machine, MAX(record->pid, DEFAULT_GUEST), &mapping);
	struct thread *thread = threads_get(&machine->threads, record->pid, record->tid);
	sideband->task = thread_task(thread);
	struct address_space **space = &thread->process->space;
	if ((!mapping.binary || is_kind(&mapping, BINARY_JIT)) &&
	    is_moved_program(*space, &mapping))
		return NULL;
	return map(machine, space, &mapping);
}

static struct thread *apply_command_line(struct machine *machine,
					 const struct command_line_record *record)
{
	struct thread *thread = threads_get(&machine->threads, record->pid, record->pid);
	struct process *process = thread->process;
	process->arguments.size = 0;
	if (process->living)
		buffer_put(&process->arguments, record->arguments, record->size);
	return thread;
}

static struct error *apply_function(struct machine *machine, const struct record *record)
{
	uint32_t number;
	struct language_function function;
	struct error *err = function_record_decode(record, &number, &function);
	if (!err)
		function_table_put(machine->functions, number, &function);
	return err;
}

struct error *machine_apply(struct machine *machine, struct sideband_event *sideband)
{
	const struct side_record *side = sideband->side;
	struct thread *thread = NULL;
	struct error *err = NULL;
	sideband->task = (struct task){ .pid = -1, .tid = -1 };
	sideband->binary = NULL;
	switch (side->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mapping(machine, &side->mapping, sideband);
	case PERF_RECORD_KSYMBOL: {
		struct mapping mapping = mapping_from_ksymbol(machine->binaries, &side->ksymbol);
		sideband->binary = mapping.binary;
		err = map_in_kernel(machine, HOST, &mapping);
		break;
	}
	case PERF_RECORD_COMM:
		thread = threads_rename(&machine->threads, &side->comm);
		break;
	case PERF_RECORD_FORK:
		thread = threads_fork(&machine->threads, &side->task);
		break;
	case PERF_RECORD_EXIT:
		thread = threads_exit(&machine->threads, &side->task);
		break;
	case RECORD_COMMAND_LINE:
		thread = apply_command_line(machine, &side->command_line);
		break;
	case PERF_RECORD_CGROUP:
		id_map_put(&machine->cgroups, side->cgroup.id)->number =
			string_table_id(&machine->cgroup_paths, side->cgroup.path);
		break;
	case RECORD_HEADER_BUILD_ID:
		binary_set_learn_build_ids(machine->binaries);
		break;
	case RECORD_FUNCTION:
		return apply_function(machine, sideband->record);
	case RECORD_SYMBOLS: {
		struct symbols_record symbols = side->symbols;
		binary_set_add_symbols(machine->binaries, &symbols);
		break;
	}
	default:
		break;
	}
	if (!thread && side->id.tid != -1)
		thread = threads_get(&machine->threads, side->id.pid, side->id.tid);
	if (thread)
		sideband->task = thread_task(thread);
	return err;
}

static struct address_space *kernel_space(struct machine *machine, int32_t key)
{
	struct address_space *space = id_map_get(&machine->kernels, key);
	if (!space || !space->image.binary) {
		address_space_edit(&space, ++machine->last_version)->image =
			mapping_of_unrecorded_kernel(machine->binaries, key != HOST, key);
		id_map_put(&machine->kernels, key)->pointer = space;
	}
	return space;
}

void machine_locate(struct machine *machine, int32_t pid, int32_t tid, uint8_t cpumode,
		    struct task_snapshot *out)
{
	struct thread *thread = threads_get(&machine->threads, pid, tid);
	struct process *process = thread->process;
	process->in_exec &= cpumode != PERF_RECORD_MISC_USER;
	out->task = thread_task(thread);
	out->in_exec = process->in_exec;
	out->user_space = NULL;
	int32_t kernel = HOST;
	if (cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER)
		kernel = pid > 0 && (machine->guests_apart || id_map_find(&machine->kernels, pid)) ?
				 pid :
				 DEFAULT_GUEST;
	else
		out->user_space = address_space_hold(process->space);
	out->kernel_space = address_space_hold(kernel_space(machine, kernel));
}

void task_snapshot_deinit(struct task_snapshot *snapshot)
{
	address_space_drop(TAKE(snapshot->user_space));
	address_space_drop(TAKE(snapshot->kernel_space));
}

struct function_table *machine_functions(const struct machine *machine)
{
	return machine->functions;
}

const char *machine_cgroup_path(const struct machine *machine, uint64_t id)
{
	const struct id_entry *entry = id_map_find(&machine->cgroups, id);
	return entry ? machine->cgroup_paths.strings.items[entry->number] : NULL;
}

uint64_t machine_advance_counter(struct machine *machine, uint64_t id, uint64_t value)
{
	struct id_entry *entry = id_map_put(&machine->counters, id);
	uint64_t growth = value >= entry->number ? value - entry->number : value;
	entry->number = value;
	return growth;
}

bool machine_close_unmapped(struct machine *machine, uint64_t time_ns, forget_fn *forget,
			    void *context)
{
	threads_unmap_exited(&machine->threads, time_ns - MIN(time_ns, EXIT_GRACE_NS));
	return binary_set_close_unheld(machine->binaries, forget, context);
}

struct description {
	describe_fn *describe;
	void *context;
	struct error *err;
};

static void tell(struct description *out, int32_t pid, int32_t tid, struct side_record side,
		 struct binary *binary)
{
	side.id = (struct sample_id){ .pid = pid, .tid = tid };
	if (!out->err)
		out->err = out->describe(out->context, &side, binary);
}

static void tell_mapping(struct description *out, int32_t pid, const struct mapping *mapping)
{
	SCOPED(buffer_deinit) struct buffer path = { 0 };
	struct side_record side = { 0 };
	mapping_to_record(mapping, pid, &path, &side);
	tell(out, pid, pid, side, mapping->binary);
}

static void tell_space(struct description *out, int32_t pid, const struct address_space *space)
{
	if (!space)
		return;
	if (space->image.start)
		tell_mapping(out, pid, &space->image);
	mapping_tree_for_each(mapping, space->mappings)
		tell_mapping(out, pid, mapping);
}

static void tell_process(struct description *out, const struct process *process)
{
	int32_t pid = process->pid;
	struct side_record side = {
		.type = PERF_RECORD_FORK,
		.task = { .pid = pid,
			  .parent_pid = process->parent_pid,
			  .tid = pid,
			  .parent_tid = process->parent_pid,
			  .synthesized = true },
	};
	tell(out, pid, pid, side, NULL);
	tell_space(out, pid, process->space);
	side = (struct side_record){
		RECORD_COMMAND_LINE,
		.command_line = { pid, (char *)process->arguments.bytes, process->arguments.size },
	};
	if (process->arguments.size)
		tell(out, pid, pid, side, NULL);
}

struct error *machine_describe(const struct machine *machine, describe_fn *describe, void *context)
{
	struct description out = { describe, context, NULL };
	id_map_for_each(entry, &machine->kernels)
		tell_space(&out, (int32_t)entry->key, entry->pointer);
	id_map_for_each(entry, &machine->cgroups) {
		struct cgroup_record cgroup = { entry->key,
						machine_cgroup_path(machine, entry->key) };
		tell(&out, 0, 0, (struct side_record){ PERF_RECORD_CGROUP, .cgroup = cgroup },
		     NULL);
	}
	id_map_for_each(entry, &machine->threads.processes) {
		const struct process *process = entry->pointer;
		if (process->living && process->pid > 0)
			tell_process(&out, process);
	}
	id_map_for_each(entry, &machine->threads.by_tid) {
		const struct thread *thread = entry->pointer;
		struct comm_record comm = { .pid = thread->process->pid,
					    .tid = thread->tid,
					    .comm = thread->comm };
		if (!thread->death && thread->named && thread->tid > 0)
			tell(&out, comm.pid, comm.tid,
			     (struct side_record){ PERF_RECORD_COMM, .comm = comm }, NULL);
	}
	return out.err;
}
