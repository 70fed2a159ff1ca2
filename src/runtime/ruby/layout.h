// Ruby's structs, as its walker and its reader see them. What differs between the known versions is
// in struct ruby_layout. tools/ruby_layouts.py checks the rest against each version's source.
#pragma once

#include "runtime/walker_abi.h"

// The start of rb_execution_context_t. Control frames grow down from the end of the stack.
struct ruby_context {
	uint64_t stack, stack_words, frame, unused[3], thread;
};

// The start of rb_control_frame_t.
struct ruby_control_frame {
	uint64_t pc, sp, iseq, self, environment;
};

// The three words that end at a frame's environment pointer.
struct ruby_environment {
	uint64_t method, previous, flags;
};

struct ruby_method_entry {
	uint64_t flags, defined_class, definition, called_id, owner;
};

// The least that any object takes. Its first word has its type and flags.
struct ruby_object {
	uint64_t words[5];
};

enum {
	FRAME_MAGIC_MASK = 0x7fff0001,
	FRAME_MAGIC_METHOD = 0x11110001,
	FRAME_MAGIC_TOP = 0x44440001,
	FRAME_MAGIC_CFUNC = 0x55550001,
	FRAME_MAGIC_IFUNC = 0x66660001,
	FRAME_MAGIC_DUMMY = 0x79990001,
	FRAME_FLAG_FINISH = 0x20, // The interpreter returns to C when this frame ends.
	ENVIRONMENT_FLAG_LOCAL = 2, // It is not nested in another, as a block's is.

	OBJECT_TYPE_MASK = 0x1f,
	OBJECT_CLASS = 2,
	OBJECT_MODULE = 3,
	OBJECT_STRING = 5,
	OBJECT_ARRAY = 7,
	MEMO_TYPE_MASK = 0xf01f,
	MEMO_SPECIAL_VARIABLES = 0x201a, // Takes the method entry's place, and points at it.
	MEMO_METHOD_ENTRY = 0x601a,

	ISEQ_BODY = 16,
	BODY_HEAD_WORDS = 20, // Hold every member of an iseq's body that is read.

	// The table of symbols is an array of chunks, in which each has a string and a Symbol.
	SYMBOLS_CHUNKS = 16,
	SYMBOLS_PER_CHUNK = 512,
	ID_SCOPE_BITS = 4,

	// The index from positions to instructions has 7-bit counts for the first positions, and
	// then blocks with a bit for each position where an instruction's entry begins.
	INDEX_COUNTED_POSITIONS = 54,
	INDEX_COUNTS_PER_WORD = 9,
	INDEX_HEAD_SIZE = 48,
	INDEX_BLOCK_POSITIONS = 512,
	INDEX_BLOCK_BITS = 16,
	INDEX_BLOCK_SIZE = 80,
};

// Offsets in bytes, unless they are called something else. 0 stands for what a version lacks.
struct ruby_layout {
	uint32_t thread_context, frame_size;
	uint32_t body_size, body_code, body_path, body_label, body_first_line, first_line_shift;
	uint32_t body_entries, body_entry_count, body_index, entry_size;
	uint32_t string_length, string_pointer, string_embedded, string_on_heap_flag;
	uint32_t embedded_length_mask, embedded_length_shift;
	uint32_t array_pointer, array_embedded, array_embedded_flag;
	uint32_t class_singleton_flag, class_path, class_attached;
	// Up to 3.1 those two are among the class's instance variables.
	uint32_t class_extension, extension_variables, table_bound, table_entries;
	uint32_t last_operator_id, last_builtin_serial;
};

struct ruby_version {
	uint32_t major, minor;
	struct ruby_layout layout;
};

extern const struct ruby_version ruby_versions[]; // Ends in zeroes.

struct ruby_config {
	struct ruby_layout layout;
	uint64_t symbols; // The address of the table of symbols, or 0.
	uint64_t tls_vector; // Where the pointer to a thread's TLS blocks is, from its thread
			     // pointer.
};

// A raw frame's function is its iseq's body, or for a method written in C its id. In the place of a
// stack address it has the class or module that owns the method, or 0. Its position is the index of
// the instruction, with these flags.
#define RUBY_FRAME_IS_ENTRY (1ULL << 32)
#define RUBY_FRAME_IS_C (1ULL << 33)

enum { FACT_INSTRUCTION }; // Any one. In threaded code it is an address in the interpreter's loop.

struct ruby_body {
	uint64_t code, path, label, entries, index;
	uint32_t size, first_line, entry_count;
};

// The masks show the verifier that the offsets are in bounds.
WALKER_INLINE uint64_t ruby_word(const uint64_t *words, uint32_t offset)
{
	return words[offset / 8 & 31];
}

WALKER_INLINE uint32_t ruby_half_word(const uint64_t *words, uint32_t offset)
{
	return ruby_word(words, offset) >> (offset & 4) * 8;
}

WALKER_INLINE struct ruby_body ruby_body_from(const struct ruby_layout *layout,
					      const uint64_t *words)
{
	return (struct ruby_body){
		.code = ruby_word(words, layout->body_code),
		.path = ruby_word(words, layout->body_path),
		.label = ruby_word(words, layout->body_label),
		.entries = ruby_word(words, layout->body_entries),
		.index = ruby_word(words, layout->body_index),
		.size = ruby_half_word(words, layout->body_size),
		.first_line =
			ruby_half_word(words, layout->body_first_line) >> layout->first_line_shift,
		.entry_count = ruby_half_word(words, layout->body_entry_count),
	};
}

// Code that is freed and made anew may get all the same addresses, so the label's text counts too.
WALKER_INLINE uint64_t ruby_identity(const struct ruby_body *body, const struct ruby_object *label)
{
	uint64_t hash = identity_mix(body->code, body->path);
	hash = identity_mix(hash, (uint64_t)body->size << 32 | body->first_line);
	hash = identity_mix(identity_mix(hash, body->label), label->words[2]);
	return identity_mix(identity_mix(hash, label->words[3]), label->words[4]);
}

WALKER_INLINE uint64_t ruby_index_size(uint64_t positions)
{
	uint64_t beyond = positions + INDEX_BLOCK_POSITIONS - 1 - INDEX_COUNTED_POSITIONS;
	return INDEX_HEAD_SIZE + beyond / INDEX_BLOCK_POSITIONS * INDEX_BLOCK_SIZE;
}

WALKER_INLINE uint64_t ruby_string_length(const struct ruby_layout *layout, const uint64_t *words)
{
	if (words[0] & layout->string_on_heap_flag || !layout->embedded_length_mask)
		return ruby_word(words, layout->string_length);
	return (words[0] & layout->embedded_length_mask) >> layout->embedded_length_shift;
}

WALKER_INLINE uint64_t ruby_string_bytes(const struct ruby_layout *layout, uint64_t address,
					 const uint64_t *words)
{
	return words[0] & layout->string_on_heap_flag ? ruby_word(words, layout->string_pointer) :
							address + layout->string_embedded;
}

WALKER_INLINE uint64_t ruby_array_items(const struct ruby_layout *layout, uint64_t address,
					const uint64_t *words)
{
	return words[0] & layout->array_embedded_flag ? address + layout->array_embedded :
							ruby_word(words, layout->array_pointer);
}

WALKER_INLINE uint64_t ruby_id_serial(const struct ruby_layout *layout, uint64_t id)
{
	return id > layout->last_operator_id ? id >> ID_SCOPE_BITS : id;
}
