// Notes the function of each JavaScript frame at the moment of a sample. The frames themselves are
// in the copy of the stack, but they refer to closures, which the next scavenge moves.
//
// A raw frame's `function` is a SharedFunctionInfo, and its `stack_address` a frame pointer. The
// walk follows those, as V8 and Node keep them. In another library it may go astray, so the reader
// takes only the frames that the unwinder finds as well.
#pragma once

#include <stddef.h>

#include "runtime/node/walker_layout.h"
#include "runtime/walker.h"

enum { MAX_FRAME_BYTES = 1 << 20 };
enum { CURSOR_FP, CURSOR_SHARED_MAP };

// The words around a frame pointer.
struct v8_frame_head {
	uint64_t closure, context, caller_fp;
};

// All SharedFunctionInfos have one map, so its type is read once.
WALKER_INLINE bool is_shared_map(const struct walker *walker, uint64_t map)
{
	const struct v8_walker_layout *layout = walker->config;
	uint64_t *known = &walker->state->cursor[CURSOR_SHARED_MAP];
	if (!v8_is_object(map) ||
	    (map != *known &&
	     (uint16_t)walker_word(walker, map - 1 + layout->map_type) != layout->shared_type))
		return false;
	*known = map;
	return true;
}

// Returns false once there is no more room.
WALKER_INLINE bool push_function(const struct walker *walker, uint64_t closure, uint64_t fp)
{
	const struct v8_walker_layout *layout = walker->config;
	uint64_t shared = walker_word(walker, closure - 1 + layout->function_shared);
	if (!v8_is_object(shared) || !is_shared_map(walker, walker_word(walker, shared - 1)))
		return true;
	uint64_t script = walker_word(walker, shared - 1 + layout->shared_script);
	uint64_t script_id = walker_word(walker, script - 1 + layout->script_id);
	uint32_t literal_id = walker_word(walker, shared - 1 + layout->shared_literal_id);
	return walker_push(walker,
			   (struct raw_frame){ shared, v8_identity(script_id, literal_id), 0, fp });
}

WALKER_INLINE bool move_up(const struct walker *walker, uint64_t below, uint64_t fp)
{
	walker->state->cursor[CURSOR_FP] = fp;
	return fp % 8 == 0 && fp - below - 1 < MAX_FRAME_BYTES;
}

WALKER_INLINE bool walker_begin(const struct walker *walker)
{
	return move_up(walker, walker->state->sp - 1, walker->state->fp);
}

WALKER_INLINE bool walker_step(const struct walker *walker)
{
	uint64_t fp = walker->state->cursor[CURSOR_FP];
	uint64_t start = fp - offsetof(struct v8_frame_head, caller_fp);
	struct v8_frame_head head;
	walker_read(walker, start, &head, sizeof head);
	// Below the stack pointer, a prologue has yet to write the slots.
	if (start >= walker->state->sp && v8_is_object(head.context) &&
	    v8_is_object(head.closure) && !push_function(walker, head.closure, fp))
		return false;
	return move_up(walker, fp, head.caller_fp);
}
