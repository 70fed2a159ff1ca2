#include "runtime/node/heap.h"

enum { MAX_ARRAY_BYTES = 16 << 20, MAX_STRING_PARTS = 256, MAX_KNOWN_MAPS = 4096 };

// The bits of a string's type.
enum {
	STRING_FORM = 7,
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_ONE_BYTE = 8,
	STRING_UNCACHED = 16, // Only C++ code can tell where such an external string's bytes are.
};

void heap_deinit(struct v8_heap *heap)
{
	vector_deinit(&heap->followed);
	id_map_deinit(&heap->types);
}

uint64_t heap_word(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word = 0;
	if (v8_is_object(object))
		target_read_fresh(heap->memory, object - 1 + offset, &word, sizeof word);
	return word;
}

uint64_t heap_follow(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	enum { WEAK_BIT = 2 };
	uint64_t word = heap_word(heap, object, offset);
	if (word)
		vector_push(&heap->followed,
			    (struct followed_reference){ object - 1 + offset, word });
	return word & ~(uint64_t)WEAK_BIT;
}

uint64_t heap_follow_element(struct v8_heap *heap, uint64_t array, uint64_t index)
{
	const struct v8_layout *layout = heap->layout;
	int32_t length = v8_smi(heap_word(heap, array, layout->array_length));
	return index < (uint64_t)MAX(length, 0) ?
		       heap_follow(heap, array, layout->array_data + index * sizeof(uint64_t)) :
		       0;
}

uint32_t heap_type(struct v8_heap *heap, uint64_t object)
{
	enum { FIRST_MOVABLE_TYPE = 1024 }; // From here on, JavaScript makes maps as it runs.
	uint64_t map = heap_word(heap, object, 0);
	if (!v8_is_object(map))
		return NO_TYPE;
	const struct id_entry *known = id_map_find(&heap->types, map);
	if (known)
		return known->number;
	uint64_t meta_map = heap_word(heap, map, 0); // The map of all maps is its own.
	if (!meta_map || heap_word(heap, meta_map, 0) != meta_map)
		return NO_TYPE;
	uint64_t word = heap_word(heap, map, heap->layout->walker.map_type);
	uint16_t type = word ? word : NO_TYPE;
	if (type < FIRST_MOVABLE_TYPE && heap->types.count < MAX_KNOWN_MAPS)
		id_map_put(&heap->types, map)->number = type;
	return type;
}

bool heap_is_string(struct v8_heap *heap, uint64_t object)
{
	return heap_type(heap, object) < heap->layout->first_other_type;
}

bool heap_still_holds(struct v8_heap *heap, size_t mark)
{
	bool holds = true;
	for (size_t i = mark; holds && i < heap->followed.count; i++) {
		struct followed_reference *followed = &heap->followed.items[i];
		holds = heap_word(heap, followed->address + 1, 0) == followed->value;
	}
	heap->followed.count = mark;
	return holds;
}

bool heap_bytes(struct v8_heap *heap, uint64_t array, uint32_t data_offset, struct buffer *out)
{
	uint64_t length = heap_word(heap, array, heap->layout->array_length);
	size_t size = length >> 32;
	if (!v8_is_object(array) || (uint32_t)length || size > MAX_ARRAY_BYTES)
		return false;
	return !size || target_read_fresh(heap->memory, array - 1 + data_offset,
					  buffer_extend(out, size), size);
}

// Characters `first` to `end` of a string.
struct string_span {
	uint64_t string, first, end;
};
typedef VECTOR(struct string_span) span_vector;

static uint32_t string_length(struct v8_heap *heap, uint64_t string)
{
	return heap_word(heap, string, heap->layout->string_length - 4) >> 32;
}

// The last of `pending` is read next.
static void split_cons(struct v8_heap *heap, struct string_span span, span_vector *pending)
{
	uint64_t first = heap_follow(heap, span.string, heap->layout->cons_first);
	uint64_t second = heap_follow(heap, span.string, heap->layout->cons_second);
	uint64_t middle = string_length(heap, first);
	if (span.end > middle)
		vector_push(pending, (struct string_span){ second, MAX(span.first, middle) - middle,
							   span.end - middle });
	if (span.first < middle)
		vector_push(pending,
			    (struct string_span){ first, span.first, MIN(span.end, middle) });
}

static bool take_span(struct v8_heap *heap, span_vector *pending, piece_vector *out)
{
	const struct v8_layout *layout = heap->layout;
	struct string_span span = pending->items[--pending->count];
	// A string can turn into one of another form where it lies, so its map must hold too.
	heap_follow(heap, span.string, 0);
	uint32_t type = heap_type(heap, span.string);
	if (type >= layout->first_other_type || span.end > string_length(heap, span.string))
		return false;
	uint64_t data = span.string - 1 + layout->string_data, skipped = 0, inner = 0;
	switch (type & STRING_FORM) {
	case STRING_CONS:
		split_cons(heap, span, pending);
		return true;
	case STRING_SLICED:
		skipped = heap_word(heap, span.string, layout->sliced_offset) >> 32;
		inner = heap_follow(heap, span.string, layout->sliced_parent);
		break;
	case STRING_THIN:
		inner = heap_follow(heap, span.string, layout->thin_actual);
		break;
	case STRING_EXTERNAL:
		if (type & STRING_UNCACHED)
			return false;
		data = heap_word(heap, span.string, layout->external_resource + sizeof(uint64_t));
		__attribute__((fallthrough));
	case STRING_SEQUENTIAL: {
		uint32_t width = type & STRING_ONE_BYTE ? 1 : 2;
		vector_push(out, (struct string_piece){ data + span.first * width,
							span.end - span.first, width });
		return true;
	}
	default:
		return false;
	}
	vector_push(pending,
		    (struct string_span){ inner, span.first + skipped, span.end + skipped });
	return true;
}

bool heap_string_pieces(struct v8_heap *heap, uint64_t string, piece_vector *out)
{
	SCOPED(vector_release) span_vector pending = { 0 };
	vector_push(&pending, (struct string_span){ string, 0, string_length(heap, string) });
	for (size_t parts = 0; pending.count; parts++)
		if (parts == MAX_STRING_PARTS || !take_span(heap, &pending, out))
			return false;
	return true;
}

bool heap_text(struct v8_heap *heap, uint64_t string, struct buffer *out)
{
	SCOPED(vector_release) piece_vector pieces = { 0 };
	if (!heap_string_pieces(heap, string, &pieces))
		return false;
	heap->memory->cache = NULL;
	uint32_t room = MAX_TARGET_STRING;
	vector_for_each(piece, &pieces) {
		if (!target_text(heap->memory, piece->address, MIN(piece->length, room),
				 piece->width, out))
			return false;
		if (piece->length > room) {
			buffer_put_text(out, "...");
			break;
		}
		room -= piece->length;
	}
	return true;
}
