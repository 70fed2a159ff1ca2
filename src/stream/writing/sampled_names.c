#include "stream/writing/sampled_names.h"

#include "model/mapped_binary.h"

enum { CACHE_SIZE = 1 << 14, MAX_RETRIES = 1 << 18 };

struct sampled_binary {
	struct binary *binary;
	struct id_map known; // The symbols already collected, by address.
	VECTOR(struct recorded_symbol) fresh; // Those not yet encoded.
	uint64_t unnamed_frames, unnamed_leaves; // Not yet in the health.
	// Offsets of generated code with no name yet. Each counts its frames, and above bit 32
	// leaves.
	struct id_map retries;
	bool queued;
};

// Remembers recent addresses, so that most frames cost one comparison.
struct cached_place {
	const struct binary *binary;
	uint64_t offset;
	struct sampled_binary *unnamed_in; // NULL if the place has a name.
};

struct sampled_names {
	struct health *health;
	struct id_map binaries; // Their sampled_binary, by binary_id.
	VECTOR(struct sampled_binary *) queue; // Those with something to report.
	struct sampled_binary nowhere; // For addresses where nothing was mapped.
	size_t retries;
	uint64_t time_ns; // Of the latest sample.
	struct cached_place cache[CACHE_SIZE];
};

struct sampled_names *sampled_names_create(struct health *health)
{
	struct sampled_names *names = NEW(struct sampled_names);
	names->health = health;
	return names;
}

static void sampled_binary_destroy(struct sampled_binary *sampled)
{
	id_map_deinit(&sampled->known);
	id_map_deinit(&sampled->retries);
	vector_deinit(&sampled->fresh);
	free(sampled);
}

void sampled_names_destroy(struct sampled_names *names)
{
	if (!names)
		return;
	id_map_for_each(entry, &names->binaries)
		sampled_binary_destroy(entry->pointer);
	id_map_deinit(&names->binaries);
	vector_deinit(&names->queue);
	free(names);
}

static void enqueue(struct sampled_names *names, struct sampled_binary *sampled)
{
	if (!sampled->queued)
		vector_push(&names->queue, sampled);
	sampled->queued = true;
}

// Returns whether the place has a real name.
static bool collect(struct sampled_names *names, struct sampled_binary *sampled, uint64_t offset)
{
	const struct symbol *symbol = binary_find_symbol(sampled->binary, offset);
	if (!symbol)
		return false;
	if (!id_map_put(&sampled->known, (uintptr_t)symbol)->number++) {
		struct recorded_symbol entry = { symbol->start, symbol->size, symbol->name,
						 symbol->invented };
		if (binary_desc(sampled->binary)->kind == BINARY_JIT) {
			entry.start = binary_elf_vaddr(sampled->binary, symbol->start);
			entry.time_ns = MAX(names->time_ns, 1);
		}
		vector_push(&sampled->fresh, entry);
		enqueue(names, sampled);
	}
	return !symbol->invented;
}

static void fill_place(struct sampled_names *names, struct cached_place *place,
		       struct binary *binary, uint64_t offset)
{
	struct id_entry *entry = id_map_put(&names->binaries, binary_id(binary));
	if (!entry->pointer)
		entry->pointer = NEW(struct sampled_binary);
	struct sampled_binary *sampled = entry->pointer;
	sampled->binary = binary;
	*place = (struct cached_place){ binary, offset,
					collect(names, sampled, offset) ? NULL : sampled };
}

// NULL if the frame has a name.
static inline struct sampled_binary *find_unnamed(struct sampled_names *names,
						  const struct frame *frame)
{
	if (!frame->binary)
		return &names->nowhere;
	uint64_t offset = frame_lookup_offset(frame);
	struct cached_place *place =
		&names->cache[hash_mix((uintptr_t)frame->binary, offset) % CACHE_SIZE];
	if (place->binary != frame->binary || place->offset != offset)
		fill_place(names, place, frame->binary, offset);
	return place->unnamed_in;
}

static void count_unnamed(struct sampled_names *names, struct sampled_binary *sampled,
			  const struct frame *frame, bool is_leaf)
{
	if (frame->binary && binary_desc(frame->binary)->kind == BINARY_JIT &&
	    names->retries < MAX_RETRIES) {
		struct id_entry *entry = id_map_put(&sampled->retries, frame_lookup_offset(frame));
		names->retries += !entry->number;
		entry->number += 1 + ((uint64_t)is_leaf << 32);
		return;
	}
	sampled->unnamed_frames++;
	sampled->unnamed_leaves += is_leaf;
	enqueue(names, sampled);
}

// Whether a language's frame stands in the place of a user frame. Ask in the order of the stack.
static bool is_hidden(const struct word_array *language_frames, size_t *next, size_t user_index)
{
	for (; *next < language_frames->count; ++*next) {
		struct language_frame frame =
			language_frame_unpack(word_at(language_frames, *next));
		if (frame.native_index > user_index)
			break;
		if (frame.native_index == user_index && frame.hides_native)
			return true;
	}
	return false;
}

static void add_frames(struct sampled_names *names, const struct frame *frames, size_t count,
		       const struct word_array *language_frames)
{
	size_t counted = 0, user_index = 0, next = 0;
	for (size_t i = 0; i < count; i++) {
		if (!frames[i].address)
			continue; // A wait whose stack could not be had.
		counted++;
		struct sampled_binary *sampled = find_unnamed(names, &frames[i]);
		if (sampled && !(frames[i].cpumode == PERF_RECORD_MISC_USER &&
				 is_hidden(language_frames, &next, user_index)))
			count_unnamed(names, sampled, &frames[i], i == 0);
		user_index += frames[i].cpumode == PERF_RECORD_MISC_USER;
	}
	names->health->frames += counted;
}

void sampled_names_add(struct sampled_names *names, const struct sample *sample)
{
	const struct word_array *language_frames = &sample->fields->stack.language_frames;
	names->time_ns = sample->fields->time_ns;
	if (sample->stack.depth)
		find_unnamed(names, &sample->leaf); // A precise leaf need not be the stack's.
	else
		add_frames(names, &sample->leaf, 1, language_frames);
	add_frames(names, sample->stack.frames, sample->stack.depth, language_frames);
	for (size_t i = 0; i < sample->waker_stack.depth; i++)
		find_unnamed(names, &sample->waker_stack.frames[i]);
	for (size_t i = 0; i < sample->fields->branches.count; i++) {
		struct branch branch = branch_at(&sample->fields->branches, i);
		struct frame from = sample_locate(sample, branch.from);
		struct frame to = sample_locate(sample, branch.to);
		find_unnamed(names, &from);
		find_unnamed(names, &to);
	}
}

static void retry(struct sampled_names *names, struct sampled_binary *sampled)
{
	id_map_for_each(entry, &sampled->retries) {
		if (collect(names, sampled, entry->key))
			continue;
		sampled->unnamed_frames += (uint32_t)entry->number;
		sampled->unnamed_leaves += entry->number >> 32;
		enqueue(names, sampled);
	}
	names->retries -= sampled->retries.count;
	id_map_deinit(&sampled->retries);
}

void sampled_names_encode(struct sampled_names *names, bool last, struct buffer *out)
{
	if (last)
		id_map_for_each(entry, &names->binaries)
			retry(names, entry->pointer);
	vector_for_each(each, &names->queue) {
		struct sampled_binary *sampled = *each;
		const struct binary_desc *desc =
			sampled->binary ? binary_desc(sampled->binary) : NULL;
		if (desc && sampled->fresh.count)
			symbols_record_encode(desc->path, &desc->build_id, sampled->fresh.items,
					      sampled->fresh.count, out);
		if (sampled->unnamed_frames)
			health_count_unnamed(names->health, desc ? desc->path : "[unknown]",
					     sampled->unnamed_frames, sampled->unnamed_leaves);
		sampled->fresh.count = sampled->unnamed_frames = sampled->unnamed_leaves = 0;
		sampled->queued = false;
	}
	names->queue.count = 0;
}

bool sampled_names_forget(struct sampled_names *names, struct binary *binary, struct buffer *out)
{
	struct sampled_binary *sampled = id_map_get(&names->binaries, binary_id(binary));
	if (!sampled)
		return false;
	retry(names, sampled);
	sampled_names_encode(names, false, out);
	// The next binary may get its address.
	for (struct cached_place *place = names->cache; place < names->cache + CACHE_SIZE; place++)
		if (place->binary == binary)
			place->binary = NULL;
	id_map_remove(&names->binaries, binary_id(binary));
	sampled_binary_destroy(sampled);
	return true;
}

void sampled_names_list_binaries(const struct sampled_names *names, struct recording *recording)
{
	id_map_for_each(entry, &names->binaries)
		recording_list_binary(recording, ((struct sampled_binary *)entry->pointer)->binary);
}
