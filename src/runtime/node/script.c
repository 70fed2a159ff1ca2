#include "runtime/node/script.h"

#include <ctype.h>

#include "base/containers/search.h"
#include "base/text.h"

enum { MAX_SOURCE_LENGTH = 128 << 20, CHUNK_BYTES = 64 << 10 };

void js_script_destroy(struct js_script *script)
{
	if (!script)
		return;
	free(script->file);
	vector_deinit(&script->line_ends);
	free(script);
}

// ES modules are named by URL.
static char *path_of_name(const char *name)
{
	if (!text_starts_with(name, "file:///"))
		return string_copy(name);
	SCOPED(buffer_deinit) struct buffer path = { 0 };
	for (name += strlen("file://"); *name && *name != '?' && *name != '#'; name++) {
		if (*name == '%' && isxdigit((uint8_t)name[1]) && isxdigit((uint8_t)name[2])) {
			buffer_put_u8(&path, strtoul((char[]){ name[1], name[2], 0 }, NULL, 16));
			name += 2;
		} else {
			buffer_put_u8(&path, *name);
		}
	}
	return string_copy(buffer_text(&path));
}

struct line_scan {
	u32_vector *ends;
	uint32_t offset;
	bool after_return;
};

// JavaScript ends a line with LF, CR, CR LF, or either of Unicode's two separators.
static void scan_characters(struct line_scan *scan, const uint8_t *bytes, size_t count,
			    unsigned width)
{
	for (size_t i = 0; i < count; i++, scan->offset++) {
		uint32_t unit = width == 1 ? bytes[i] : bytes[2 * i] | bytes[2 * i + 1] << 8;
		if (unit == '\n' && scan->after_return)
			*vector_last(scan->ends) = scan->offset;
		else if (unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029)
			vector_push(scan->ends, scan->offset);
		scan->after_return = unit == '\r';
	}
}

// Returns false if it is worth trying again. A source past the limits gets no lines.
static bool find_line_ends(struct v8_heap *heap, uint64_t source, struct js_script *script)
{
	SCOPED(vector_release) piece_vector pieces = { 0 };
	if (!heap_string_pieces(heap, source, &pieces))
		return heap_type(heap, source) != NO_TYPE;
	SCOPED(memory_release) uint8_t *chunk = memory_resize(NULL, CHUNK_BYTES, 1);
	struct line_scan scan = { &script->line_ends };
	vector_for_each(piece, &pieces) {
		if (piece->length > MAX_SOURCE_LENGTH - scan.offset)
			return true;
		for (size_t done = 0, count; done < piece->length; done += count) {
			count = MIN(piece->length - done, CHUNK_BYTES / piece->width);
			if (scan.ends->count > MAX_LINE)
				return true;
			if (!target_read_fresh(heap->memory, piece->address + done * piece->width,
					       chunk, count * piece->width))
				return false;
			scan_characters(&scan, chunk, count, piece->width);
		}
	}
	script->has_source = true;
	return true;
}

struct js_script *js_script_read(struct v8_heap *heap, uint64_t address)
{
	const struct v8_layout *layout = heap->layout;
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	uint64_t name_object = heap_follow(heap, address, layout->script_name);
	if (heap_type(heap, name_object) != layout->oddball_type &&
	    !heap_text(heap, name_object, &name))
		return NULL;
	struct js_script *script = NEW(struct js_script);
	script->file = path_of_name(buffer_text(&name));
	script->is_library =
		text_starts_with(script->file, "node:") || strstr(script->file, "/node_modules/");
	script->line_offset = v8_smi(heap_word(heap, address, layout->script_line_offset));
	if (find_line_ends(heap, heap_follow(heap, address, layout->script_source), script))
		return script;
	js_script_destroy(script);
	return NULL;
}

uint32_t js_script_line(const struct js_script *script, int64_t source_offset)
{
	if (!script->has_source || source_offset < 0)
		return 0;
	size_t low = partition_point(i, script->line_ends.count,
				     script->line_ends.items[i] < source_offset);
	int64_t line = (int64_t)low + 1 + script->line_offset;
	return line > 0 && line <= MAX_LINE ? line : 0;
}

// Bit 0 marks a place in V8's own sources. Both numbers are stored plus one.
struct source_position source_position_unpack(uint64_t bits)
{
	int64_t source_offset = bits & 1 ? 0 : bits >> 1 & ((1 << 30) - 1);
	return (struct source_position){ source_offset - 1, bits >> 31 & UINT16_MAX };
}

struct position_reader position_reader_make(const struct buffer *table)
{
	return (struct position_reader){ cursor_make(table->bytes, table->size, false), -1 };
}

// An entry is two differences, in zigzag form. The sign of the first only marks a statement.
bool position_reader_next(struct position_reader *reader)
{
	reader->code_offset += (uint32_t)(cursor_uleb(&reader->bytes) >> 1);
	uint64_t zigzag = cursor_uleb(&reader->bytes);
	reader->position_bits += zigzag >> 1 ^ -(zigzag & 1);
	return !reader->bytes.failed && reader->code_offset <= INT32_MAX;
}

void line_table_add(line_table *table, int64_t code_offset, uint32_t line, uint32_t inlining)
{
	if (!table->count || vector_last(table)->line != line ||
	    vector_last(table)->inlining != inlining)
		vector_push(table, (struct code_line){ (int32_t)code_offset, line, inlining });
}

struct code_line line_table_find(const line_table *table, int64_t code_offset)
{
	size_t low = partition_point(i, table->count, table->items[i].code_offset <= code_offset);
	return low ? table->items[low - 1] : (struct code_line){ 0 };
}
