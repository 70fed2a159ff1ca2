// What a walk knows of its thread: the registers of the current frame, and the copy of the stack.
#pragma once

#include <endian.h>

#include "format/records/sample_fields.h"
#include "unwind/cfi.h"

struct registers {
	uint64_t known; // A bit for each of `values`.
	uint64_t values[CFI_REGISTERS]; // By DWARF's numbers.
};

struct thread_state {
	struct registers registers;
	struct stack_segment segments[MAX_STACK_SEGMENTS]; // Unused ones are empty.
	struct sparse_stack sparse;
	size_t next_word; // Of those.
	struct go_stacks go; // As they were when the current frame ran; zero if not known.
	enum stack_end past_copy; // What it means to need bytes that lie beyond the copy.
	// Why the last register or word could not be had.
	enum stack_end failure;
	bool lacks_register;
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
	return number < CFI_REGISTERS && (registers->known >> number & 1);
}

static inline bool state_fail(struct thread_state *state, enum stack_end why)
{
	state->failure = why;
	return false;
}

static inline bool state_register(struct thread_state *state, uint64_t number, uint64_t *value)
{
	if (!registers_have(&state->registers, number)) {
		state->lacks_register = true;
		return state_fail(state, STACK_CUT_BAD_RULE);
	}
	*value = state->registers.values[number];
	return true;
}

static inline bool segment_has_hole(const struct stack_segment *segment, uint64_t offset)
{
	uint64_t page = (segment->address % STACK_PAGE + offset) / STACK_PAGE;
	return segment->holes[page / 8] >> page % 8 & 1;
}

static inline uint64_t segment_word(const struct stack_segment *segment, uint64_t offset)
{
	uint64_t word;
	memcpy(&word, segment->bytes + offset, sizeof word);
	return le64toh(word);
}

static inline bool state_read(struct thread_state *state, uint64_t address, uint64_t *value)
{
	for (size_t i = 0; i < MAX_STACK_SEGMENTS; i++) {
		const struct stack_segment *segment = &state->segments[i];
		uint64_t offset = address - segment->address;
		if (offset >= segment->size || segment->size - offset < sizeof *value)
			continue;
		if (segment->holes && (segment_has_hole(segment, offset) ||
				       segment_has_hole(segment, offset + sizeof *value - 1)))
			return state_fail(state, STACK_CUT_UNREADABLE);
		*value = segment_word(segment, offset);
		return true;
	}
	for (size_t tries = 0; tries < state->sparse.count; tries++) {
		if (state->next_word == state->sparse.count)
			state->next_word = 0;
		const struct stack_word *word = &state->sparse.words[state->next_word++];
		if (word->address == address) {
			*value = word->value;
			return true;
		}
	}
	return state_fail(state, state->past_copy);
}
