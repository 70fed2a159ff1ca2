// Follows a Ruby thread's control frames, in BPF. layout.h says what a raw frame holds.
#pragma once

#include "runtime/ruby/layout.h"
#include "runtime/walker.h"

enum { AT_TLS_VECTOR, AT_TLS_WORD, AT_FRAME, AT_END }; // In the walker's cursor.
enum { TLS_VECTOR_WORDS = 8, TLS_BLOCK_WORDS = 4, MAX_NESTING = 6, MAX_STACK_WORDS = 1 << 28 };

// What the walker's buffer holds. Each array has the room that ruby_word needs.
struct ruby_buffer {
	uint64_t body[32], object[32];
	struct ruby_context context;
	struct ruby_control_frame frame;
	struct ruby_environment environment;
	struct ruby_method_entry method;
};

WALKER_INLINE struct ruby_buffer *ruby_buffer_of(const struct walker *walker)
{
	return (struct ruby_buffer *)walker->state->buffer;
}

WALKER_INLINE const struct ruby_layout *ruby_layout_of(const struct walker *walker)
{
	return &((const struct ruby_config *)walker->config)->layout;
}

WALKER_INLINE bool walker_begin(const struct walker *walker)
{
	const struct ruby_config *config = walker->config;
	uint64_t *at = walker->state->cursor;
	at[AT_TLS_VECTOR] = walker_word(walker, walker->state->tls + config->tls_vector);
	return at[AT_TLS_VECTOR];
}

// Moves the cursor to a context's frames, if that is what lies at the address.
WALKER_INLINE void ruby_enter_context(const struct walker *walker, uint64_t address)
{
	struct ruby_context *context = &ruby_buffer_of(walker)->context;
	if (!address || !walker_read(walker, address, context, sizeof *context) ||
	    context->stack_words > MAX_STACK_WORDS ||
	    context->frame - context->stack > 8 * context->stack_words ||
	    walker_word(walker, context->thread + ruby_layout_of(walker)->thread_context) !=
		    address)
		return;
	walker->state->cursor[AT_FRAME] = context->frame;
	walker->state->cursor[AT_END] = context->stack + 8 * context->stack_words;
}

// A thread's context is in a thread-local variable, which from 3.3 on has no symbol. So each word
// at the start of the first TLS blocks is tried. Ruby's block is the very first, unless a library
// is preloaded. A thread that has no context is not one of Ruby's.
WALKER_INLINE bool ruby_search(const struct walker *walker)
{
	uint64_t *at = walker->state->cursor;
	uint64_t slot = 1 + at[AT_TLS_WORD] / TLS_BLOCK_WORDS,
		 word = at[AT_TLS_WORD] % TLS_BLOCK_WORDS;
	uint64_t block = walker_word(walker, at[AT_TLS_VECTOR] + 8 * slot);
	at[AT_TLS_WORD] += block ? 1 : TLS_BLOCK_WORDS;
	if (block)
		ruby_enter_context(walker, walker_word(walker, block + 8 * word));
	return slot <= TLS_VECTOR_WORDS;
}

// Reads an object into the buffer, and sends it along.
WALKER_INLINE const uint64_t *ruby_snapshot_object(const struct walker *walker, uint64_t address)
{
	uint64_t *words = ruby_buffer_of(walker)->object;
	walker_read(walker, address, words, sizeof(struct ruby_object));
	walker_snapshot(walker, address, sizeof(struct ruby_object));
	return words;
}

WALKER_INLINE void ruby_snapshot_string(const struct walker *walker, uint64_t address)
{
	const struct ruby_layout *layout = ruby_layout_of(walker);
	const uint64_t *words = ruby_snapshot_object(walker, address);
	walker_snapshot(walker, ruby_string_bytes(layout, address, words),
			ruby_string_length(layout, words));
}

WALKER_INLINE uint64_t ruby_snapshot_word(const struct walker *walker, uint64_t address)
{
	walker_snapshot(walker, address, 8);
	return walker_word(walker, address);
}

WALKER_INLINE uint64_t ruby_snapshot_item(const struct walker *walker, uint64_t array,
					  uint64_t index)
{
	const uint64_t *words = ruby_snapshot_object(walker, array);
	return ruby_snapshot_word(walker, ruby_array_items(ruby_layout_of(walker), array, words) +
						  8 * index);
}

WALKER_INLINE bool ruby_read_environment(const struct walker *walker, uint64_t pointer)
{
	struct ruby_environment *environment = &ruby_buffer_of(walker)->environment;
	return walker_read(walker, (pointer & ~3ULL) + 8 - sizeof *environment, environment,
			   sizeof *environment);
}

// Reads the entry of the method that the current environment belongs to, if there is one.
WALKER_INLINE bool ruby_read_method(const struct walker *walker)
{
	const struct ruby_environment *environment = &ruby_buffer_of(walker)->environment;
	struct ruby_method_entry *method = &ruby_buffer_of(walker)->method;
	for (int i = 0; i < MAX_NESTING && !(environment->flags & ENVIRONMENT_FLAG_LOCAL); i++)
		ruby_read_environment(walker, environment->previous);
	uint64_t magic = environment->flags & FRAME_MAGIC_MASK;
	if (magic != FRAME_MAGIC_METHOD && magic != FRAME_MAGIC_CFUNC)
		return false;
	walker_read(walker, environment->method, method, sizeof *method);
	if ((method->flags & MEMO_TYPE_MASK) == MEMO_SPECIAL_VARIABLES)
		walker_read(walker, method->defined_class, method, sizeof *method);
	return (method->flags & MEMO_TYPE_MASK) == MEMO_METHOD_ENTRY;
}

WALKER_INLINE bool ruby_describe_c_method(const struct walker *walker, struct raw_frame *out)
{
	const struct ruby_config *config = walker->config;
	out->function = ruby_buffer_of(walker)->method.called_id;
	out->position = RUBY_FRAME_IS_C;
	if (walker_is_new(walker, out)) {
		uint64_t serial = ruby_id_serial(&config->layout, out->function);
		uint64_t chunks = ruby_snapshot_word(walker, config->symbols + SYMBOLS_CHUNKS);
		uint64_t chunk = ruby_snapshot_item(walker, chunks, serial / SYMBOLS_PER_CHUNK);
		ruby_snapshot_string(
			walker, ruby_snapshot_item(walker, chunk, serial % SYMBOLS_PER_CHUNK * 2));
	}
	return out->stack_address;
}

// A file's own code is freed once it has run, and all code when the process ends.
WALKER_INLINE void ruby_snapshot_body(const struct walker *walker, uint64_t address,
				      const struct ruby_body *body)
{
	walker_snapshot(walker, address, 8ULL * BODY_HEAD_WORDS);
	ruby_snapshot_string(walker, body->label);
	bool has_real_path = (walker_word(walker, body->path) & OBJECT_TYPE_MASK) == OBJECT_ARRAY;
	if (has_real_path)
		ruby_snapshot_string(walker, ruby_snapshot_item(walker, body->path, 1));
	ruby_snapshot_string(walker, has_real_path ? ruby_snapshot_item(walker, body->path, 0) :
						     body->path);
	walker_snapshot(walker, body->entries,
			(uint64_t)body->entry_count * ruby_layout_of(walker)->entry_size);
	walker_snapshot(walker, body->index, ruby_index_size(body->size));
}

WALKER_INLINE bool ruby_describe_iseq(const struct walker *walker, struct raw_frame *out)
{
	struct ruby_buffer *buffer = ruby_buffer_of(walker);
	uint64_t *facts = walker->state->report.facts;
	out->function = walker_word(walker, buffer->frame.iseq + ISEQ_BODY);
	if (!walker_read(walker, out->function, buffer->body, 8 * BODY_HEAD_WORDS))
		return false;
	struct ruby_body body = ruby_body_from(ruby_layout_of(walker), buffer->body);
	walker_read(walker, body.label, buffer->object, sizeof(struct ruby_object));
	out->identity = ruby_identity(&body, (const struct ruby_object *)buffer->object);
	out->position |= (uint32_t)((buffer->frame.pc - body.code) / 8);
	if (!facts[FACT_INSTRUCTION])
		facts[FACT_INSTRUCTION] = walker_word(walker, body.code);
	if (walker_is_new(walker, out))
		ruby_snapshot_body(walker, out->function, &body);
	return true;
}

WALKER_INLINE bool walker_step(const struct walker *walker)
{
	struct ruby_buffer *buffer = ruby_buffer_of(walker);
	uint64_t *at = walker->state->cursor;
	if (!at[AT_END])
		return ruby_search(walker);
	if (at[AT_FRAME] >= at[AT_END])
		return false;
	if (!walker_read(walker, at[AT_FRAME], &buffer->frame, sizeof buffer->frame) ||
	    !ruby_read_environment(walker, buffer->frame.environment))
		return walker_fail(walker);
	at[AT_FRAME] += ruby_layout_of(walker)->frame_size;
	uint64_t flags = buffer->environment.flags, magic = flags & FRAME_MAGIC_MASK;
	// A block written in C has no name. A top frame with no pc is an extension being loaded.
	if (magic == FRAME_MAGIC_IFUNC || magic == FRAME_MAGIC_DUMMY ||
	    (magic == FRAME_MAGIC_TOP && !buffer->frame.pc))
		return true;
	struct raw_frame found = { .position =
					   flags & FRAME_FLAG_FINISH ? RUBY_FRAME_IS_ENTRY : 0 };
	if (ruby_read_method(walker))
		found.stack_address = buffer->method.owner;
	if (magic == FRAME_MAGIC_CFUNC ? ruby_describe_c_method(walker, &found) :
					 ruby_describe_iseq(walker, &found))
		return walker_push(walker, found);
	// Ruby counts a new frame just before it fills it in.
	return !walker->state->report.frame_count || walker_fail(walker);
}
