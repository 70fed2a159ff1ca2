// Reads objects from V8's heap while its collector may be moving them.
//
// Every reference that is followed is remembered. If all still hold at the end, nothing that was
// read has been moved or freed meanwhile. So no read may come from a cache.
#pragma once

#include "runtime/node/layout.h"

struct followed_reference {
	uint64_t address, value;
};

// Set the first two, and zero the rest.
struct v8_heap {
	const struct v8_layout *layout;
	struct target_memory *memory;
	VECTOR(struct followed_reference) followed;
	struct id_map types; // By map. Those of V8's own objects never move.
};

void heap_deinit(struct v8_heap *heap);

static inline int32_t v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

enum { NO_TYPE = UINT16_MAX };

// These give 0, or NO_TYPE, if `object` is none or cannot be read.
uint64_t heap_word(struct v8_heap *heap, uint64_t object, uint64_t offset);
uint64_t heap_follow(struct v8_heap *heap, uint64_t object, uint64_t offset);
uint64_t heap_follow_element(struct v8_heap *heap, uint64_t array, uint64_t index);
uint32_t heap_type(struct v8_heap *heap, uint64_t object);
bool heap_is_string(struct v8_heap *heap, uint64_t object);

// After a read has failed: whether the process has ended. What was true moments ago then stands.
static inline bool heap_is_gone(const struct v8_heap *heap)
{
	return heap->memory->failure == LANGUAGE_GONE;
}

// Whether the references followed since `followed.count` was `mark` still hold. Forgets them.
bool heap_still_holds(struct v8_heap *heap, size_t mark);

// Appends the contents of any kind of byte array, which begin at `data_offset`.
bool heap_bytes(struct v8_heap *heap, uint64_t array, uint32_t data_offset, struct buffer *out);

// A run of characters. A string that was joined or sliced is made of those of others.
struct string_piece {
	uint64_t address;
	uint32_t length, width;
};
typedef VECTOR(struct string_piece) piece_vector;

bool heap_string_pieces(struct v8_heap *heap, uint64_t string, piece_vector *out);
// Appends it as UTF-8. Past MAX_TARGET_STRING characters it is cut, and ends in "...".
bool heap_text(struct v8_heap *heap, uint64_t string, struct buffer *out);
