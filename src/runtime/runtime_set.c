#include "runtime/runtime_set.h"

#include <errno.h>
#include <signal.h>

#include "base/text.h"
#include "base/units.h"
#include "binary/elf/elf_file.h"

enum { RETRY_NS = 2 * NS_PER_MS, ROUNDS_AFTER_DEATH = 3 };

struct thread_name {
	int32_t pid, tid;
	uint64_t time_ns;
	char text[COMM_SIZE];
};

struct tracked_process {
	struct runtime_process process;
	struct runtime_set *set;
	enum language_end status; // WHOLE once it is attached, and TOO_EARLY until then.
	uint64_t retry_ns;
	uint64_t epoch_began_ns;
	bool has_reported; // Its walker is at work.
	bool main_thread_ended;
	unsigned rounds_dead; // Its last records may still be on their way.
	struct gil_holder gil_holder;
};

struct runtime_set {
	struct runtime_host *host;
	struct function_table *functions;
	enum arch arch;
	struct notes *notes;
	struct id_map processes; // By pid.
	struct id_map symbols;
	struct memory_cache *cache;
	uint64_t last_epoch;
	uint64_t processes_found;
	u64_vector frames;
	struct id_map named_threads; // By tid.
	VECTOR(struct thread_name) new_names;
};

struct runtime_set *runtime_set_create(struct runtime_host *host, struct function_table *functions,
				       enum arch arch, struct notes *notes)
{
	struct runtime_set *set = NEW(struct runtime_set);
	*set = (struct runtime_set){ host, functions, arch, notes };
	return set;
}

static void tracked_destroy(struct tracked_process *tracked)
{
	if (tracked->process.state)
		tracked->process.runtime->detach(&tracked->process);
	vector_deinit(&tracked->gil_holder.addresses);
	vector_deinit(&tracked->gil_holder.language_frames);
	binary_drop(tracked->process.binary);
	free(tracked);
}

void runtime_set_destroy(struct runtime_set *set)
{
	if (!set)
		return;
	id_map_for_each(entry, &set->processes)
		tracked_destroy(entry->pointer);
	id_map_deinit(&set->processes);
	id_map_deinit(&set->symbols);
	vector_deinit(&set->frames);
	id_map_deinit(&set->named_threads);
	vector_deinit(&set->new_names);
	free(set->cache);
	free(set);
}

static void forget(struct runtime_set *set, int32_t pid)
{
	struct tracked_process *tracked = id_map_get(&set->processes, pid);
	if (tracked)
		tracked_destroy(tracked);
	id_map_remove(&set->processes, pid);
}

const struct runtime *runtime_for_file(const char *file_name)
{
	const struct runtime *const *row = runtime_table;
	while (*row && !(*row)->recognizes(file_name))
		row++;
	return *row;
}

static void begin_reading(struct runtime_set *set, struct tracked_process *tracked, int32_t tid,
			  uint64_t time_ns)
{
	struct target_memory *memory = &tracked->process.memory;
	if (time_ns >= tracked->epoch_began_ns) {
		struct timespec now;
		clock_gettime(CLOCK_MONOTONIC, &now);
		tracked->epoch_began_ns = (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
		memory->epoch = ++set->last_epoch;
	}
	*memory = (struct target_memory){ .pid = tracked->process.pid,
					  .tid = tid,
					  .epoch = memory->epoch,
					  .cache = set->cache,
					  .reads_left = MAX_READS_PER_STACK };
}

static enum language_end start_walker(struct runtime_set *set, struct runtime_process *process)
{
	struct runtime_host *host = set->host;
	const struct runtime *runtime = process->runtime;
	if (!host->start_walker)
		return LANGUAGE_NO_BPF;
	struct error *err =
		host->start_walker(host, runtime->walker, process->pid, &process->walker_config);
	// A process that has ended may have had the walker from its parent.
	bool failed = err && err->errnum != ESRCH;
	if (failed)
		notes_add_error(set->notes, err);
	else
		error_destroy(err);
	return failed ? LANGUAGE_NO_BPF : LANGUAGE_WHOLE;
}

static void try_attach(struct runtime_set *set, struct tracked_process *tracked)
{
	struct runtime_process *process = &tracked->process;
	if (tracked->status != LANGUAGE_TOO_EARLY || tracked->main_thread_ended)
		return;
	begin_reading(set, tracked, process->pid, UINT64_MAX);
	switch (process->runtime->attach(process)) {
	case ATTACH_DONE:
		tracked->status =
			process->runtime->walker ? start_walker(set, process) : LANGUAGE_WHOLE;
		if (process->runtime->walker_is_optional)
			tracked->status = LANGUAGE_WHOLE;
		break;
	case ATTACH_LATER:
		if (process->memory.failure == LANGUAGE_NO_ACCESS)
			tracked->status = LANGUAGE_NO_ACCESS;
		break;
	case ATTACH_UNKNOWN_VERSION:
		tracked->status = LANGUAGE_UNKNOWN_VERSION;
		break;
	case ATTACH_NOT_MINE:
		tracked->status = LANGUAGE_NONE;
	}
}

static void track(struct runtime_set *set, int32_t pid, const struct runtime *runtime,
		  struct binary *binary, uint64_t bias)
{
	forget(set, pid);
	if (!set->cache)
		set->cache = memory_cache_create();
	struct tracked_process *tracked = NEW(struct tracked_process);
	tracked->process = (struct runtime_process){ .runtime = runtime,
						     .pid = pid,
						     .arch = set->arch,
						     .binary = binary_hold(binary),
						     .bias = bias,
						     .functions = set->functions,
						     .symbols = &set->symbols };
	tracked->set = set;
	tracked->status = LANGUAGE_TOO_EARLY;
	id_map_put(&set->processes, pid)->pointer = tracked;
	try_attach(set, tracked);
	if (tracked->status == LANGUAGE_NONE) {
		forget(set, pid);
		return;
	}
	// Where processes keep starting, each is to be found soon.
	bool is_read = tracked->status == LANGUAGE_WHOLE || tracked->status == LANGUAGE_TOO_EARLY;
	set->host->found(set->host,
			 is_read && (!runtime->sends_names || ++set->processes_found > 1));
}

static void apply_mapping(struct runtime_set *set, const struct mapping_record *mapping,
			  struct binary *binary)
{
	if (binary_desc(binary)->kind != BINARY_ELF || id_map_find(&set->processes, mapping->pid))
		return;
	const struct runtime *runtime = runtime_for_file(text_basename(mapping->path));
	const struct elf_file *file = runtime ? binary_image(binary) : NULL;
	if (!file || file->arch != set->arch)
		return;
	// A mapping begins at a page, which may be before its segment does. One that begins later
	// may be a second view of some code, as V8 makes of its builtins, and says nothing of the
	// bias.
	vector_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    mapping->file_offset > segment->p_offset)
			continue;
		uint64_t elf_vaddr = segment->p_vaddr - segment->p_offset + mapping->file_offset;
		track(set, mapping->pid, runtime, binary, mapping->start - elf_vaddr);
		return;
	}
}

static void apply_fork(struct runtime_set *set, const struct task_record *fork)
{
	if (fork->pid == fork->parent_pid || fork->pid != fork->tid || fork->synthesized)
		return;
	const struct tracked_process *parent = id_map_get(&set->processes, fork->parent_pid);
	if (parent)
		track(set, fork->pid, parent->process.runtime, parent->process.binary,
		      parent->process.bias);
	else
		forget(set, fork->pid);
}

void runtime_set_apply(struct runtime_set *set, const struct side_record *side,
		       struct binary *binary)
{
	if (side->type == PERF_RECORD_COMM || side->type == PERF_RECORD_EXIT)
		id_map_remove(&set->named_threads,
			      side->type == PERF_RECORD_COMM ? side->comm.tid : side->task.tid);
	struct tracked_process *tracked;
	if ((side->type == PERF_RECORD_MMAP || side->type == PERF_RECORD_MMAP2) && binary) {
		apply_mapping(set, &side->mapping, binary);
	} else if (side->type == PERF_RECORD_FORK) {
		apply_fork(set, &side->task);
	} else if (side->type == PERF_RECORD_COMM && side->comm.is_exec &&
		   (tracked = id_map_get(&set->processes, side->comm.pid))) {
		// The walker may have been started after the exec.
		if (tracked->process.runtime->walker && set->host->stop_walker)
			set->host->stop_walker(set->host, side->comm.pid);
		forget(set, side->comm.pid);
	} else if (side->type == PERF_RECORD_EXIT &&
		   (tracked = id_map_get(&set->processes, side->task.tid))) {
		tracked->main_thread_ended = true;
	}
}

void runtime_set_end_round(struct runtime_set *set)
{
	SCOPED(vector_release) u32_vector ended = { 0 };
	id_map_for_each(entry, &set->processes) {
		struct tracked_process *tracked = entry->pointer;
		try_attach(set, tracked);
		tracked->epoch_began_ns = 0;
		if (tracked->main_thread_ended && kill(tracked->process.pid, 0) != 0 &&
		    errno == ESRCH && ++tracked->rounds_dead >= ROUNDS_AFTER_DEATH)
			vector_push(&ended, tracked->process.pid);
	}
	vector_for_each(pid, &ended)
		forget(set, (int32_t)*pid);
}

// Only a process that is sampled is worth a note.
static void explain(struct runtime_set *set, const struct tracked_process *tracked)
{
	const struct runtime *runtime = tracked->process.runtime;
	const char *version = tracked->process.version;
	if (tracked->status == LANGUAGE_UNKNOWN_VERSION)
		notes_add(set->notes, "cannot read the frames of %s %s; to name its functions, %s",
			  runtime->title, *version ? version : "in this version",
			  runtime->own_switch);
	else if (tracked->status == LANGUAGE_NO_BPF)
		notes_add(
			set->notes,
			"reading %s's frames takes BPF, which does not capture this recording's stacks; to name its functions, %s",
			runtime->title, runtime->own_switch);
	else if (tracked->status == LANGUAGE_NO_ACCESS)
		notes_add(
			set->notes,
			"not allowed to read the memory of %s; to name its functions, run as root, or %s",
			runtime->title, runtime->own_switch);
}

static bool take_report(struct runtime_process *process, struct runtime_stack *stack)
{
	const struct walker_report *report = stack->report = stack->raw->walker_report;
	if (!report)
		return false;
	stack->raw_frames = (const struct raw_frame *)(report + 1);
	process->memory.snapshots =
		cursor_make(stack->raw_frames + report->frame_count, report->snapshots_size, false);
	if (report->end != WALKER_WHOLE)
		stack->end =
			report->end == WALKER_TOO_DEEP ? LANGUAGE_TOO_DEEP : LANGUAGE_UNREADABLE;
	return true;
}

struct runtime_process *runtime_set_begin_stack(struct runtime_set *set, int32_t pid,
						struct runtime_stack *stack)
{
	struct tracked_process *tracked = id_map_get(&set->processes, pid);
	if (!tracked)
		return NULL;
	if (stack->time_ns >= tracked->retry_ns && tracked->status != LANGUAGE_WHOLE) {
		try_attach(set, tracked);
		explain(set, tracked);
		tracked->retry_ns = stack->time_ns + RETRY_NS;
	}
	stack->end = tracked->status;
	if (stack->end != LANGUAGE_WHOLE)
		return NULL;
	struct runtime_process *process = &tracked->process;
	begin_reading(set, tracked, stack->tid, stack->time_ns);
	if (process->runtime->walker && !take_report(process, stack) &&
	    !process->runtime->walker_is_optional) {
		stack->end = stack->raw->end == STACK_CUT_COPY ? LANGUAGE_NO_BPF :
			     tracked->has_reported	       ? LANGUAGE_UNREADABLE :
								 LANGUAGE_TOO_EARLY;
		return NULL;
	}
	tracked->has_reported = true;
	set->frames.count = 0;
	stack->frames = &set->frames;
	stack->wants_name = !id_map_find(&set->named_threads, stack->tid);
	return process;
}

static void drop_frames_from(struct runtime_stack *stack, size_t native_index)
{
	u64_vector *frames = stack->frames;
	while (frames->count &&
	       language_frame_unpack(*vector_last(frames)).native_index >= native_index)
		frames->count--;
}

enum step_result runtime_step(struct runtime_process *process, struct runtime_stack *stack,
			      struct frame_step *step)
{
	drop_frames_from(stack, step->index); // The unwinder may have started over.
	return process->runtime->step(process, stack, step);
}

static void copy_words(u64_vector *to, const uint64_t *words, size_t count)
{
	to->count = 0;
	for (size_t i = 0; i < count; i++)
		vector_push(to, words[i]);
}

static void keep_name(struct runtime_set *set, int32_t pid, const struct runtime_stack *stack)
{
	id_map_put(&set->named_threads, stack->tid);
	struct thread_name *name = vector_add(&set->new_names);
	*name = (struct thread_name){ pid, stack->tid, stack->time_ns - 1 };
	text_copy(name->text, sizeof name->text, stack->thread_name);
}

bool runtime_set_take_name(struct runtime_set *set, struct side_record *out)
{
	if (!set->new_names.count)
		return false;
	const struct thread_name *name = &set->new_names.items[--set->new_names.count];
	*out = (struct side_record){ .type = PERF_RECORD_COMM,
				     .id = { name->pid, name->tid, .time_ns = name->time_ns },
				     .comm = { name->pid, name->tid, .comm = name->text } };
	return true;
}

void runtime_finish_stack(struct runtime_process *process, struct runtime_stack *stack)
{
	drop_frames_from(stack, stack->native.count + 1);
	if (process->runtime->add_frames)
		process->runtime->add_frames(process, stack);
	struct tracked_process *tracked = CONTAINER_OF(process, struct tracked_process, process);
	if (stack->wants_name && stack->thread_name[0])
		keep_name(tracked->set, process->pid, stack);
	if (!stack->holds_gil || stack->owner != OWNER_RUNS)
		return;
	struct gil_holder *holder = &tracked->gil_holder;
	holder->time_ns = stack->time_ns;
	holder->tid = stack->tid;
	holder->end = stack->native_end;
	copy_words(&holder->addresses, stack->native.addresses, stack->native.count);
	copy_words(&holder->language_frames, stack->frames->items, stack->frames->count);
}

const struct gil_holder *runtime_gil_holder(const struct runtime_process *process)
{
	return &CONTAINER_OF(process, const struct tracked_process, process)->gil_holder;
}
