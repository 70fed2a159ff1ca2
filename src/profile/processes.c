// The processes of a profile: their parents, command lines and lifetimes.
#include "base/text.h"
#include "profile/builder.h"

uint32_t profile_add_process(struct profile *profile, const struct profile_process *process,
			     const struct process_life *life)
{
	struct profile_builder *builder = profile->builder;
	uint32_t id = profile->processes.count;
	struct profile_process *added = vector_add(&profile->processes);
	*added = *process;
	added->comm = profile_intern_string(profile, process->comm);
	added->command_line = profile_intern_string(profile, process->command_line);
	vector_push(&builder->lives, *life);
	id_map_put(&builder->processes_by_serial, life->serial)->number = id;
	id_map_put(&builder->processes_by_pid, (uint32_t)process->pid)->number = id;
	return id;
}

uint32_t profile_task_process(struct profile *profile, const struct task *task)
{
	if (!task->process_serial)
		return 0;
	const struct id_entry *known =
		id_map_find(&profile->builder->processes_by_serial, task->process_serial);
	if (known)
		return known->number;
	return profile_add_process(
		profile, &(struct profile_process){ .pid = task->pid, .comm = task->comm },
		&(struct process_life){ .serial = task->process_serial });
}

static const char *quote_command_line(struct profile *profile,
				      const struct command_line_record *record)
{
	struct buffer *text = &profile->builder->text;
	text->size = 0;
	// A process that sets its title pads the rest of its arguments with NULs or spaces.
	size_t size = record->size;
	while (size && strchr(" ", record->arguments[size - 1]))
		size--;
	for (size_t at = 0, length = 0; at < size; at += length + 1) {
		length = strnlen(record->arguments + at, size - at);
		SCOPED(memory_release) char *word = string_copy_n(record->arguments + at, length);
		text_put_shell_word(text, word);
	}
	return text->size ? profile_intern_string(profile, buffer_text(text)) : NULL;
}

static void follow_fork(struct profile *profile, uint32_t id, const struct task_record *fork)
{
	struct profile_builder *builder = profile->builder;
	if (fork->pid == fork->parent_pid || fork->pid != fork->tid)
		return;
	const struct id_entry *parent =
		id_map_find(&builder->processes_by_pid, (uint32_t)fork->parent_pid);
	// A parent comes first, so that no file can make a process its own ancestor.
	if (parent && parent->number < id)
		profile->processes.items[id].parent = parent->number;
	if (!fork->synthesized)
		builder->lives.items[id].fork_ns = fork->time_ns;
}

void profile_follow_process(struct profile *profile, const struct sideband_event *sideband)
{
	const struct side_record *side = sideband->side;
	if (side->type != PERF_RECORD_FORK && side->type != PERF_RECORD_EXIT &&
	    side->type != PERF_RECORD_COMM && side->type != RECORD_COMMAND_LINE)
		return;
	uint32_t id = profile_task_process(profile, &sideband->task);
	if (!id)
		return;
	struct profile_process *process = &profile->processes.items[id];
	struct process_life *life = &profile->builder->lives.items[id];
	bool is_main = sideband->task.tid == sideband->task.pid;
	if (side->type == PERF_RECORD_FORK) {
		follow_fork(profile, id, &side->task);
	} else if (side->type == RECORD_COMMAND_LINE) {
		process->command_line = quote_command_line(profile, &side->command_line);
	} else if (side->type == PERF_RECORD_EXIT) {
		// Other threads may outlive the main one.
		if (is_main || life->exit_ns)
			life->exit_ns = side->task.time_ns;
	} else if (is_main) {
		process->comm = profile_intern_string(profile, sideband->task.comm);
		// An exec from another thread ends the main one first.
		life->exit_ns = 0;
	}
}

void profile_complete_processes(struct profile *profile)
{
	for (size_t id = 1; id < profile->processes.count; id++) {
		struct profile_process *process = &profile->processes.items[id];
		const struct process_life *life = &profile->builder->lives.items[id];
		process->start_ns = life->fork_ns ? life->fork_ns : profile->start_ns;
		process->end_ns = life->exit_ns ? life->exit_ns : profile->end_ns;
		process->exited = life->exit_ns;
		if (!process->start_ns)
			process->start_ns = process->end_ns;
		process->end_ns = MAX(process->end_ns, process->start_ns);
	}
}
