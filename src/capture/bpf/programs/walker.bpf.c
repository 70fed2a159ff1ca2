// The programs of one runtime's walker, whose file is named by WALKER. They share their maps with
// tracer.bpf.c, and write an ENTRY_WALK for an entry that it writes.
#include "extent.h"
#include "meter.h"
#include "walker_calls.h"

#include WALKER

char licence_name[] SEC("license") = "Dual MIT/GPL";

enum { SIGHTING_SLOTS = 1 << 16, SIGHTING_COUNT_MASK = 0xffff };

struct frame_room {
	struct raw_frame frames[MAX_RAW_FRAMES];
};

struct state_room {
	struct walker_state state;
	uint8_t snapshots[SNAPSHOTS_SIZE + sizeof(struct snapshot) + MAX_SNAPSHOT];
};

// There is room for each kind of entry, as their programs may interrupt each other. The sweep has
// that of ENTRY_PADDING.
struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, ENTRY_WAKER + 1);
	__type(key, uint32_t);
	__type(value, struct frame_room);
} frame_rooms SEC(".maps");

struct {
	__uint(type, MAP_PERCPU_ARRAY);
	__uint(max_entries, ENTRY_WAKER + 1);
	__type(key, uint32_t);
	__type(value, struct state_room);
} state_rooms SEC(".maps");

// How often each function has been seen, below its hash. A collision only costs a snapshot.
struct {
	__uint(type, MAP_ARRAY);
	__uint(max_entries, SIGHTING_SLOTS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} sightings SEC(".maps");

struct walker_host {
	struct subject subject;
	struct frame_room *frames;
	struct state_room *room;
};

WALKER_INLINE bool walker_read(const struct walker *walker, uint64_t address, void *out,
			       uint32_t size)
{
	return read_user(walker->host->subject, out, size, address) == 0;
}

WALKER_INLINE bool walker_push(const struct walker *walker, struct raw_frame frame)
{
	struct walker_report *report = &walker->state->report;
	uint64_t count = report->frame_count;
	barrier_var(count);
	if (count >= MAX_RAW_FRAMES) {
		report->end = WALKER_TOO_DEEP;
		return false;
	}
	walker->host->frames->frames[count] = frame;
	report->frame_count = count + 1;
	return true;
}

WALKER_INLINE bool walker_is_new(const struct walker *walker, const struct raw_frame *frame)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash =
		((frame->function + walker->host->subject.task->tgid) * odd ^ frame->identity) *
		odd;
	uint32_t index = (hash >> 32) % SIGHTING_SLOTS;
	uint64_t *slot = bpf_map_lookup_elem(&sightings, &index);
	// Without room, the function is still new the next time.
	if (!slot || walker->state->report.snapshots_size >= SNAPSHOTS_SIZE)
		return false;
	uint64_t tag = hash & ~(uint64_t)SIGHTING_COUNT_MASK, seen = *slot - tag;
	if (seen == SIGHTING_COUNT_MASK)
		return false;
	seen = seen < SIGHTING_COUNT_MASK ? seen + 1 : 1;
	*slot = tag + seen;
	return !(seen & (seen - 1));
}

WALKER_INLINE void walker_snapshot(const struct walker *walker, uint64_t address, uint64_t size)
{
	struct walker_report *report = &walker->state->report;
	uint64_t used = report->snapshots_size;
	barrier_var(used);
	barrier_var(size);
	if (used >= SNAPSHOTS_SIZE || size > MAX_SNAPSHOT)
		return;
	struct snapshot *snapshot = (void *)(walker->host->room->snapshots + (used & ~7));
	*snapshot = (struct snapshot){ address, size };
	if (walker_read(walker, address, snapshot + 1, size))
		report->snapshots_size = used + sizeof *snapshot + (size + 7) / 8 * 8;
}

struct walk_context {
	struct task_struct *task;
	const struct walked_process *process;
	struct frame_room *frames;
	struct state_room *room;
};

enum walk_phase { PHASE_BEGIN, PHASE_STEP };

INLINE bool run_phase(const struct walk_context *walk, bool is_current, enum walk_phase phase)
{
	struct walker_host host = { { walk->task, is_current }, walk->frames, walk->room };
	const struct walker walker = { walk->process->config.bytes, &walk->room->state, &host };
	return phase == PHASE_BEGIN ? walker_begin(&walker) : walker_step(&walker);
}

static long step_in_own(uint32_t step, const struct walk_context *walk)
{
	return !run_phase(walk, true, PHASE_STEP);
}

static long step_in_other(uint32_t step, const struct walk_context *walk)
{
	return !run_phase(walk, false, PHASE_STEP);
}

INLINE int32_t innermost_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	return pid_at_level(pid, BPF_CORE_READ(pid, level)).number;
}

INLINE void reset_state(struct walker_state *state, struct task_struct *task)
{
	state->report = (struct walker_report){ 0 };
	__builtin_memset(state->cursor, 0, sizeof state->cursor);
	read_registers(state->registers, task);
	state->pc = state->registers[REGISTER_IP];
	state->sp = state->registers[REGISTER_SP];
	state->fp = state->registers[REGISTER_FP];
	state->tls = tls_pointer(task);
	state->argument = state->registers[REGISTER_ARG0];
	state->pid = innermost_id(task->group_leader);
	state->tid = innermost_id(task);
}

// Sets the slot, whose entry is left to commit; NULL if there is no room.
INLINE struct entry *write_report(const struct walk_context *walk, bool in_shared_ring,
				  struct slot *slot)
{
	const struct walker_report *report = &walk->room->state.report;
	uint64_t frames = report->frame_count * sizeof(struct raw_frame);
	uint64_t snapshots = report->snapshots_size;
	uint64_t size = entry_room(sizeof(struct entry) + sizeof *report + frames + snapshots);
	if (in_shared_ring ? !ring_reserve(settings.shared_ring, size, slot) :
			     !ring_reserve_on_cpu(size, slot))
		return NULL;
	struct entry *entry = entry_at(slot->offset);
	if (!entry)
		return NULL;
	entry->size = size;
	entry->kind = ENTRY_WALK;
	entry->copy = COPY_NONE;
	*(struct walker_report *)(entry + 1) = *report;
	uint64_t offset = slot->offset + sizeof *entry + sizeof *report;
	void *frames_out = arena_at(offset), *snapshots_out = arena_at(offset + frames);
	barrier_var(frames);
	if (frames_out && frames <= sizeof *walk->frames)
		bpf_probe_read_kernel(frames_out, frames, walk->frames);
	barrier_var(snapshots);
	if (snapshots_out && snapshots <= sizeof walk->room->snapshots)
		bpf_probe_read_kernel(snapshots_out, snapshots, walk->room->snapshots);
	return entry;
}

INLINE struct entry *walk_task(struct subject subject, const struct walked_process *process,
			       uint32_t kind, struct slot *slot)
{
	struct walk_context walk = { subject.task, process,
				     bpf_map_lookup_elem(&frame_rooms, &kind),
				     bpf_map_lookup_elem(&state_rooms, &kind) };
	if (!walk.process || !walk.frames || !walk.room || walk.process->walker != WALKER_INDEX)
		return NULL;
	reset_state(&walk.room->state, subject.task);
	if (run_phase(&walk, subject.is_current, PHASE_BEGIN) &&
	    bpf_loop(MAX_WALKER_STEPS, subject.is_current ? step_in_own : step_in_other, &walk,
		     0) == MAX_WALKER_STEPS)
		walk.room->state.report.end = WALKER_TOO_DEEP;
	return write_report(&walk, !subject.is_current, slot);
}

INLINE int walk_on_request(void *context, enum entry_kind kind)
{
	struct slot slot = { 0 };
	struct ring *cpu = this_cpu();
	uint64_t began_ns = bpf_ktime_get_ns();
	struct subject self = subject_self();
	struct entry *entry =
		cpu ? walk_task(self, walked_process_of(self.task), kind, &slot) : NULL;
	if (!entry)
		return 0;
	entry->walk = cpu->walk_requests[kind];
	entry->time_ns = entry->walk.key - 1; // So it is decoded before the entry that it serves.
	ring_commit_and_wake(context, entry, &slot);
	entry_end(cpu, began_ns);
	return 0;
}

SEC("perf_event")
int walk_sample(struct sample_context *context)
{
	return walk_on_request(context, ENTRY_SAMPLE);
}

SEC("tp_btf/sched_waking")
int walk_waker(uint64_t *arguments)
{
	return walk_on_request(arguments, ENTRY_WAKER);
}

SEC("tp_btf/sched_exit_tp")
int walk_wait(uint64_t *arguments)
{
	return walk_on_request(arguments, ENTRY_WAIT);
}

SEC("raw_tp")
int walk_call(uint64_t *arguments)
{
	return walk_on_request(arguments, ENTRY_CALL);
}

SEC("kprobe")
int walk_wait_probe(void *context)
{
	return walk_on_request(context, ENTRY_WAIT);
}

// A program that may sleep cannot make a tail call, so this runs just before the tracer's sweep. A
// thread that runs in between gets another `since_ns`, and its walk is not used.
SEC("iter.s/task")
int walk_blocked(struct task_iteration *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	const struct thread *thread = thread_find(task);
	uint64_t since_ns = thread ? READ_ONCE(thread->since_ns) : 0;
	const struct walked_process *process =
		since_ns ? bpf_task_storage_get(&walked_processes, task, NULL, 0) : NULL;
	if (!process || process->walker != WALKER_INDEX || task->exit_state)
		return 0;
	struct slot slot = { 0 };
	struct entry *entry =
		walk_task((struct subject){ task, false }, process, ENTRY_PADDING, &slot);
	if (!entry)
		return 1;
	entry->walk = (struct walk_request){ since_ns, thread->tid };
	entry->time_ns = bpf_ktime_get_ns();
	ring_commit(entry, &slot);
	return 0;
}
