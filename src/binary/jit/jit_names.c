#include "binary/jit/jit_names.h"

#include "base/text.h"

enum { DUMP_MAGIC = 0x4a695444, DUMP_HEADER_SIZE = 40, JIT_RECORD_HEADER_SIZE = 16 };
enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO };
enum { FLAG_CYCLE_TIMES = 1 };
// V8 counts on the header of the ELF file in which perf would put each function.
#define V8_PADDING 0xdeadbeef
enum { V8_LINE_BIAS = 0x40 };
// A tag is a serial number and a source. It leaves the top bit clear, which marks kernel addresses.
enum { TAG_SHIFT = 48, SOURCE_BITS = 2, SERIAL_COUNT = (1 << 13) - 1 };
#define TAG_MASK (UINT64_C(0x7fff) << TAG_SHIFT)

void jit_names_deinit(struct jit_names *names)
{
	for (size_t source = 0; source < JIT_SOURCE_COUNT; source++)
		symbol_log_deinit(&names->logs[source]);
	id_map_deinit(&names->by_code_index);
}

uint64_t jit_offset_address(uint64_t offset)
{
	return offset & ~TAG_MASK;
}

static struct logged_symbol *add_symbol(struct jit_names *names, enum jit_source source,
					struct symbol symbol)
{
	struct symbol_log *log = &names->logs[source];
	log->tag_mask = TAG_MASK;
	if ((symbol.start | symbol.size | (symbol.start + symbol.size)) >> TAG_SHIFT)
		return NULL;
	struct logged_symbol *logged = symbol_log_add(log, &symbol);
	if (logged)
		logged->symbol.start |=
			((logged->serial % SERIAL_COUNT + 1) << SOURCE_BITS | source) << TAG_SHIFT;
	return logged;
}

void jit_names_add_recorded(struct jit_names *names, const struct symbol *symbol)
{
	add_symbol(
		names, JIT_RECORDING,
		(struct symbol){ jit_offset_address(symbol->start), symbol->size, symbol->name });
}

void jit_names_read_map(struct jit_names *names, struct buffer *text)
{
	struct lines lines = lines_make(text);
	for (char *line; (line = lines_next(&lines));) {
		struct symbol symbol = { 0 };
		if (!text_take_hex(&line, &symbol.start) || !text_take_hex(&line, &symbol.size))
			continue;
		symbol.name = line + strspn(line, " \t");
		if (symbol.name != line)
			add_symbol(names, JIT_MAP, symbol);
	}
}

static void add_function(struct jit_names *names, const struct symbol *symbol,
			 struct jit_function function, uint64_t code_index)
{
	struct logged_symbol *logged = add_symbol(names, JIT_DUMP, *symbol);
	if (!logged)
		return;
	struct jit_function *kept = arena_alloc(&names->logs[JIT_DUMP].arena, sizeof *kept);
	*kept = function;
	kept->symbol = &logged->symbol;
	logged->detail = kept;
	id_map_put(&names->by_code_index, code_index)->pointer = kept;
}

static void read_load(struct jit_names *names, struct cursor *c, uint64_t time_ns, uint64_t end)
{
	struct jit_function function = { .time_ns = time_ns };
	cursor_take(c, 2, sizeof(uint64_t)); // The pid and tid, and the address once more.
	struct symbol symbol = { .start = cursor_u64(c) };
	symbol.size = cursor_u64(c);
	uint64_t code_index = cursor_u64(c);
	symbol.name = cursor_string(c);
	function.code_position = end - c->left;
	cursor_take(c, symbol.size, 1);
	if (names->pending.address == symbol.start) {
		function.lines = names->pending.items;
		function.line_count = names->pending.count;
	}
	names->pending = (struct jit_pending_lines){ 0 };
	if (!c->failed)
		add_function(names, &symbol, function, code_index);
}

static void read_move(struct jit_names *names, struct cursor *c, uint64_t time_ns)
{
	cursor_take(c, 3, sizeof(uint64_t)); // The pid and tid, the address, and the old one.
	uint64_t address = cursor_u64(c);
	cursor_u64(c); // The size stays.
	uint64_t code_index = cursor_u64(c);
	const struct jit_function *old = id_map_get(&names->by_code_index, code_index);
	if (!old || c->failed)
		return;
	struct jit_function function = *old;
	function.time_ns = time_ns;
	add_function(names, &(struct symbol){ address, old->symbol->size, old->symbol->name },
		     function, code_index);
}

static void read_lines(struct jit_names *names, struct cursor *c)
{
	enum { SMALLEST_ENTRY = 17 };
	uint64_t address = cursor_u64(c), count = cursor_u64(c);
	if (count > c->left / SMALLEST_ENTRY)
		return;
	struct arena *arena = &names->logs[JIT_DUMP].arena;
	struct jit_line *lines = arena_alloc(arena, count * sizeof *lines);
	const char *last_file = "";
	for (size_t i = 0; i < count; i++) {
		lines[i].distance = cursor_u64(c) - address - names->line_bias;
		lines[i].line = cursor_u32(c);
		cursor_u32(c); // The column, or a discriminator.
		const char *file = cursor_string(c);
		if (!text_equal(file, last_file) && !text_equal(file, "\xff")) // That says "ditto".
			last_file = arena_string(arena, file, strlen(file));
		lines[i].file = last_file;
	}
	if (!c->failed)
		names->pending = (struct jit_pending_lines){ address, lines, count };
}

static struct error *read_header(struct jit_names *names, struct cursor c, uint64_t *position)
{
	uint32_t magic = cursor_u32(&c);
	names->swap = c.swap = magic != DUMP_MAGIC;
	cursor_u32(&c); // The version.
	uint32_t size = cursor_u32(&c);
	cursor_u32(&c); // The machine.
	names->line_bias = cursor_u32(&c) == V8_PADDING ? V8_LINE_BIAS : 0;
	cursor_take(&c, 3, sizeof(uint32_t)); // The pid and a time.
	names->cycle_times = cursor_u64(&c) & FLAG_CYCLE_TIMES;
	if ((c.swap && magic != __builtin_bswap32(DUMP_MAGIC)) || size < DUMP_HEADER_SIZE)
		return error_create(0, "not a jitdump");
	names->has_header = true;
	*position = size;
	return NULL;
}

struct error *jit_names_read_dump(struct jit_names *names, const uint8_t *bytes, size_t size,
				  uint64_t *position)
{
	if (!names->has_header) {
		if (size < DUMP_HEADER_SIZE)
			return NULL;
		struct error *err = read_header(names, cursor_make(bytes, size, false), position);
		if (err)
			return err;
	}
	struct cursor c = cursor_make(bytes, size, names->swap);
	cursor_take(&c, *position, 1);
	for (;;) {
		uint32_t type = cursor_u32(&c), record_size = cursor_u32(&c);
		uint64_t time_ns = cursor_u64(&c);
		if (!c.failed &&
		    (record_size < JIT_RECORD_HEADER_SIZE || record_size > MAX_JIT_RECORD_SIZE))
			return error_create(0, "the record at %#jx has a size of %u",
					    (uintmax_t)*position, record_size);
		struct cursor body = cursor_split(&c, record_size - JIT_RECORD_HEADER_SIZE);
		if (c.failed)
			return NULL;
		*position += record_size;
		if (type == JIT_CODE_LOAD)
			read_load(names, &body, time_ns, *position);
		else if (type == JIT_CODE_MOVE)
			read_move(names, &body, time_ns);
		else if (type == JIT_CODE_DEBUG_INFO)
			read_lines(names, &body);
	}
}

static bool was_loaded_by(const struct logged_symbol *logged, uint64_t time_ns)
{
	return ((const struct jit_function *)logged->detail)->time_ns <= time_ns;
}

static bool has_tag(const struct logged_symbol *logged, uint64_t tag)
{
	return (logged->symbol.start & TAG_MASK) == tag;
}

static const struct logged_symbol *find_symbol(const struct jit_names *names, uint64_t offset)
{
	uint64_t tag = offset & TAG_MASK;
	const struct logged_symbol *logged = NULL;
	for (size_t source = 0; source < JIT_SOURCE_COUNT && !logged; source++)
		logged = symbol_log_find(&names->logs[source], offset - tag, tag ? has_tag : NULL,
					 tag);
	return logged;
}

uint64_t jit_names_offset(const struct jit_names *names, uint64_t address, uint64_t time_ns)
{
	const struct logged_symbol *logged = NULL;
	if (!names->cycle_times)
		logged = symbol_log_find(&names->logs[JIT_DUMP], address, was_loaded_by, time_ns);
	if (!logged) // Also if the two clocks differ, or the code ran before it was announced.
		logged = find_symbol(names, address);
	return logged ? address | (logged->symbol.start & TAG_MASK) : address;
}

const struct jit_function *jit_names_function(const struct jit_names *names, uint64_t offset)
{
	const struct logged_symbol *logged = find_symbol(names, offset);
	return logged ? logged->detail : NULL;
}

const struct symbol *jit_names_symbol(const struct jit_names *names, uint64_t offset)
{
	const struct logged_symbol *logged = find_symbol(names, offset);
	return logged ? &logged->symbol : NULL;
}

const struct jit_line *jit_names_line(const struct jit_names *names, uint64_t offset)
{
	const struct jit_function *function = jit_names_function(names, offset);
	const struct jit_line *found = NULL;
	for (size_t i = 0; function && i < function->line_count; i++)
		if (function->lines[i].distance <=
		    jit_offset_address(offset) - jit_offset_address(function->symbol->start))
			found = &function->lines[i];
	return found;
}
