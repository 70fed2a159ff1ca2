// Follows PHP's chain of calls, in BPF. layout.h says what a raw frame holds.
#pragma once

#include "runtime/php/layout.h"
#include "runtime/walker.h"

enum { AT_CALL, AT_IS_OUTSIDE_FIBER }; // In the walker's cursor.

// What the walker's buffer holds.
struct php_buffer {
	struct php_call call;
	struct php_function_head head;
	struct php_source source;
	struct php_string string;
	uint64_t class_name;
};

WALKER_INLINE struct php_buffer *php_buffer_of(const struct walker *walker)
{
	return (struct php_buffer *)walker->state->buffer;
}

// The globals are the whole process's, and any other thread than the first belongs to a library.
WALKER_INLINE bool walker_begin(const struct walker *walker)
{
	const struct php_config *config = walker->config;
	struct walker_state *state = walker->state;
	if (state->tid == state->pid)
		state->cursor[AT_CALL] =
			walker_word(walker, config->globals + config->layout.globals_call);
	return state->cursor[AT_CALL];
}

WALKER_INLINE uint64_t php_add_string(const struct walker *walker, uint64_t identity,
				      uint64_t address)
{
	struct php_string *string = &php_buffer_of(walker)->string;
	if (!address)
		return identity;
	walker_read(walker, address, string, sizeof *string);
	return php_identity_add(identity, address, string);
}

WALKER_INLINE void php_snapshot_string(const struct walker *walker, uint64_t address)
{
	if (address)
		walker_snapshot(
			walker, address,
			sizeof(struct php_string) +
				walker_word(walker, address + sizeof(struct php_string) - 8));
}

WALKER_INLINE void php_snapshot_function(const struct walker *walker, uint64_t function)
{
	const struct php_config *config = walker->config;
	const struct php_buffer *buffer = php_buffer_of(walker);
	walker_snapshot(walker, function, sizeof buffer->head);
	walker_snapshot(walker, function + config->layout.function_source, sizeof buffer->source);
	if (buffer->head.scope)
		walker_snapshot(walker, buffer->head.scope + CLASS_NAME, 8);
	php_snapshot_string(walker, buffer->head.name);
	php_snapshot_string(walker, buffer->class_name);
	php_snapshot_string(walker, buffer->source.file);
}

// The interpreter stores the running instruction only before what might fail or call. In between,
// only the register has it. The line is 0 if neither points into the function.
WALKER_INLINE uint32_t php_line(const struct walker *walker, uint64_t call)
{
	const struct php_config *config = walker->config;
	const struct php_buffer *buffer = php_buffer_of(walker);
	const uint64_t *registers = walker->state->registers;
	uint64_t opline = buffer->call.opline;
	if (!walker->state->report.frame_count) {
		uint64_t function = buffer->call.function;
		uint64_t first = walker_word(walker, function + config->layout.function_oplines);
		uint64_t size =
			(walker_word(walker, function + config->layout.function_opline_count) &
			 UINT32_MAX) *
			OPLINE_SIZE;
		uint64_t running = registers[config->opline_register & 31];
		if (registers[config->call_register & 31] == call && running - first < size)
			opline = running;
	}
	uint32_t line = walker_word(walker, opline + OPLINE_LINE);
	return line >= buffer->source.first_line && line <= buffer->source.last_line ? line : 0;
}

WALKER_INLINE bool walker_step(const struct walker *walker)
{
	const struct php_config *config = walker->config;
	struct php_buffer *buffer = php_buffer_of(walker);
	uint64_t *at = walker->state->cursor, call = at[AT_CALL];
	if (!walker_read(walker, call, &buffer->call, sizeof buffer->call))
		return walker_fail(walker);
	at[AT_CALL] = buffer->call.previous;
	struct raw_frame found = { .function = buffer->call.function };
	if (!found.function) // It stands for the generators that delegate with `yield from`.
		return at[AT_CALL];
	if (!walker_read(walker, found.function, &buffer->head, sizeof buffer->head))
		return walker_fail(walker);
	buffer->source = (struct php_source){ 0 };
	if (buffer->head.type != FUNCTION_INTERNAL) {
		walker_read(walker, found.function + config->layout.function_source,
			    &buffer->source, sizeof buffer->source);
		found.position = php_line(walker, call);
		if (buffer->call.flags & CALL_FLAG_TOP && !at[AT_IS_OUTSIDE_FIBER])
			found.position |= PHP_FRAME_IS_ENTRY;
	} else if (!buffer->head.name) {
		// The bottom of a fiber. Whoever resumed it has another native stack.
		at[AT_IS_OUTSIDE_FIBER] = true;
		return at[AT_CALL];
	}
	buffer->class_name =
		buffer->head.scope ? walker_word(walker, buffer->head.scope + CLASS_NAME) : 0;
	found.identity = php_add_string(walker, buffer->source.first_line, buffer->head.name);
	found.identity = php_add_string(walker, found.identity, buffer->class_name);
	found.identity = php_add_string(walker, found.identity, buffer->source.file);
	if (walker_is_new(walker, &found))
		php_snapshot_function(walker, found.function);
	return walker_push(walker, found) && at[AT_CALL];
}
