// Follows a CPython thread's frames, in BPF.
//
// The thread's state is looked up in the interpreters' lists, which works whether or not the thread
// has the GIL, and with any C library. A raw frame's function is its code object, and its position
// the offset in the bytecode. The outermost frame of each call from C has a stack address in that
// call's native frame; from 3.12 on it is a shim with no function, and 3.9 gives no such address.
#pragma once

#include "runtime/python/layout.h"
#include "runtime/walker.h"

// In the walker's cursor.
enum { AT_INTERPRETER, AT_THREAD, AT_FRAME, AT_CFRAME, AT_GIL, AT_CALLERS_CFRAME, AT_MILESTONE };
enum { FRAME_BYTES = 0, CODE_BYTES = 272, STRING_BYTES = 544 }; // In its buffer.
// pthread_self() is the thread pointer on x86-64, and lies just below it on arm64.
enum { THREAD_BLOCK_SIZE = 4096 };
// The loop of 3.11 and 3.12 begins by making its cframe the thread's, and fills that in afterwards.
// Within so many bytes of its start, the innermost frames may be those of an earlier call.
enum { LOOP_PROLOGUE_SIZE = 512 };

// Whether this is the sampled thread's state, and has frames. If so, it moves the cursor to them.
WALKER_INLINE bool python_enter_thread(const struct walker *walker, uint64_t thread)
{
	const struct python_config *config = walker->config;
	const struct python_layout *layout = &config->layout;
	uint64_t *at = walker->state->cursor;
	if (walker->state->tls - walker_word(walker, thread + layout->thread_id) >=
	    THREAD_BLOCK_SIZE)
		return false;
	walker->state->report.facts[FACT_WAITS_FOR_GIL] |=
		walker->state->argument - at[AT_GIL] < layout->gil_size;
	if (layout->thread_cframe)
		at[AT_CFRAME] = walker_word(walker, thread + layout->thread_cframe);
	at[AT_FRAME] =
		walker_word(walker, layout->thread_frame ? thread + layout->thread_frame :
							   at[AT_CFRAME] + layout->cframe_frame);
	if (!layout->thread_frame && walker->state->pc - config->loop < LOOP_PROLOGUE_SIZE)
		at[AT_CALLERS_CFRAME] =
			walker_word(walker, at[AT_CFRAME] + layout->cframe_previous);
	return at[AT_FRAME];
}

// A running thread mostly has the GIL, which saves the search.
WALKER_INLINE bool python_enter_interpreter(const struct walker *walker, uint64_t interpreter)
{
	const struct python_config *config = walker->config;
	const struct python_layout *layout = &config->layout;
	uint64_t *at = walker->state->cursor;
	if (!interpreter)
		return false;
	at[AT_INTERPRETER] = interpreter;
	at[AT_GIL] = layout->runtime_gil ?
			     config->runtime + layout->runtime_gil :
			     walker_word(walker, interpreter + layout->interpreter_gil);
	if ((int32_t)walker_word(walker, at[AT_GIL] + layout->gil_locked) > 0 &&
	    python_enter_thread(walker, walker_word(walker, at[AT_GIL] + layout->gil_holder)))
		walker->state->report.facts[FACT_HOLDS_GIL] = true;
	else
		at[AT_THREAD] = walker_word(walker, interpreter + layout->interpreter_threads);
	return true;
}

WALKER_INLINE bool walker_begin(const struct walker *walker)
{
	const struct python_config *config = walker->config;
	return python_enter_interpreter(
		walker, walker_word(walker, config->runtime + config->layout.runtime_interpreters));
}

WALKER_INLINE bool python_search(const struct walker *walker)
{
	const struct python_layout *layout =
		&((const struct python_config *)walker->config)->layout;
	uint64_t *at = walker->state->cursor;
	if (!at[AT_THREAD])
		return python_enter_interpreter(
			walker, walker_word(walker, at[AT_INTERPRETER] + layout->interpreter_next));
	if (!python_enter_thread(walker, at[AT_THREAD]))
		at[AT_THREAD] = walker_word(walker, at[AT_THREAD] + layout->thread_next);
	return true;
}

WALKER_INLINE struct python_string python_read_string(const struct walker *walker, uint64_t address)
{
	const struct python_config *config = walker->config;
	uint8_t *header = walker->state->buffer + STRING_BYTES;
	walker_read(walker, address, header, (uint8_t)config->layout.string_ascii_data);
	return python_string_from(&config->layout, header);
}

WALKER_INLINE void python_snapshot_string(const struct walker *walker, uint64_t address)
{
	struct python_string string = python_read_string(walker, address);
	walker_snapshot(walker, address, python_string_tail(string) + 8);
}

// A module's code is freed as soon as it has run, and all code when the process ends.
WALKER_INLINE void python_snapshot_code(const struct walker *walker, uint64_t address)
{
	const struct python_config *config = walker->config;
	const struct python_layout *layout = &config->layout;
	const uint8_t *code = walker->state->buffer + CODE_BYTES;
	uint64_t lines = python_u64(code, layout->code_lines);
	walker_snapshot(walker, address, config->code_size);
	walker_snapshot(walker, python_u64(code, layout->code_name) + layout->string_hash, 8);
	python_snapshot_string(walker, python_u64(code, layout->code_qualname));
	python_snapshot_string(walker, python_u64(code, layout->code_file));
	walker_snapshot(walker, lines,
			layout->bytes_data + walker_word(walker, lines + layout->bytes_size));
}

WALKER_INLINE uint64_t python_position(const struct walker *walker, uint64_t code_address)
{
	const struct python_config *config = walker->config;
	const struct python_layout *layout = &config->layout;
	const uint8_t *frame = walker->state->buffer + FRAME_BYTES;
	const uint8_t *code = walker->state->buffer + CODE_BYTES;
	if (!layout->code_bytecode) // It is an index: of bytes in 3.9, and of instructions in 3.10.
		return (int32_t)python_u32(frame, layout->frame_position) *
		       (config->minor == 9 ? 1LL : 2);
	uint64_t bytecode = code_address + layout->code_bytecode;
	if (layout->code_copies)
		bytecode = walker_word(
			walker, python_u64(code, layout->code_copies) + layout->copies_entries +
					8ULL * python_u32(frame, layout->frame_copy));
	return python_u64(frame, layout->frame_position) - bytecode;
}

WALKER_INLINE bool python_describe_code(const struct walker *walker, struct raw_frame *out)
{
	const struct python_config *config = walker->config;
	const struct python_layout *layout = &config->layout;
	uint8_t *code = walker->state->buffer + CODE_BYTES;
	// From 3.14 on, the lowest bits of a reference are tags.
	out->function = python_u64(walker->state->buffer + FRAME_BYTES, layout->frame_code) & ~7ULL;
	if (!walker_read(walker, out->function, code, config->code_size))
		return false;
	uint64_t name = python_u64(code, layout->code_name);
	uint64_t file = python_u64(code, layout->code_file), path_tail = 0;
	if (python_may_be_module(layout, code))
		path_tail = walker_word(
			walker, file + python_string_tail(python_read_string(walker, file)));
	out->identity = python_code_identity(
		layout, code, walker_word(walker, name + layout->string_hash), path_tail);
	out->position = python_position(walker, out->function);
	if (walker_is_new(walker, out))
		python_snapshot_code(walker, out->function);
	return true;
}

WALKER_INLINE uint64_t python_callers_frame(const struct walker *walker)
{
	const struct python_config *config = walker->config;
	return walker_word(walker,
			   walker->state->cursor[AT_CALLERS_CFRAME] + config->layout.cframe_frame);
}

// In the loop's prologue, the walk starts over with the frames of the call before.
WALKER_INLINE bool python_chain_is_broken(const struct walker *walker)
{
	uint64_t *at = walker->state->cursor;
	if (!at[AT_CALLERS_CFRAME])
		return walker_fail(walker);
	walker->state->report.frame_count = 0;
	at[AT_FRAME] = python_callers_frame(walker);
	at[AT_CFRAME] = at[AT_CALLERS_CFRAME];
	at[AT_CALLERS_CFRAME] = at[AT_MILESTONE] = 0;
	return at[AT_FRAME];
}

// Brent's method: the milestone moves up to the walk each time that its length has doubled.
WALKER_INLINE bool python_goes_in_a_circle(const struct walker *walker)
{
	uint64_t *at = walker->state->cursor, count = walker->state->report.frame_count;
	if (at[AT_FRAME] == at[AT_MILESTONE])
		return true;
	if (!(count & (count - 1)))
		at[AT_MILESTONE] = at[AT_FRAME];
	return false;
}

WALKER_INLINE bool walker_step(const struct walker *walker)
{
	const struct python_config *config = walker->config;
	const struct python_layout *layout = &config->layout;
	uint64_t *at = walker->state->cursor;
	if (!at[AT_FRAME])
		return python_search(walker);
	if (python_goes_in_a_circle(walker)) {
		walker->state->report.frame_count = 0; // Only frames that have ended do that.
		return python_chain_is_broken(walker);
	}
	uint8_t *frame = walker->state->buffer + FRAME_BYTES;
	struct raw_frame found = { 0 };
	if (!walker_read(walker, at[AT_FRAME], frame, config->frame_size))
		return python_chain_is_broken(walker);
	if (layout->frame_owner && frame[(uint8_t)layout->frame_owner] >= layout->shim_owner)
		found.stack_address = at[AT_FRAME];
	else if (!python_describe_code(walker, &found))
		return python_chain_is_broken(walker);
	if (config->minor == 10 ||
	    (config->minor == 11 && frame[(uint8_t)layout->frame_is_entry])) {
		found.stack_address = at[AT_CFRAME];
		at[AT_CFRAME] = walker_word(walker, at[AT_CFRAME] + layout->cframe_previous);
	}
	at[AT_FRAME] = python_u64(frame, layout->frame_previous);
	if (found.stack_address && at[AT_CALLERS_CFRAME]) {
		if (at[AT_FRAME] != python_callers_frame(walker))
			return python_chain_is_broken(walker);
		at[AT_CALLERS_CFRAME] = 0;
	}
	if (!walker_push(walker, found))
		return false;
	// A chain ends in a call from C. A generator's frame leaves it a moment before it yields.
	if (!at[AT_FRAME] && !found.stack_address && config->minor > 10)
		return python_chain_is_broken(walker);
	return at[AT_FRAME];
}
