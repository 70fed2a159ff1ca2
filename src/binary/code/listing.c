#include "binary/code/listing.h"

#include <inttypes.h>

#include "base/units.h"
#include "binary/code/disassembler.h"

static const char *keep_text(struct listing *listing, const char *text)
{
	return arena_string(&listing->arena, text, strlen(text));
}

static void add_instruction(struct listing *listing, const struct instruction *decoded,
			    size_t position, uint64_t address)
{
	struct listed_instruction *added = vector_add(&listing->instructions);
	*added = (struct listed_instruction){
		.offset = listing->symbol->start + position,
		.address = address,
		.bytes = listing->code.bytes + position,
		.size = decoded->size,
		.flow = decoded->flow,
		.mnemonic = keep_text(listing, decoded->mnemonic),
		.operands = keep_text(listing, decoded->operands),
		.target = decoded->target,
		.target_index = NO_INSTRUCTION,
		.data_address = decoded->data_address,
	};
	if (added->data_address)
		added->data_name = binary_slot_name(listing->binary, added->data_address);
	added->place_count =
		(uint32_t)binary_find_places(listing->binary, added->offset, true, &added->places);
}

// x86 code may jump past an instruction's LOCK prefix, so a sample there is no sign of lost step.
static size_t room_before(const uint8_t *bytes, size_t distance, size_t left)
{
	return distance == 1 && *bytes == 0xf0 ? left : MIN(distance, left);
}

static void decode_all(struct listing *listing, struct disassembler *disassembler,
		       const u64_vector *starts)
{
	uint64_t first = listing->symbol->start;
	uint64_t address = binary_elf_vaddr(listing->binary, first);
	size_t next_start = 0;
	for (size_t position = 0; position < listing->code.size;) {
		const uint8_t *bytes = listing->code.bytes + position;
		size_t room = listing->code.size - position;
		while (next_start < starts->count && starts->items[next_start] <= first + position)
			next_start++;
		if (next_start < starts->count)
			room = room_before(bytes, starts->items[next_start] - first - position,
					   room);
		struct instruction decoded;
		disassembler_decode(disassembler, bytes, room, address + position, &decoded);
		add_instruction(listing, &decoded, position, address + position);
		position += decoded.size;
	}
}

static void name_target(struct listing *listing, struct listed_instruction *from)
{
	// Offsets and addresses differ by the same amount throughout a segment.
	uint64_t offset = from->offset + (from->target - from->address);
	from->target_index = listing_find(listing, offset);
	if (from->target_index != NO_INSTRUCTION) {
		from->target_symbol = listing->symbol;
		listing->instructions.items[from->target_index].jumps_here +=
			from->flow == FLOW_JUMP;
	} else if (binary_elf_vaddr(listing->binary, offset) == from->target) {
		from->target_symbol = binary_find_symbol(listing->binary, offset);
	}
	if (!from->target_symbol)
		return;
	from->target_name = binary_symbol_name(listing->binary, from->target_symbol);
	if (offset == from->target_symbol->start)
		return;
	SCOPED(memory_release)
	char *name = string_printf("%s+%#" PRIx64, from->target_name,
				   offset - from->target_symbol->start);
	from->target_name = keep_text(listing, name);
}

static struct error *read_code(struct listing *listing)
{
	const struct symbol *symbol = listing->symbol;
	if (symbol->size > LISTING_MAX_BYTES)
		return error_create(0, "a function of %s is over the limit of %s",
				    format_size(symbol->size).text,
				    format_size(LISTING_MAX_BYTES).text);
	struct error *err =
		binary_read_code(listing->binary, symbol->start, symbol->size, &listing->code);
	return err || listing->code.size ? err : error_create(0, "its symbol has no size");
}

static void add_line(struct listing *listing, uint64_t offset)
{
	if (listing->instructions.count && vector_last(&listing->instructions)->offset == offset)
		return;
	struct listed_instruction *added = vector_add(&listing->instructions);
	*added = (struct listed_instruction){ .offset = offset,
					      .size = 1,
					      .mnemonic = "",
					      .operands = "",
					      .target_index = NO_INSTRUCTION };
	added->place_count = binary_find_places(listing->binary, offset, true, &added->places);
}

struct error *listing_create(struct binary *binary, const struct symbol *symbol,
			     const u64_vector *starts, bool intel_syntax, struct listing **out)
{
	SCOPED(listing_release) struct listing *listing = NEW(struct listing);
	listing->binary = binary;
	listing->symbol = symbol;
	listing->name = binary_symbol_name(binary, symbol);
	if (binary_desc(binary)->kind == BINARY_LANGUAGE) {
		listing->is_source_only = true;
		add_line(listing, symbol->start); // Samples whose line is not known.
		vector_for_each(offset, starts)
			add_line(listing, *offset);
		*out = TAKE(listing);
		return NULL;
	}
	SCOPED(disassembler_release) struct disassembler *disassembler = NULL;
	struct error *err = read_code(listing);
	if (!err)
		err = disassembler_create(binary_arch(binary), intel_syntax, &disassembler);
	if (err)
		return err;
	decode_all(listing, disassembler, starts);
	vector_for_each(instruction, &listing->instructions)
		if (instruction->target)
			name_target(listing, instruction);
	*out = TAKE(listing);
	return NULL;
}

void listing_destroy(struct listing *listing)
{
	if (!listing)
		return;
	vector_deinit(&listing->instructions);
	buffer_deinit(&listing->code);
	arena_deinit(&listing->arena);
	free(listing);
}

static int compare_with_extent(const void *key, const void *item)
{
	uint64_t offset = *(const uint64_t *)key;
	const struct listed_instruction *instruction = item;
	return offset < instruction->offset ? -1 :
					      offset - instruction->offset >= instruction->size;
}

uint32_t listing_find(const struct listing *listing, uint64_t offset)
{
	if (offset - listing->symbol->start >= listing->symbol->size)
		return NO_INSTRUCTION;
	const struct listed_instruction *found =
		bsearch(&offset, listing->instructions.items, listing->instructions.count,
			sizeof *found, compare_with_extent);
	return found ? (uint32_t)(found - listing->instructions.items) : NO_INSTRUCTION;
}
