#include "model/threads.h"

#include "base/text.h"

static struct thread *threads_find(const struct threads *threads, int32_t tid)
{
	return id_map_get(&threads->by_tid, tid);
}

static struct process *threads_find_process(const struct threads *threads, int32_t pid)
{
	return id_map_get(&threads->processes, pid);
}

// An earlier process with this pid lives on without it, as long as a thread points there.
static struct process *process_create(struct threads *threads, int32_t pid)
{
	struct process *process = NEW(struct process);
	*process =
		(struct process){ .pid = pid, .parent_pid = -1, .serial = ++threads->last_serial };
	id_map_put(&threads->processes, pid)->pointer = process;
	return process;
}

static struct process *process_get(struct threads *threads, int32_t pid)
{
	struct process *process = threads_find_process(threads, pid);
	return process ? process : process_create(threads, pid);
}

static void join_living(struct thread *thread)
{
	thread->previous = NULL;
	thread->next = thread->process->living;
	if (thread->next)
		thread->next->previous = thread;
	thread->process->living = thread;
}

static void leave_living(struct thread *thread)
{
	*(thread->previous ? &thread->previous->next : &thread->process->living) = thread->next;
	if (thread->next)
		thread->next->previous = thread->previous;
}

static void thread_destroy(struct threads *threads, struct thread *thread)
{
	struct process *process = thread->process;
	if (!thread->death)
		leave_living(thread);
	free(thread);
	if (--process->threads)
		return;
	if (threads_find_process(threads, process->pid) == process)
		id_map_remove(&threads->processes, process->pid);
	address_space_drop(process->space);
	buffer_deinit(&process->arguments);
	free(process);
}

// Replaces any thread that had the tid.
static struct thread *thread_create(struct threads *threads, struct process *process, int32_t tid)
{
	struct thread *thread = NEW(struct thread);
	*thread = (struct thread){ .tid = tid, .process = process };
	if (tid == 0 && process->pid <= 0)
		text_copy(thread->comm, sizeof thread->comm, "swapper");
	else
		snprintf(thread->comm, sizeof thread->comm, ":%d", tid);
	thread->named = tid == 0;
	process->threads++;
	join_living(thread);
	struct thread *earlier = threads_find(threads, tid);
	id_map_put(&threads->by_tid, tid)->pointer = thread;
	if (earlier)
		thread_destroy(threads, earlier);
	return thread;
}

static void inherit_name(struct thread *thread, const struct thread *from)
{
	if (!from->named)
		return;
	memcpy(thread->comm, from->comm, sizeof thread->comm);
	thread->named = true;
}

void threads_deinit(struct threads *threads)
{
	id_map_for_each(entry, &threads->by_tid)
		thread_destroy(threads, entry->pointer);
	id_map_deinit(&threads->by_tid);
	id_map_deinit(&threads->processes);
}

struct thread *threads_get(struct threads *threads, int32_t pid, int32_t tid)
{
	struct thread *known = threads_find(threads, tid);
	if (known && (known->process->pid == pid || pid == -1))
		return known;
	// The tid is another process's now, or its process is known only now.
	struct thread earlier = known && known->process->pid == -1 ? *known : (struct thread){ 0 };
	struct thread *thread = thread_create(threads, process_get(threads, pid), tid);
	inherit_name(thread, &earlier);
	return thread;
}

struct thread *threads_fork(struct threads *threads, const struct task_record *fork)
{
	// A copy, as a damaged record may make a thread its own parent.
	struct thread parent = { 0 };
	const struct thread *known = threads_find(threads, fork->parent_tid);
	if (known && known->process->pid == fork->parent_pid)
		parent = *known;

	struct process *process;
	if (fork->pid != fork->tid || fork->pid == fork->parent_pid) {
		process = process_get(threads, fork->pid);
	} else {
		const struct process *source = threads_find_process(threads, fork->parent_pid);
		process = process_create(threads, fork->pid);
		process->parent_pid = fork->parent_pid;
		if (source && !fork->synthesized)
			process->space = address_space_hold(source->space);
	}
	struct thread *thread = thread_create(threads, process, fork->tid);
	inherit_name(thread, &parent);
	return thread;
}

static void bury(struct threads *threads, struct thread *thread)
{
	if (thread->death)
		return;
	thread->death = ++threads->deaths;
	leave_living(thread);
	if (!thread->process->living)
		buffer_deinit(&thread->process->arguments);
	int32_t *grave = &threads->dead[thread->death % REMEMBERED_DEAD];
	struct thread *oldest = threads_find(threads, *grave);
	if (oldest && oldest->death && oldest->death + REMEMBERED_DEAD == thread->death) {
		id_map_remove(&threads->by_tid, oldest->tid);
		thread_destroy(threads, oldest);
	}
	*grave = thread->tid;
}

// A thread that calls exec takes over the main thread's tid, after that thread's exit record. Its
// own tid vanishes without one.
static void become_only_thread(struct threads *threads, struct thread *thread)
{
	if (!thread->death)
		leave_living(thread);
	thread->death = 0;
	join_living(thread);
	while (thread->next)
		bury(threads, thread->next);
}

struct thread *threads_rename(struct threads *threads, const struct comm_record *comm)
{
	struct thread *thread = threads_get(threads, comm->pid, comm->tid);
	text_copy(thread->comm, sizeof thread->comm, comm->comm);
	thread->named = true;
	if (comm->is_exec) {
		become_only_thread(threads, thread);
		address_space_drop(TAKE(thread->process->space));
		thread->process->in_exec = true;
	}
	return thread;
}

struct thread *threads_exit(struct threads *threads, const struct task_record *exit)
{
	struct thread *thread = threads_get(threads, exit->pid, exit->tid);
	thread->exit_ns = exit->time_ns;
	bury(threads, thread);
	return thread;
}

void threads_unmap_exited(struct threads *threads, uint64_t time_ns)
{
	for (; threads->deaths_unmapped < threads->deaths; threads->deaths_unmapped++) {
		uint64_t death = threads->deaths_unmapped + 1;
		struct thread *thread =
			threads_find(threads, threads->dead[death % REMEMBERED_DEAD]);
		if (!thread || thread->death != death)
			continue;
		if (thread->exit_ns > time_ns)
			return;
		// A thread that is sampled at the very end of its exit has no tid any more.
		const struct thread *living = thread->process->living;
		if (!living || (living->tid == -1 && !living->next))
			address_space_drop(TAKE(thread->process->space));
	}
}
