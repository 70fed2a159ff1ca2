#include "binary/jit/jit_names.h"

#include "base/containers/search.h"
#include "base/text.h"

enum { DUMP_MAGIC = 0x4a695444, DUMP_HEADER_SIZE = 40, JIT_RECORD_HEADER_SIZE = 16 };
enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_CODE_DEBUG_INFO };
enum { FLAG_CYCLE_TIMES = 1 };
// V8 counts on the header of the ELF file in which perf would put each function.
#define V8_PADDING 0xdeadbeef
enum { V8_LINE_BIAS = 0x40 };
// An offset has a mark that no user address has, a source, a serial number, and a distance. It
// leaves the top bit clear, which marks kernel addresses.
enum { DISTANCE_BITS = 30, SERIAL_BITS = 30, SOURCE_SHIFT = 60, MARK_SHIFT = 62 };

void jit_names_deinit(struct jit_names *names)
{
	for (size_t source = 0; source < JIT_SOURCE_COUNT; source++) {
		symbol_log_deinit(&names->sources[source].log);
		vector_deinit(&names->sources[source].arrivals);
	}
	id_map_deinit(&names->by_code_index);
}

static struct logged_symbol *add_symbol(struct jit_names *names, enum jit_source source,
					const struct symbol *symbol, uint64_t time_ns)
{
	struct jit_history *history = &names->sources[source];
	uint64_t index = history->arrivals.count;
	if (symbol->start >> MARK_SHIFT || symbol->size >> DISTANCE_BITS || index >> SERIAL_BITS)
		return NULL;
	struct logged_symbol *logged = symbol_log_add(&history->log, symbol);
	if (!logged)
		return NULL;
	logged->symbol.start = UINT64_C(1) << MARK_SHIFT | (uint64_t)source << SOURCE_SHIFT |
			       index << DISTANCE_BITS;
	if (index)
		time_ns = MAX(time_ns, vector_last(&history->arrivals)->time_ns);
	vector_push(&history->arrivals, (struct jit_arrival){ logged, time_ns });
	return logged;
}

void jit_names_add_recorded(struct jit_names *names, const struct symbol *symbol, uint64_t time_ns)
{
	// Files without times have a tag above each address.
	const uint64_t address_mask = (UINT64_C(1) << 48) - 1;
	struct symbol plain = { time_ns ? symbol->start : symbol->start & address_mask,
				symbol->size, symbol->name };
	add_symbol(names, JIT_RECORDING, &plain, time_ns);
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
			add_symbol(names, JIT_MAP, &symbol, 0);
	}
}

static void add_function(struct jit_names *names, const struct symbol *symbol,
			 struct jit_function function, uint64_t code_index, uint64_t time_ns)
{
	struct logged_symbol *logged =
		add_symbol(names, JIT_DUMP, symbol, names->cycle_times ? 0 : time_ns);
	if (!logged)
		return;
	struct jit_function *kept = arena_alloc(&names->sources[JIT_DUMP].log.arena, sizeof *kept);
	*kept = function;
	kept->symbol = &logged->symbol;
	logged->detail = kept;
	id_map_put(&names->by_code_index, code_index)->pointer = kept;
}

static void read_load(struct jit_names *names, struct cursor *c, uint64_t time_ns, uint64_t end)
{
	struct jit_function function = { 0 };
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
		add_function(names, &symbol, function, code_index, time_ns);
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
	add_function(names, &(struct symbol){ address, old->symbol->size, old->symbol->name }, *old,
		     code_index, time_ns);
}

static void read_lines(struct jit_names *names, struct cursor *c)
{
	enum { SMALLEST_ENTRY = 17 };
	uint64_t address = cursor_u64(c), count = cursor_u64(c);
	if (count > c->left / SMALLEST_ENTRY)
		return;
	struct arena *arena = &names->sources[JIT_DUMP].log.arena;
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

static const struct logged_symbol *find_at_time(const struct jit_history *history, uint64_t address,
						uint64_t time_ns)
{
	size_t low = partition_point(i, history->arrivals.count,
				     history->arrivals.items[i].time_ns <= time_ns);
	const struct logged_symbol *logged = symbol_log_find_among(&history->log, address, low);
	// The two clocks may differ, or the code ran before it was announced.
	return logged || low == history->arrivals.count ? logged :
							  symbol_log_find(&history->log, address);
}

uint64_t jit_names_offset(const struct jit_names *names, uint64_t address, uint64_t time_ns)
{
	for (size_t source = 0; source < JIT_SOURCE_COUNT; source++) {
		const struct logged_symbol *logged =
			find_at_time(&names->sources[source], address, time_ns);
		if (logged)
			return logged->symbol.start + (address - logged->start);
	}
	return address;
}

// NULL for a plain address.
static const struct logged_symbol *symbol_of_offset(const struct jit_names *names, uint64_t offset)
{
	uint64_t source = (offset >> SOURCE_SHIFT) - (1 << (MARK_SHIFT - SOURCE_SHIFT));
	uint64_t index = offset >> DISTANCE_BITS & ((1 << SERIAL_BITS) - 1);
	return source < JIT_SOURCE_COUNT && index < names->sources[source].arrivals.count ?
		       names->sources[source].arrivals.items[index].logged :
		       NULL;
}

uint64_t jit_names_address(const struct jit_names *names, uint64_t offset)
{
	const struct logged_symbol *logged = symbol_of_offset(names, offset);
	return logged ? logged->start + (offset - logged->symbol.start) : offset;
}

static const struct logged_symbol *find_symbol(const struct jit_names *names, uint64_t offset)
{
	if (!symbol_of_offset(names, offset))
		offset = jit_names_offset(names, offset, UINT64_MAX);
	const struct logged_symbol *logged = symbol_of_offset(names, offset);
	return logged && offset - logged->symbol.start < logged->symbol.size ? logged : NULL;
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
		    jit_names_address(names, offset) -
			    jit_names_address(names, function->symbol->start))
			found = &function->lines[i];
	return found;
}
