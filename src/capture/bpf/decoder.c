#include "capture/bpf/decoder.h"

#include "capture/bpf/operand_decoder.h"
#include "kernel/system/wait_cause.h"

_Static_assert((int)COPY_PAGE == (int)STACK_PAGE, "the bitmap of holes is passed on as it is");
_Static_assert((int)ENTRY_SEGMENTS <= (int)MAX_STACK_SEGMENTS, "every segment is passed on");

enum { MAX_KEPT_WALKS = 1 << 16 }; // Those whose entry was lost would pile up.

// A copy of a waker's entry, or of a walk's. Holding the record instead would pin its whole chunk
// for as long as the woken thread has no CPU, and for good if that thread's entry is lost.
struct kept_entry {
	struct chunk chunk;
	struct kept_entry *next; // Is freed with it.
	struct entry entry; // The rest of it follows.
};

static void free_kept(struct kept_entry *kept)
{
	for (struct kept_entry *next; kept; kept = next) {
		next = kept->next;
		free(kept);
	}
}

static void recycle_kept(struct chunk *chunk)
{
	free_kept(CONTAINER_OF(chunk, struct kept_entry, chunk));
}

static void free_all_kept(struct id_map *map)
{
	id_map_for_each(slot, map)
		free_kept(slot->pointer);
	id_map_deinit(map);
}

static struct kept_entry *keep(struct id_map *map, int32_t tid, const struct entry *entry)
{
	struct id_entry *slot = id_map_put(map, (uint32_t)tid);
	free_kept(slot->pointer);
	struct kept_entry *kept = slot->pointer =
		memory_resize(NULL, 1, offsetof(struct kept_entry, entry) + entry->size);
	kept->chunk = (struct chunk){ .holders = 1, .recycle = recycle_kept };
	kept->next = NULL;
	memcpy((uint8_t *)kept + offsetof(struct kept_entry, entry), entry, entry->size);
	return kept;
}

// The walk of the language's frames that belongs to an entry, or NULL. The caller owns it.
static struct kept_entry *take_walk(struct decoder *decoder, int32_t tid, const struct entry *entry)
{
	struct kept_entry *walk = id_map_get(&decoder->walks, (uint32_t)tid);
	if (!walk || walk->entry.walk.key != entry->walk_key)
		return NULL;
	id_map_remove(&decoder->walks, (uint32_t)tid);
	return walk;
}

static const struct walker_report *report_of(const struct kept_entry *walk)
{
	return walk ? (const struct walker_report *)(&walk->entry + 1) : NULL;
}

static void release_in_use(struct decoder *decoder)
{
	if (decoder->in_use)
		chunk_drop(&TAKE(decoder->in_use)->chunk);
}

void decoder_deinit(struct decoder *decoder)
{
	free_all_kept(&decoder->wakers);
	free_all_kept(&decoder->walks);
	id_map_deinit(&decoder->clues);
	release_in_use(decoder);
}

static uint64_t *kernel_frames(struct entry *entry)
{
	return (uint64_t *)(entry + 1) + 1;
}

static uint8_t *first_segment(struct entry *entry)
{
	return (uint8_t *)(entry + 1) + sizeof(uint64_t) * entry->kernel_room;
}

static unsigned frame_clues(struct decoder *decoder, uint64_t address)
{
	const struct id_entry *known = id_map_find(&decoder->clues, address);
	if (known)
		return known->number;
	struct name_request request = { .address = address };
	decoder->name_kernel_code(decoder->context, &request);
	unsigned clues = wait_clues(request.name);
	id_map_put(&decoder->clues, address)->number = clues;
	return clues;
}

static unsigned stack_clues(struct decoder *decoder, struct entry *entry)
{
	unsigned clues = 0;
	for (size_t i = 0; i < entry->kernel_frames; i++)
		clues |= frame_clues(decoder, kernel_frames(entry)[i]);
	return clues;
}

static void decode_kernel_stack(struct decoder *decoder, struct entry *entry, struct raw_stack *out)
{
	uint64_t *frames = kernel_frames(entry);
	size_t count = entry->kernel_frames;
	// A precise event's chain comes with a mark of its own, and a hook's with the hook's
	// frames.
	while (count &&
	       (entry->kind == ENTRY_SAMPLE ? *frames == PERF_CONTEXT_KERNEL :
					      frame_clues(decoder, *frames) & CLUE_TRACING)) {
		frames++;
		count--;
	}
	if (count) {
		frames[-1] = PERF_CONTEXT_KERNEL;
		out->callchain = (struct word_array){ (const uint8_t *)(frames - 1), count + 1 };
	}
}

static void decode_user_stack(struct entry *entry, struct raw_stack *out)
{
	out->regs = (struct sample_regs){
		.abi = entry->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
		.mask = ENTRY_REGISTER_MASK,
		.values = { (const uint8_t *)entry->regs, ENTRY_REGISTERS },
	};
	if (entry->copy == COPY_DROPPED) {
		out->end = STACK_CUT_OVERLOAD;
		return;
	}
	out->end = entry->copy == COPY_CAPPED ? STACK_CUT_SIZE : STACK_CUT_BAD_RULE;
	out->go = entry->is_go ? &entry->go : NULL;
	out->code_key = entry->code_key;
	const uint8_t *next = first_segment(entry);
	if (entry->stack_words) {
		out->sparse = (struct sparse_stack){ (const void *)next, entry->stack_words };
		return;
	}
	for (size_t i = 0; i < ENTRY_SEGMENTS; i++) {
		const struct entry_segment *segment = &entry->segments[i];
		if (segment->size)
			out->segments[out->segment_count++] = (struct stack_segment){
				.address = segment->address,
				.bytes = next + segment_bitmap_size(segment),
				.size = segment->size,
				.holes = entry->segments_with_holes >> i & 1 ? next : NULL,
			};
		next += segment_room(segment);
	}
}

static void decode_stacks(struct decoder *decoder, struct entry *entry, struct raw_stack *out)
{
	if (decoder->kernel_stacks)
		decode_kernel_stack(decoder, entry, out);
	if (entry->copy != COPY_NONE)
		decode_user_stack(entry, out);
}

static void decode_header(const struct entry *entry, struct sample_fields *out)
{
	memory_clear(out, sizeof *out);
	out->pid = entry->pid;
	out->tid = entry->tid;
	out->cpu = entry->cpu;
	out->time_ns = entry->time_ns;
	out->cgroup = entry->cgroup;
}

static void decode_common(struct decoder *decoder, struct entry *entry, struct sample_fields *out)
{
	decode_header(entry, out);
	decode_stacks(decoder, entry, &out->stack);
	decoder->in_use = take_walk(decoder, entry->tid, entry);
	out->stack.walker_report = report_of(decoder->in_use);
	out->wait.waker_chunk = decoder->in_use ? &decoder->in_use->chunk : NULL;
}

static void decode_sample(struct decoder *decoder, struct entry *entry, struct sample_fields *out)
{
	decode_common(decoder, entry, out);
	out->cpumode = entry->in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	out->id = out->stream_id = entry->sample.id;
	out->ip = entry->sample.ip;
	out->exact_ip = entry->sample.exact_ip;
	out->addr = entry->sample.addr;
	out->period = entry->sample.period;
	out->wait.runqueue_ns = entry->sample.stolen_ns;
	decode_objects(entry, 0, out);
}

static void decode_call(struct decoder *decoder, struct entry *entry, struct sample_fields *out)
{
	decode_common(decoder, entry, out);
	out->cpumode = PERF_RECORD_MISC_USER;
	out->id = out->stream_id = entry->call.id;
	out->ip = entry->call.ip;
	out->period = 1;
	out->raw = (const uint8_t *)entry + entry->call.data_offset;
	out->raw_size = entry->call.data_size;
}

// The entry of what ended this wait, or NULL. It lasts until the next record.
static struct entry *take_waker(struct decoder *decoder, const struct entry *wait)
{
	struct kept_entry *waker = id_map_get(&decoder->wakers, (uint32_t)wait->tid);
	if (!waker || waker->entry.time_ns != wait->wait.woken_ns)
		return NULL;
	id_map_remove(&decoder->wakers, (uint32_t)wait->tid);
	*(decoder->in_use ? &decoder->in_use->next : &decoder->in_use) = waker;
	return &waker->entry;
}

static void decode_waker(struct decoder *decoder, struct entry *waker, unsigned clues,
			 struct wait_fields *out)
{
	out->waker_kind = waker_kind_from(clues);
	if (out->waker_kind != WAKER_THREAD)
		return;
	out->waker_pid = waker->pid;
	out->waker_tid = waker->tid;
	memcpy(out->waker_comm, waker->waker.comm, sizeof waker->waker.comm);
	if (!waker->waker.is_target) {
		out->waker_kind = WAKER_OUTSIDE;
		return;
	}
	decode_stacks(decoder, waker, &out->waker_stack);
	out->waker_stack.walker_report =
		report_of(CONTAINER_OF(waker, struct kept_entry, entry)->next);
	out->waker_chunk = &decoder->in_use->chunk;
}

static void decode_wait(struct decoder *decoder, struct entry *entry, struct sample_fields *out)
{
	const struct wait *wait = &entry->wait;
	struct wait_evidence evidence = {
		.syscall = entry->syscall,
		.arguments = { entry->first_argument, entry->regs[REGISTER_ARG1] },
		.clues = stack_clues(decoder, entry) | (wait->for_io ? CLUE_DISK : 0),
	};
	decode_common(decoder, entry, out);
	bool in_kernel = out->stack.callchain.count;
	out->cpumode = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	out->ip = in_kernel ? word_at(&out->stack.callchain, 1) : entry->regs[REGISTER_IP];
	out->period = wait->blocked_ns + wait->runqueue_ns;
	out->wait.runqueue_ns = wait->runqueue_ns;
	out->wait.summed = wait->summed;
	out->wait.unfinished = wait->unfinished;

	struct entry *waker = wait->blocked_ns ? take_waker(decoder, entry) : NULL;
	evidence.waker_clues = waker ? stack_clues(decoder, waker) : 0;
	out->wait.reason = wait->blocked_ns ? wait_reason_from(&evidence) : WAIT_CPU;
	if (waker)
		decode_waker(decoder, waker, evidence.waker_clues, &out->wait);
	decode_objects(entry, evidence.waker_clues, out);
}

static void decode_command_line(struct entry *entry, struct side_record *out)
{
	char *arguments = (char *)entry + SHORT_ENTRY_SIZE;
	if (entry->command_line_size)
		arguments[entry->command_line_size - 1] = '\0'; // A long one was cut.
	*out = (struct side_record){
		.type = RECORD_COMMAND_LINE,
		.id = { entry->pid, entry->tid, entry->cpu, entry->time_ns },
		.command_line = { entry->pid, arguments, entry->command_line_size },
	};
}

void decoder_decode(struct decoder *decoder, const struct record *record, struct traced *out)
{
	release_in_use(decoder);
	// The bytes are the recorder's until their chunk is dropped, and are finished in place.
	struct entry *entry = (struct entry *)record->body;
	switch (entry->kind) {
	case ENTRY_SAMPLE:
		out->kind = TRACED_SAMPLE;
		decode_sample(decoder, entry, &out->fields);
		break;
	case ENTRY_CALL:
		out->kind = TRACED_SAMPLE;
		decode_call(decoder, entry, &out->fields);
		break;
	case ENTRY_WAIT:
		out->kind = TRACED_WAIT;
		decode_wait(decoder, entry, &out->fields);
		break;
	case ENTRY_UNSAMPLED:
		out->kind = TRACED_UNSAMPLED;
		decode_header(entry, &out->fields);
		out->fields.period = entry->sample.period;
		break;
	case ENTRY_COMMAND_LINE:
		out->kind = TRACED_COMMAND_LINE;
		decode_command_line(entry, &out->side);
		break;
	case ENTRY_WALK:
		out->kind = TRACED_NOTHING;
		if (decoder->walks.count > MAX_KEPT_WALKS)
			free_all_kept(&decoder->walks);
		keep(&decoder->walks, entry->walk.tid, entry);
		break;
	default:
		out->kind = TRACED_NOTHING;
		keep(&decoder->wakers, entry->waker.sleeper_tid, entry)->next =
			take_walk(decoder, -entry->waker.sleeper_tid, entry);
	}
}
