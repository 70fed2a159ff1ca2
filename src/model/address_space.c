#include "model/address_space.h"

struct address_space *address_space_hold(struct address_space *space)
{
	if (space)
		space->holders++;
	return space;
}

void address_space_drop(struct address_space *space)
{
	if (!space || --space->holders)
		return;
	vector_deinit(&space->mappings);
	free(space);
}

struct address_space *address_space_edit(struct address_space **space, uint64_t version)
{
	struct address_space *shared = *space;
	if (!shared || shared->holders > 1) {
		struct address_space *own = NEW(struct address_space);
		own->holders = 1;
		if (shared) {
			own->image = shared->image;
			own->program = shared->program;
			own->has_generated_code = shared->has_generated_code;
			vector_reserve(&own->mappings, shared->mappings.count + 2);
			vector_for_each(mapping, &shared->mappings)
				vector_push(&own->mappings, *mapping);
			shared->holders--;
		}
		*space = own;
	}
	(*space)->version = version;
	return *space;
}

// The position of the first mapping that ends after the address.
static size_t first_after(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (space->mappings.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// Appends a mapping to `pieces`. A JIT maps its code in many small steps, which join into one here.
static size_t add_piece(struct mapping *pieces, size_t count, struct mapping piece)
{
	if (!piece.binary || piece.start >= piece.end)
		return count;
	struct mapping *last = &pieces[count ? count - 1 : 0];
	if (count && last->binary == piece.binary && last->end == piece.start &&
	    mapping_offset(last, piece.start) == piece.offset) {
		last->end = piece.end;
		return count;
	}
	pieces[count] = piece;
	return count + 1;
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return;
	vector_reserve(&space->mappings, 2);
	struct mapping *items = space->mappings.items;
	// [first, end) are those that the new mapping overlaps or touches.
	size_t first = mapping->start ? first_after(space, mapping->start - 1) : 0, end = first;
	while (end < space->mappings.count && items[end].start <= mapping->end)
		end++;

	struct mapping before = { 0 }, after = { 0 }, pieces[3];
	if (first < end) {
		before = items[first];
		before.end = mapping->start;
		after = items[end - 1];
		after.offset = mapping_offset(&after, mapping->end);
		after.start = mapping->end;
	}
	size_t count = add_piece(pieces, 0, before);
	count = add_piece(pieces, count, *mapping);
	count = add_piece(pieces, count, after);

	memmove(&items[first + count], &items[end], (space->mappings.count - end) * sizeof *items);
	memcpy(&items[first], pieces, count * sizeof *items);
	space->mappings.count += count - (end - first);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
	if (!space)
		return NULL;
	size_t at = first_after(space, address);
	if (at < space->mappings.count && space->mappings.items[at].start <= address)
		return &space->mappings.items[at];
	return mapping_holds(&space->image, address) ? &space->image : NULL;
}

bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end)
{
	if (!space)
		return false;
	size_t at = first_after(space, start);
	return at < space->mappings.count && space->mappings.items[at].start < end;
}

struct frame address_space_place(const struct address_space *space, uint64_t address,
				 uint8_t cpumode, bool is_return)
{
	struct frame frame = {
		.address = address, .offset = address, .cpumode = cpumode, .is_return = is_return
	};
	const struct mapping *mapping = address_space_find(space, address - is_return);
	if (mapping) {
		frame.binary = mapping->binary;
		frame.offset = mapping_offset(mapping, address);
	} else if (space && space->image.binary &&
		   binary_find_symbol(space->image.binary, address - is_return)) {
		frame.binary = space->image.binary; // Kernel code that no record announced.
	}
	return frame;
}

struct frame sample_locate(const struct sample *sample, uint64_t address)
{
	uint8_t cpumode = sample->leaf.cpumode;
	bool in_guest =
		cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
	if (address_space_find(sample->user_space, address) ||
	    !(address >> 63 || address_space_find(sample->kernel_space, address)))
		return address_space_place(
			sample->user_space, address,
			in_guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER, false);
	return address_space_place(
		sample->kernel_space, address,
		in_guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL, false);
}
