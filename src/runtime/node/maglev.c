#include "runtime/node/maglev.h"

// V8 exports nothing about these formats. They are those of 13.6.
enum {
	DEOPT_TRANSLATIONS = 0, // Indices in the DeoptimizationData.
	DEOPT_FIRST_POINT = 12,
	LAST_INTERPRETED_OPCODE = 1,
	LAST_FRAME_OPCODE = 10,
	REPEAT_OPCODE =
		44, // Takes operations from an earlier translation. Higher ones hold a count.
	MAX_OPERANDS = 6,
};
static const uint8_t operand_counts[REPEAT_OPCODE + 1] = {
	6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
	1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1,
};

enum { MAX_POINTS = 1 << 16, MAX_OPERATIONS = 1 << 22 };

// A place where the code can be left for the interpreter. Each field is a Smi.
struct deopt_point {
	uint64_t bytecode_offset, translation, stub_offset;
};

struct translations {
	struct buffer bytes;
	size_t operations_left; // Each translation may repeat the longest.
};

struct operation {
	uint8_t opcode;
	uint64_t operands[MAX_OPERANDS];
};

static struct operation take_operation(struct cursor *bytes)
{
	struct operation operation = { cursor_u8(bytes) };
	if (operation.opcode > REPEAT_OPCODE)
		return (struct operation){ REPEAT_OPCODE,
					   { operation.opcode - REPEAT_OPCODE - 1 } };
	for (size_t i = 0; i < operand_counts[operation.opcode]; i++)
		operation.operands[i] = cursor_uleb(bytes);
	return operation;
}

static int32_t signed_operand(uint64_t bits)
{
	int32_t size = (int32_t)(bits >> 1 & INT32_MAX);
	return bits & 1 ? -size : size;
}

static struct cursor cursor_from(const struct buffer *bytes, uint64_t offset)
{
	struct cursor cursor = cursor_make(bytes->bytes, bytes->size, false);
	cursor_take(&cursor, offset, 1);
	return cursor;
}

// A translation begins with the distance back to the one that it may repeat, operation for
// operation, and with its number of frames.
static bool read_translation(struct translations *all, uint64_t start, uint32_t return_offset,
			     maglev_frame_vector *out)
{
	struct cursor own = cursor_from(&all->bytes, start);
	struct operation begin = take_operation(&own);
	struct cursor earlier = cursor_from(&all->bytes, start - begin.operands[0]);
	take_operation(&earlier);
	uint64_t repeats = 0;
	uint32_t depth = 0;
	for (int32_t frames = signed_operand(begin.operands[1]); frames > 0;) {
		struct operation operation = take_operation(&earlier);
		struct operation next = repeats ? operation : take_operation(&own);
		if (!repeats && next.opcode == REPEAT_OPCODE)
			repeats = next.operands[0];
		if (own.failed || (repeats && earlier.failed) || !all->operations_left--)
			return false;
		if (repeats)
			repeats--;
		else
			operation = next;
		frames -= operation.opcode <= LAST_FRAME_OPCODE;
		if (operation.opcode <= LAST_INTERPRETED_OPCODE)
			vector_push(out,
				    (struct maglev_frame){ return_offset, depth++,
							   signed_operand(operation.operands[1]),
							   signed_operand(operation.operands[0]) });
	}
	return true;
}

static uint32_t take_number(struct cursor *bytes, unsigned size)
{
	uint64_t number = 0;
	for (unsigned i = 0; i < size; i++)
		number |= (uint64_t)cursor_u8(bytes) << 8 * i;
	return (uint32_t)number;
}

static bool read_points(struct v8_heap *heap, uint64_t deopt, struct buffer *out)
{
	uint64_t words =
		(heap_word(heap, deopt, heap->layout->array_length) >> 32) - DEOPT_FIRST_POINT;
	uint64_t first =
		deopt - 1 + heap->layout->array_data + DEOPT_FIRST_POINT * sizeof(uint64_t);
	size_t size = words * sizeof(uint64_t);
	return words && words <= 3 * (uint64_t)MAX_POINTS &&
	       target_read_fresh(heap->memory, first, buffer_extend(out, size), size);
}

// The safepoint table follows the instructions. It gives the deoptimization point of each call.
bool maglev_find_frames(struct v8_heap *heap, uint64_t deopt, uint64_t end,
			maglev_frame_vector *out)
{
	struct {
		uint32_t stack_slots, count, sizes, tagged_slots;
	} header;
	if (!target_read_fresh(heap->memory, end, &header, sizeof header) ||
	    header.count > MAX_POINTS)
		return false;
	if (!(header.sizes & 1)) // No call has such a point.
		return true;
	unsigned mask_size = header.sizes >> 1 & 7, offset_size = header.sizes >> 4 & 7;
	unsigned index_size = header.sizes >> 7 & 7;
	size_t size = (size_t)header.count * (2 * offset_size + index_size + 1 + mask_size);
	SCOPED(memory_release) uint8_t *table = memory_resize(NULL, size, 1);
	SCOPED(buffer_deinit) struct buffer points = { 0 }, bytes = { 0 };
	if (!target_read_fresh(heap->memory, end + sizeof header, table, size) ||
	    !read_points(heap, deopt, &points) ||
	    !heap_bytes(heap, heap_follow_element(heap, deopt, DEOPT_TRANSLATIONS),
			heap->layout->array_data, &bytes))
		return false;
	struct translations translations = { bytes, MAX_OPERATIONS };
	for (struct cursor rest = cursor_make(table, size, false); rest.left;) {
		uint32_t return_offset = take_number(&rest, offset_size);
		uint32_t index = take_number(&rest, index_size); // This and the next count from 1.
		uint32_t stub_offset = take_number(&rest, offset_size);
		cursor_take(&rest, 1 + mask_size, 1);
		if (!index)
			continue;
		struct deopt_point point;
		struct cursor at = cursor_from(&points, (uint64_t)(index - 1) * sizeof point);
		cursor_read(&at, &point, sizeof point);
		if (at.failed || point.stub_offset >> 32 != stub_offset - 1 ||
		    !read_translation(&translations, point.translation >> 32, return_offset, out))
			return false;
	}
	return true;
}
