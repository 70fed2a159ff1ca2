#include "stream/writing/heap_ledger.h"

#include "base/text.h"
#include "format/heap.h"
#include "model/call_stack.h"

// Between the report and the program there are the library's own functions, and perhaps one that
// is interposed and calls another, as new does malloc.
enum { MAX_LIBRARY_DEPTH = 8 };

// Shared by all blocks that have it.
struct kept_stack {
	uint64_t hash;
	size_t users;
	struct address_space *space; // Held, which keeps the frames' binaries open.
	enum stack_end end;
	enum language_end language_end;
	u64_vector language_frames;
	size_t depth;
	struct frame frames[];
};

struct held_block {
	struct kept_stack *stack;
	uint64_t bytes, size, cgroup;
	int32_t pid, cpu;
};

struct heap_ledger {
	const struct event_desc *live_event;
	struct machine *machine;
	struct id_map blocks; // By number.
	struct id_map stacks; // By hash.
	uint64_t time_ns;
	u64_vector language_frames;
	frame_vector frames;
};

struct heap_ledger *heap_ledger_create(const struct recording *recording, struct machine *machine)
{
	const struct event_desc *live_event = heap_find_event(recording, HEAP_LIVE);
	return live_event ? memory_copy(&(struct heap_ledger){ live_event, machine },
					sizeof(struct heap_ledger)) :
			    NULL;
}

static void block_destroy(struct heap_ledger *ledger, struct held_block *block)
{
	struct kept_stack *stack = block->stack;
	if (!--stack->users) {
		id_map_remove(&ledger->stacks, stack->hash);
		address_space_drop(stack->space);
		vector_deinit(&stack->language_frames);
		free(stack);
	}
	free(block);
}

void heap_ledger_destroy(struct heap_ledger *ledger)
{
	if (!ledger)
		return;
	id_map_for_each(entry, &ledger->blocks)
		block_destroy(ledger, entry->pointer);
	id_map_deinit(&ledger->blocks);
	id_map_deinit(&ledger->stacks);
	vector_deinit(&ledger->language_frames);
	vector_deinit(&ledger->frames);
	free(ledger);
}

static size_t count_library_frames(const struct stack *stack)
{
	size_t count = 0;
	for (size_t i = 0; i + 1 < stack->depth && i < MAX_LIBRARY_DEPTH; i++) {
		const struct binary *binary = stack->frames[i].binary;
		if (binary && text_equal(binary_name(binary), HEAP_LIBRARY_NAME))
			count = i + 1;
	}
	return count;
}

static struct word_array words_of(const u64_vector *words)
{
	return (struct word_array){ (const uint8_t *)words->items, words->count };
}

// Leaves the language's frames, as they then count, in the ledger.
static struct stack drop_library_frames(struct heap_ledger *ledger, const struct sample *sample)
{
	size_t count = count_library_frames(&sample->stack);
	const struct word_array *words = &sample->fields->stack.language_frames;
	ledger->language_frames.count = 0;
	for (size_t i = 0; i < words->count; i++) {
		struct language_frame frame = language_frame_unpack(word_at(words, i));
		frame.hides_native &= frame.native_index >= count;
		frame.native_index -= MIN(frame.native_index, count);
		vector_push(&ledger->language_frames, language_frame_pack(frame));
	}
	return (struct stack){ sample->stack.frames + count, sample->stack.depth - count,
			       sample->stack.end };
}

static struct kept_stack *keep_stack(struct heap_ledger *ledger, const struct sample *sample)
{
	const struct stack *stack = &sample->stack;
	const u64_vector *words = &ledger->language_frames;
	uint64_t hash = hash_bytes(words->items, words->count * sizeof *words->items);
	hash = hash_mix(hash, (uintptr_t)sample->user_space ^ stack->end);
	for (size_t i = 0; i < stack->depth; i++)
		hash = hash_mix(hash_mix(hash, stack->frames[i].address), stack->frames[i].offset);
	struct id_entry *entry = id_map_put(&ledger->stacks, hash);
	struct kept_stack *kept = entry->pointer;
	if (!kept) {
		size_t size = stack->depth * sizeof *stack->frames;
		kept = entry->pointer = memory_alloc(1, sizeof *kept + size);
		*kept = (struct kept_stack){
			.hash = hash,
			.space = address_space_hold((struct address_space *)sample->user_space),
			.end = stack->end,
			.language_end = sample->fields->stack.language_end,
			.depth = stack->depth,
		};
		memcpy(kept->frames, stack->frames, size);
		vector_for_each(word, words)
			vector_push(&kept->language_frames, *word);
	}
	kept->users++;
	return kept;
}

struct error *heap_ledger_put_block(struct heap_ledger *ledger, const struct sample *sample,
				    struct part *part)
{
	struct sample_fields fields = *sample->fields;
	struct sample trimmed = *sample;
	trimmed.fields = &fields;
	trimmed.stack = drop_library_frames(ledger, sample);
	if (!trimmed.stack.depth)
		trimmed.stack = (struct stack){ &sample->leaf, 1, sample->stack.end };
	trimmed.leaf = trimmed.stack.frames[0];
	fields.ip = trimmed.leaf.address;
	fields.stack.language_frames = words_of(&ledger->language_frames);

	struct held_block block = { keep_stack(ledger, &trimmed),
				    fields.period,
				    fields.weight,
				    fields.cgroup,
				    fields.pid,
				    fields.cpu };
	id_map_put(&ledger->blocks, fields.addr)->pointer = memory_copy(&block, sizeof block);
	heap_ledger_advance(ledger, fields.time_ns);
	return part_put_sample(part, &trimmed);
}

// A reader will look the address up as of now. If other code has come to lie there, as after
// dlclose, the frame is left without an address rather than be given that code's name.
static struct frame as_of_now(const struct frame *frame, const struct address_space *space,
			      uint64_t time_ns)
{
	struct frame now =
		address_space_place(space, frame->address, frame->cpumode, frame->is_return);
	bool is_same = now.binary == frame->binary &&
		       (!now.binary || binary_offset_at(now.binary, frame_lookup_offset(&now),
							time_ns) == frame_lookup_offset(frame));
	return is_same ? *frame : (struct frame){ .cpumode = frame->cpumode };
}

// The thread that asked for the block may be long gone, so the sample is the main thread's.
static struct error *put_held(struct heap_ledger *ledger, uint64_t number,
			      const struct held_block *block, struct part *part)
{
	const struct kept_stack *stack = block->stack;
	SCOPED(task_snapshot_deinit) struct task_snapshot now = { 0 };
	machine_locate(ledger->machine, block->pid, block->pid, PERF_RECORD_MISC_USER, &now);
	ledger->frames.count = 0;
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->depth;
	     frame++)
		vector_push(&ledger->frames,
			    now.user_space ? as_of_now(frame, now.user_space, ledger->time_ns) :
					     *frame);
	const struct frame *leaf = ledger->frames.items;
	struct sample_fields fields = {
		.cpumode = PERF_RECORD_MISC_USER,
		.pid = block->pid,
		.tid = block->pid,
		.cpu = block->cpu,
		.ip = leaf->address,
		.time_ns = ledger->time_ns,
		.addr = number,
		.id = ledger->live_event->ids.items[0],
		.period = block->bytes,
		.weight = MIN(block->size, block->bytes),
		.cgroup = block->cgroup,
		.stack = { .language_end = stack->language_end,
			   .language_frames = words_of(&stack->language_frames) },
	};
	return part_put_sample(part,
			       &(struct sample){
				       .event = ledger->live_event,
				       .period = block->bytes,
				       .record = &(struct record){ .event = ledger->live_event },
				       .fields = &fields,
				       .task = now.task,
				       .leaf = *leaf,
				       .stack = { leaf, stack->depth, stack->end },
			       });
}

struct error *heap_ledger_follow(struct heap_ledger *ledger, const struct record *record,
				 struct part *part)
{
	struct heap_release release;
	if (!ledger || record->type != RECORD_HEAP_RELEASE ||
	    !heap_release_decode(record, &release))
		return NULL;
	struct held_block *block = id_map_get(&ledger->blocks, release.block);
	if (!block)
		return NULL;
	heap_ledger_advance(ledger, release.time_ns);
	struct held_block released = *block;
	released.bytes = MIN(release.bytes, block->bytes);
	struct error *err =
		release.at_exit ? put_held(ledger, release.block, &released, part) : NULL;
	if (!(block->bytes -= released.bytes)) {
		block_destroy(ledger, block);
		id_map_remove(&ledger->blocks, release.block);
	}
	return err;
}

struct error *heap_ledger_put_live(struct heap_ledger *ledger, struct part *part)
{
	if (!ledger)
		return NULL;
	id_map_for_each(entry, &ledger->blocks) {
		struct error *err = put_held(ledger, entry->key, entry->pointer, part);
		if (err)
			return err;
	}
	return NULL;
}

void heap_ledger_advance(struct heap_ledger *ledger, uint64_t time_ns)
{
	if (ledger)
		ledger->time_ns = MAX(ledger->time_ns, time_ns);
}
