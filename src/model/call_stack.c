#include "model/call_stack.h"

#include <sys/uio.h>

#include "runtime/runtime_set.h"

struct process_code {
	struct code_map map;
	const struct task_snapshot *snapshot;
	const struct walk_settings *settings;
};

static bool find_code(const struct code_map *map, uint64_t address, struct code_region *out)
{
	const struct process_code *code = CONTAINER_OF(map, const struct process_code, map);
	const struct mapping *mapping = address_space_find(code->snapshot->user_space, address);
	if (!mapping)
		return false;
	bool generated = binary_desc(mapping->binary)->kind == BINARY_JIT;
	const struct unwind_table *table = generated ? NULL : binary_unwind_table(mapping->binary);
	*out = (struct code_region){ .start = mapping->start,
				     .end = mapping->end,
				     .file_offset = mapping->offset,
				     .table = table,
				     .file_missing = !generated && !table };
	return true;
}

static bool read_code(const struct code_map *map, uint64_t address, void *out, size_t size)
{
	const struct process_code *code = CONTAINER_OF(map, const struct process_code, map);
	struct iovec here = { out, size }, there = { (void *)(uintptr_t)address, size };
	return process_vm_readv(code->snapshot->task.tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static enum step_result step_in_runtime(const struct code_map *map, struct frame_step *step)
{
	const struct walk_settings *settings =
		CONTAINER_OF(map, const struct process_code, map)->settings;
	return runtime_step(settings->runtime, settings->runtime_stack, step);
}

// Appends the language's frames after the addresses.
static void walk_in_runtime(struct unwinder *unwinder, struct process_code *code,
			    const struct raw_stack *raw, struct unwound_stack *walk,
			    u64_vector *words)
{
	const struct walk_settings *settings = code->settings;
	struct runtime_stack *stack = settings->runtime_stack;
	size_t most = settings->max_frames;
	vector_reserve(words, 2 * most);
	uint64_t *room = &words->items[walk->first];
	stack->native = (struct native_frames){ room, room + most, most };
	code->map.step = settings->runtime->runtime->step ? step_in_runtime : NULL;
	walk->end = stack->native_end =
		unwinder_walk(unwinder, settings->arch, &code->map, raw, &stack->native);
	runtime_finish_stack(settings->runtime, stack);
	words->count += walk->count = stack->native.count;
	walk->language_count = stack->frames->count;
	vector_for_each(word, stack->frames)
		vector_push(words, *word);
}

static bool has_user_part(const struct word_array *chain)
{
	for (size_t i = 0; i + 1 < chain->count; i++)
		if (word_at(chain, i) == PERF_CONTEXT_USER)
			return true;
	return false;
}

bool call_stack_needs_walk(const struct raw_stack *raw)
{
	if (raw->regs.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return false;
	if (raw->sparse.count || (raw->segment_count && raw->segments[0].size))
		return true;
	// Where the copy failed or was given up, the registers still give the leaf. simpleperf
	// empties the copy once it has made a call chain of it.
	return (raw->segment_count || raw->end != STACK_WHOLE) && !has_user_part(&raw->callchain);
}

struct unwound_stack call_stack_walk(struct unwinder *unwinder,
				     const struct walk_settings *settings,
				     const struct raw_stack *raw,
				     const struct task_snapshot *snapshot, u64_vector *addresses)
{
	struct process_code code = {
		.map = { .version =
				 snapshot->user_space ? snapshot->user_space->version : UINT64_MAX,
			 .find = find_code,
			 .read = settings->live ? read_code : NULL,
			 .shared_rules = settings->shared_rules },
		.snapshot = snapshot,
		.settings = settings,
	};
	struct unwound_stack walk = { .done = true, .first = addresses->count };
	if (settings->runtime) {
		walk_in_runtime(unwinder, &code, raw, &walk, addresses);
		return walk;
	}
	vector_reserve(addresses, settings->max_frames);
	struct native_frames out = { &addresses->items[walk.first], NULL, settings->max_frames };
	walk.end = unwinder_walk(unwinder, settings->arch, &code.map, raw, &out);
	walk.count = out.count;
	// Within exec, the old program is gone and the new one has not begun: there is no user
	// stack.
	if (snapshot->in_exec && walk.count <= 1 &&
	    (!walk.count || !address_space_find(snapshot->user_space, out.addresses[0])))
		return (struct unwound_stack){ .done = true, .first = walk.first };
	addresses->count += walk.count;
	return walk;
}

struct placer {
	const struct task_snapshot *snapshot;
	struct mapping_cache *cache;
	struct frame *next; // There is room for all.
	uint8_t cpumode;
	const struct address_space *space;
	const struct mapping *mapping; // The last one used: callers are mostly in the same.
};

static void enter(struct placer *placer, uint8_t cpumode)
{
	bool in_kernel =
		cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
	placer->cpumode = cpumode;
	placer->space = in_kernel			 ? placer->snapshot->kernel_space :
			cpumode == PERF_RECORD_MISC_USER ? placer->snapshot->user_space :
							   NULL;
	placer->mapping = NULL;
}

static inline void place(struct placer *placer, uint64_t address, bool is_return)
{
	const struct mapping *mapping = placer->mapping;
	// A kernel's image may span its modules, so it cannot stand in for a search.
	if (!mapping || mapping == &placer->space->image ||
	    !mapping_holds(mapping, address - is_return))
		mapping = placer->mapping =
			mapping_cache_find(placer->cache, placer->space, address - is_return);
	*placer->next++ =
		mapping ? (struct frame){ .address = address,
					  .offset = mapping_offset(mapping, address),
					  .binary = mapping->binary,
					  .cpumode = placer->cpumode,
					  .is_return = is_return } :
			  address_space_place(placer->space, address, placer->cpumode, is_return);
}

static uint8_t context_cpumode(uint64_t context)
{
	switch (context) {
	case PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case PERF_CONTEXT_USER:
		return PERF_RECORD_MISC_USER;
	case PERF_CONTEXT_HV:
		return PERF_RECORD_MISC_HYPERVISOR;
	case PERF_CONTEXT_GUEST_KERNEL:
		return PERF_RECORD_MISC_GUEST_KERNEL;
	case PERF_CONTEXT_GUEST:
	case PERF_CONTEXT_GUEST_USER:
		return PERF_RECORD_MISC_GUEST_USER;
	default:
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	}
}

// Returns whether it stopped where the user part begins.
static bool place_chain(struct placer *placer, const struct word_array *chain, bool stop_at_user)
{
	bool is_return = false; // The first address of each context is where the thread stood.
	for (size_t i = 0; i < chain->count; i++) {
		uint64_t word = word_at(chain, i);
		if (word < PERF_CONTEXT_MAX) {
			place(placer, word, is_return && word);
			is_return = true;
			continue;
		}
		uint8_t cpumode = context_cpumode(word);
		if (cpumode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
			break; // Such as a deferred part that never came.
		if (cpumode == PERF_RECORD_MISC_USER && stop_at_user)
			return true;
		enter(placer, cpumode);
		is_return = false;
	}
	return false;
}

// The newest call's target stands for the leaf, and the calls' sources for the callers.
static void place_lbr_calls(struct placer *placer, const struct branch_stack *calls)
{
	place(placer, branch_at(calls, 0).to, false);
	for (size_t i = 0; i < calls->count; i++)
		place(placer, branch_at(calls, i).from, false);
}

// Generated code may be replaced at the same address, so its place depends on the time.
static void date_frames(struct frame *frames, size_t count, const struct task_snapshot *snapshot,
			uint64_t time_ns)
{
	if (!snapshot->user_space || !snapshot->user_space->has_generated_code)
		return;
	for (struct frame *frame = frames; count--; frame++)
		if (frame->binary)
			frame->offset = binary_offset_at(frame->binary, frame_lookup_offset(frame),
							 time_ns) +
					frame->is_return;
}

struct frame call_stack_place_leaf(const struct sample_fields *fields,
				   const struct task_snapshot *snapshot,
				   struct mapping_cache *cache)
{
	struct frame leaf;
	struct placer placer = { snapshot, cache, &leaf };
	enter(&placer, fields->cpumode);
	place(&placer, fields->ip, false);
	date_frames(&leaf, 1, snapshot, fields->time_ns);
	return leaf;
}

struct stack call_stack_place(const struct stack_sources *sources, frame_vector *frames)
{
	const struct unwound_stack *walk = &sources->walk;
	bool has_calls = sources->lbr_calls && sources->lbr_calls->count;
	frames->count = 0;
	vector_reserve(frames, 1 + sources->raw->callchain.count + walk->count +
				       (has_calls ? sources->lbr_calls->count : 0));
	struct placer placer = { sources->snapshot, sources->cache, frames->items };
	enter(&placer, PERF_RECORD_MISC_USER);
	bool at_user = place_chain(&placer, &sources->raw->callchain, walk->done || has_calls);
	enter(&placer, PERF_RECORD_MISC_USER);
	for (size_t i = 0; i < walk->count; i++)
		place(&placer, sources->addresses[walk->first + i], false);
	if (has_calls && at_user && !walk->done)
		place_lbr_calls(&placer, sources->lbr_calls);
	frames->count = placer.next - frames->items;
	date_frames(frames->items, frames->count, sources->snapshot, sources->time_ns);
	return (struct stack){ frames->items, frames->count,
			       walk->done ? walk->end : sources->raw->end };
}
