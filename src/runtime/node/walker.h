// Notes the function of each JavaScript frame at the moment of a sample. The frames themselves are
// in the copy of the stack, but they refer to closures, which the next scavenge moves.
//
// V8 and Node keep frame pointers, so the walk follows those. Other libraries may not, and then it
// searches the stack for a frame to start from. It may report too much: the reader takes only the
// frames that the unwinder finds as well.
#pragma once

#include <stddef.h>

#include "runtime/node/walker_layout.h"
#include "runtime/walker.h"

enum {
	SEARCH_WORDS = 64, // In one step.
	MAX_SEARCH_BYTES = 16 << 10,
	MAX_FRAME_BYTES = 1 << 20,
	TRUSTED_CHAIN = 4, // With fewer links, a chain may be what earlier calls left behind.
	ENTRY_FRAME = 1,
	CONSTRUCT_ENTRY_FRAME = 2,
};

struct v8_cursor {
	uint64_t fp; // 0 while searching.
	uint64_t search_from;
	uint64_t links;
	uint64_t shared_map, bytecode_map; // Each is the same throughout, so it is checked once.
	bool in_v8; // The chain has reached frames that V8 made.
};

// The words around a frame pointer.
struct v8_frame {
	uint64_t bytecode_offset, bytecode, argument_count, function, context;
	uint64_t caller_fp, return_address;
};

struct v8_scratch {
	struct v8_frame frame;
	uint64_t words[SEARCH_WORDS];
};

WALKER_INLINE struct v8_cursor *v8_cursor(const struct walker *walker)
{
	return (struct v8_cursor *)walker->state->cursor;
}

WALKER_INLINE bool is_frame_above(uint64_t fp, uint64_t below)
{
	return fp % 8 == 0 && fp - below - 1 < MAX_FRAME_BYTES;
}

WALKER_INLINE bool is_exit_marker(const struct v8_walker_layout *layout, uint64_t word)
{
	return word < v8_frame_marker(64) && word % 2 == 0 && layout->exit_frames >> word / 2 & 1;
}

WALKER_INLINE bool map_has_type(const struct walker *walker, uint64_t map, uint32_t type,
				uint64_t *known_map)
{
	const struct v8_walker_layout *layout = walker->config;
	if (!v8_is_object(map))
		return false;
	if (map != *known_map && (uint16_t)walker_word(walker, map - 1 + layout->map_type) != type)
		return false;
	*known_map = map;
	return true;
}

WALKER_INLINE uint64_t bytecode_position(const struct walker *walker, const struct v8_frame *frame)
{
	const struct v8_walker_layout *layout = walker->config;
	struct v8_cursor *cursor = v8_cursor(walker);
	const struct walker_state *state = walker->state;
	if (cursor->fp - offsetof(struct v8_frame, caller_fp) < state->sp ||
	    (uint32_t)frame->bytecode_offset || !v8_is_object(frame->bytecode) ||
	    !map_has_type(walker, walker_word(walker, frame->bytecode - 1), layout->bytecode_type,
			  &cursor->bytecode_map))
		return 0;
	// The frame's offset is that of its last call. A running handler has it in a register.
	uint64_t offset = frame->bytecode_offset >> 32;
	if (cursor->fp == state->fp &&
	    state->registers[layout->bytecode_register % 32] == frame->bytecode &&
	    state->registers[layout->offset_register % 32] <= INT32_MAX)
		offset = state->registers[layout->offset_register % 32];
	// It counts from the tagged pointer, and is one before the first bytecode on entry.
	offset += 1 + BYTECODE_BIAS;
	return offset > layout->bytecode_data ? offset - layout->bytecode_data : 0;
}

// Returns false once there is no more room.
WALKER_INLINE bool push_function(const struct walker *walker, const struct v8_frame *frame)
{
	const struct v8_walker_layout *layout = walker->config;
	struct v8_cursor *cursor = v8_cursor(walker);
	// Below the stack pointer, a prologue has yet to write the slot.
	if (cursor->fp - 2 * sizeof(uint64_t) < walker->state->sp ||
	    !v8_is_object(frame->context) || !v8_is_object(frame->function))
		return true;
	uint64_t shared = walker_word(walker, frame->function - 1 + layout->function_shared);
	if (!v8_is_object(shared))
		return true;
	uint64_t map = walker_word(walker, shared - 1);
	if (map && map % 8 == 0) { // The collector is moving it, and has left its new address.
		shared = map + 1;
		map = walker_word(walker, map);
	}
	if (!map_has_type(walker, map, layout->shared_type, &cursor->shared_map))
		return true;
	cursor->in_v8 = true;
	uint64_t script = walker_word(walker, shared - 1 + layout->shared_script);
	uint64_t script_id = walker_word(walker, script - 1 + layout->script_id);
	uint32_t literal_id = walker_word(walker, shared - 1 + layout->shared_literal_id);
	uint64_t position = bytecode_position(walker, frame);
	return walker_push(walker, (struct raw_frame){ shared, v8_identity(script_id, literal_id),
						       position, cursor->fp });
}

// Looks for a saved frame pointer beside a return address into V8's file.
WALKER_INLINE bool search_stack(const struct walker *walker, uint64_t *words)
{
	const struct v8_walker_layout *layout = walker->config;
	struct v8_cursor *cursor = v8_cursor(walker);
	uint64_t start = cursor->search_from;
	if (start - walker->state->sp > MAX_SEARCH_BYTES ||
	    !walker_read(walker, start, words, SEARCH_WORDS * sizeof *words))
		return false;
	cursor->search_from += SEARCH_WORDS * sizeof *words;
	for (uint64_t i = 0; i < SEARCH_WORDS; i += 2) {
		uint64_t fp = start + i * sizeof *words;
		if (words[i + 1] - layout->text_start < layout->text_end - layout->text_start &&
		    is_frame_above(words[i], fp)) {
			cursor->fp = fp;
			cursor->search_from = fp + 2 * sizeof *words;
			cursor->links = 0;
			break;
		}
	}
	return true;
}

// From C++ that called JavaScript, V8's own link leads over any code without frame pointers.
WALKER_INLINE uint64_t next_frame(const struct walker *walker, const struct v8_frame *frame)
{
	const struct v8_walker_layout *layout = walker->config;
	uint64_t fp = v8_cursor(walker)->fp;
	if (frame->context != v8_frame_marker(ENTRY_FRAME) &&
	    frame->context != v8_frame_marker(CONSTRUCT_ENTRY_FRAME))
		return frame->caller_fp;
	uint64_t exit_fp = walker_word(walker, fp - layout->entry_to_exit);
	bool is_exit = is_frame_above(exit_fp, fp) &&
		       is_exit_marker(layout, walker_word(walker, exit_fp - sizeof(uint64_t)));
	return is_exit ? exit_fp : frame->caller_fp;
}

WALKER_INLINE bool walker_begin(const struct walker *walker)
{
	const struct walker_state *state = walker->state;
	struct v8_cursor *cursor = v8_cursor(walker);
	cursor->fp = is_frame_above(state->fp, state->sp - 1) ? state->fp : 0;
	cursor->search_from = (state->sp + 15) / 16 * 16;
	return true;
}

WALKER_INLINE bool walker_step(const struct walker *walker)
{
	struct v8_cursor *cursor = v8_cursor(walker);
	struct v8_scratch *scratch = (struct v8_scratch *)walker->state->buffer;
	struct v8_frame *frame = &scratch->frame;
	if (!cursor->fp)
		return search_stack(walker, scratch->words);
	walker_read(walker, cursor->fp - offsetof(struct v8_frame, caller_fp), frame,
		    sizeof *frame);
	if (!push_function(walker, frame))
		return false;
	uint64_t next = next_frame(walker, frame);
	cursor->fp = is_frame_above(next, cursor->fp) ? next : 0;
	cursor->links++;
	return cursor->fp || (!cursor->in_v8 && cursor->links < TRUSTED_CHAIN);
}
