#include "runtime/ruby/methods.h"

#include "base/text.h"

enum { MAX_POSITIONS = 1 << 20, MAX_KNOWN_BYTES = 32 << 20 };

struct ruby_method {
	uint32_t function, position_count;
	uint32_t lines[]; // By position.
};

void ruby_methods_deinit(struct ruby_methods *methods)
{
	id_map_for_each(entry, &methods->known)
		free(entry->pointer);
	id_map_deinit(&methods->known);
	*methods = (struct ruby_methods){ 0 };
}

static size_t method_size(uint32_t position_count)
{
	return sizeof(struct ruby_method) + position_count * sizeof(uint32_t);
}

static struct ruby_method *method_create(uint32_t function, uint32_t position_count)
{
	struct ruby_method *method = memory_alloc(1, method_size(position_count));
	*method = (struct ruby_method){ function, position_count };
	return method;
}

// How many entries begin at or before a position, given how many begin before it.
static uint32_t count_entries(const uint64_t *index, uint32_t position, uint32_t before)
{
	if (position < INDEX_COUNTED_POSITIONS)
		return index[position / INDEX_COUNTS_PER_WORD] >>
			       position % INDEX_COUNTS_PER_WORD * 7 &
		       0x7f;
	position -= INDEX_COUNTED_POSITIONS;
	uint32_t block = position / INDEX_BLOCK_POSITIONS, bit = position % INDEX_BLOCK_POSITIONS;
	const uint64_t *bits =
		index + (INDEX_HEAD_SIZE + block * INDEX_BLOCK_SIZE + INDEX_BLOCK_BITS) / 8;
	return before + (bits[bit / 64] >> bit % 64 & 1);
}

// Leaves the lines 0 if they cannot be read.
static void read_lines(const struct ruby_heap *heap, const struct ruby_body *body, uint32_t *lines)
{
	size_t entry_size = heap->config->layout.entry_size;
	size_t index_size = body->entry_count > 1 ? ruby_index_size(body->size) : 0;
	SCOPED(buffer_deinit) struct buffer entries = { 0 };
	SCOPED(buffer_deinit) struct buffer index = { 0 };
	if (body->entry_count > body->size ||
	    !target_read(heap->memory, body->entries,
			 buffer_extend(&entries, body->entry_count * entry_size),
			 body->entry_count * entry_size) ||
	    !target_read(heap->memory, body->index, buffer_extend(&index, index_size), index_size))
		return;
	uint32_t count = 1;
	for (uint32_t position = 0; position < body->size; position++) {
		if (index_size)
			count = count_entries((const uint64_t *)index.bytes, position, count);
		if (count - 1 < body->entry_count)
			memcpy(&lines[position], entries.bytes + (count - 1) * entry_size,
			       sizeof *lines);
	}
}

static bool is_library_file(const char *path)
{
	return strstr(path, "/lib/ruby/") || strstr(path, "/gems/") ||
	       text_starts_with(path, "<internal:");
}

// Names it as Ruby 3.4's backtraces do: "block (2 levels) in Store#find".
static struct ruby_method *read_iseq(struct runtime_process *process, const struct ruby_heap *heap,
				     const struct raw_frame *raw)
{
	uint64_t words[BODY_HEAD_WORDS];
	struct ruby_object label_object;
	if (!target_read(heap->memory, raw->function, words, sizeof words))
		return NULL;
	struct ruby_body body = ruby_body_from(&heap->config->layout, words);
	SCOPED(buffer_deinit) struct buffer label = { 0 };
	SCOPED(buffer_deinit) struct buffer path = { 0 };
	if (!target_read(heap->memory, body.label, &label_object, sizeof label_object))
		return NULL;
	if (ruby_identity(&body, &label_object) != raw->identity) {
		heap->memory->failure = LANGUAGE_GONE;
		return NULL;
	}
	if (!ruby_put_string(heap, body.label, &label) || !ruby_put_path(heap, body.path, &path))
		return NULL;

	const char *text = buffer_text(&label), *space = strrchr(text, ' ');
	const char *method_name = space ? space + 1 : text;
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	buffer_put(&name, text, method_name - text);
	ruby_put_qualifier(heap, raw->stack_address, &name);
	buffer_put_text(&name, method_name);
	uint32_t function = runtime_function(
		process, (struct language_function){
				 .name = buffer_text(&name),
				 .file = buffer_text(&path),
				 .start_line = body.first_line <= MAX_LINE ? body.first_line : 0,
				 .is_library = is_library_file(buffer_text(&path)) });
	struct ruby_method *method =
		method_create(function, body.size <= MAX_POSITIONS ? body.size : 0);
	if (method->position_count)
		read_lines(heap, &body, method->lines);
	return method;
}

static struct ruby_method *read_c_method(struct runtime_process *process,
					 const struct ruby_heap *heap, const struct raw_frame *raw)
{
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	ruby_put_qualifier(heap, raw->stack_address, &name);
	if (!ruby_put_symbol(heap, raw->function, &name))
		return NULL;
	struct language_function function = { .name = buffer_text(&name), .is_library = true };
	return method_create(runtime_function(process, function), 0);
}

struct interpreted_frame ruby_methods_find(struct ruby_methods *methods,
					   struct runtime_process *process,
					   const struct ruby_heap *heap,
					   const struct raw_frame *raw)
{
	struct interpreted_frame frame = { .is_entry = raw->position & RUBY_FRAME_IS_ENTRY };
	uint64_t key = hash_mix(hash_mix(raw->function, raw->identity), raw->stack_address);
	struct ruby_method *method = id_map_get(&methods->known, key);
	if (!method) {
		method = raw->position & RUBY_FRAME_IS_C ? read_c_method(process, heap, raw) :
							   read_iseq(process, heap, raw);
		if (!method)
			return frame;
		if (methods->bytes > MAX_KNOWN_BYTES)
			ruby_methods_deinit(methods);
		methods->bytes += method_size(method->position_count) + 2 * sizeof(struct id_entry);
		id_map_put(&methods->known, key)->pointer = method;
	}
	frame.function = method->function;
	// The pc has already moved past the instruction that is running.
	uint32_t position = MAX((uint32_t)raw->position, 1) - 1;
	if (position < method->position_count)
		frame.line = method->lines[position];
	return frame;
}
