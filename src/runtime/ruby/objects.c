#include "runtime/ruby/objects.h"

#include "base/text.h"

enum { MAX_CLASS_VARIABLES = 64 };

// Gives its type, or 0 if there is none.
static unsigned read_object(const struct ruby_heap *heap, uint64_t address, struct ruby_object *out)
{
	*out = (struct ruby_object){ 0 };
	if (address > UINT8_MAX && address % 8 == 0) // Otherwise it is nil, a number or the like.
		target_read(heap->memory, address, out, sizeof *out);
	return out->words[0] & OBJECT_TYPE_MASK;
}

bool ruby_put_string(const struct ruby_heap *heap, uint64_t string, struct buffer *out)
{
	const struct ruby_layout *layout = &heap->config->layout;
	struct ruby_object object;
	return read_object(heap, string, &object) == OBJECT_STRING &&
	       target_bytes(heap->memory, ruby_string_bytes(layout, string, object.words),
			    ruby_string_length(layout, object.words), out);
}

// 0 if it is no array.
static uint64_t read_item(const struct ruby_heap *heap, uint64_t array, uint64_t index)
{
	struct ruby_object object;
	if (read_object(heap, array, &object) != OBJECT_ARRAY)
		return 0;
	return target_u64(heap->memory,
			  ruby_array_items(&heap->config->layout, array, object.words) + 8 * index);
}

bool ruby_put_symbol(const struct ruby_heap *heap, uint64_t id, struct buffer *out)
{
	uint64_t serial = ruby_id_serial(&heap->config->layout, id);
	uint64_t chunks = target_u64(heap->memory, heap->config->symbols + SYMBOLS_CHUNKS);
	uint64_t chunk = read_item(heap, chunks, serial / SYMBOLS_PER_CHUNK);
	return ruby_put_string(heap, read_item(heap, chunk, serial % SYMBOLS_PER_CHUNK * 2), out);
}

bool ruby_put_path(const struct ruby_heap *heap, uint64_t path, struct buffer *out)
{
	return ruby_put_string(heap, path, out) ||
	       ruby_put_string(heap, read_item(heap, path, 1), out) ||
	       ruby_put_string(heap, read_item(heap, path, 0), out);
}

static uint64_t find_class_variable(const struct ruby_heap *heap, uint64_t class, const char *name)
{
	const struct ruby_layout *layout = &heap->config->layout;
	struct target_memory *memory = heap->memory;
	uint64_t extension = target_u64(memory, class + layout->class_extension);
	uint64_t table = target_u64(memory, extension + layout->extension_variables);
	uint64_t count = table ? target_u64(memory, table + layout->table_bound) : 0;
	uint64_t entries = table ? target_u64(memory, table + layout->table_entries) : 0;
	for (uint64_t i = 0; i < MIN(count, MAX_CLASS_VARIABLES); i++) {
		struct {
			uint64_t hash, id, value;
		} entry;
		SCOPED(buffer_deinit) struct buffer key = { 0 };
		if (target_read(memory, entries + i * sizeof entry, &entry, sizeof entry) &&
		    ruby_put_symbol(heap, entry.id, &key) && text_equal(buffer_text(&key), name))
			return entry.value;
	}
	return 0;
}

// A property of a class, which lies at an offset or else in a hidden instance variable.
static uint64_t read_property(const struct ruby_heap *heap, uint64_t class, uint32_t offset,
			      const char *variable)
{
	return offset ? target_u64(heap->memory, class + offset) :
			find_class_variable(heap, class, variable);
}

static bool read_module(const struct ruby_heap *heap, uint64_t address, bool *is_singleton)
{
	struct ruby_object object;
	unsigned type = read_object(heap, address, &object);
	*is_singleton =
		type == OBJECT_CLASS && object.words[0] & heap->config->layout.class_singleton_flag;
	return type == OBJECT_CLASS || type == OBJECT_MODULE;
}

void ruby_put_qualifier(const struct ruby_heap *heap, uint64_t owner, struct buffer *out)
{
	const struct ruby_layout *layout = &heap->config->layout;
	bool is_singleton, unused;
	if (!read_module(heap, owner, &is_singleton))
		return;
	if (is_singleton)
		owner = read_property(heap, owner, layout->class_attached, "__attached__");
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	if (read_module(heap, owner, &unused) &&
	    ruby_put_string(heap, read_property(heap, owner, layout->class_path, "__classpath__"),
			    &name) &&
	    buffer_text(&name)[0] != '#') // As in "#<Class:0x00007f2c>::Inner".
		buffer_printf(out, "%s%c", buffer_text(&name), is_singleton ? '.' : '#');
}
