#include "unwind/go_table.h"

#include "base/containers/search.h"

enum { WORD = 8, MAX_NAME_SIZE = 64 << 10 };
// Which of a function's further tables give the inlined call at an address, and list those calls.
enum { PCDATA_INLINED_INDEX = 2, FUNCDATA_INLINED_CALLS = 3 };
enum { FLAG_WRITES_SP = 2 };

static struct cursor from(struct cursor c, uint64_t offset)
{
	cursor_take(&c, offset, 1);
	return c;
}

static uint32_t u32_at(struct cursor c, uint64_t index)
{
	cursor_take(&c, index, sizeof(uint32_t));
	return cursor_u32(&c);
}

// Go 1.2 has one run of bytes, with the index first and all offsets counted from the header.
static void find_old_parts(struct go_table *table, struct cursor whole, struct cursor index)
{
	table->names = table->files = table->values = table->records = whole;
	table->index = index;
	cursor_take(&index, table->function_count, 2 * sizeof(uint64_t));
	table->units = from(whole, u32_at(from(index, WORD), 0));
}

static void find_parts(struct go_table *table, struct cursor whole, struct cursor *header)
{
	cursor_u64(header); // The number of files.
	if (table->layout >= GO_1_18)
		table->text = cursor_u64(header);
	uint64_t names = cursor_u64(header), units = cursor_u64(header);
	struct cursor rest = from(whole, names);
	table->names = cursor_split(&rest, units - names);
	table->units = from(whole, units);
	table->files = from(whole, cursor_u64(header));
	table->values = from(whole, cursor_u64(header));
	table->index = table->records = from(whole, cursor_u64(header));
	header->failed |= rest.failed || table->files.failed || table->values.failed;
}

// From Go 1.18 the index has 32-bit distances from the start of the code, and before that
// addresses.
static uint64_t index_word(const struct go_table *table, uint64_t number)
{
	if (table->layout >= GO_1_18)
		return u32_at(table->index, number);
	struct cursor c = from(table->index, number * WORD);
	return cursor_u64(&c);
}

bool go_table_init(struct go_table *table, const struct unwind_bytes *bytes)
{
	static const uint32_t magic_numbers[] = { [GO_1_2] = 0xfffffffb,
						  [GO_1_16] = 0xfffffffa,
						  [GO_1_18] = 0xfffffff0,
						  [GO_1_20] = 0xfffffff1 };
	struct cursor whole = cursor_make(bytes->bytes, bytes->size, TARGET_SWAP), c = whole;
	struct go_table found = { 0 };
	uint32_t magic = cursor_u32(&c);
	while (found.layout < GO_1_20 && magic_numbers[found.layout] != magic)
		found.layout++;
	uint16_t padding = cursor_u16(&c);
	found.instruction_size = cursor_u8(&c);
	if (magic_numbers[found.layout] != magic || padding || !found.instruction_size ||
	    cursor_u8(&c) != WORD)
		return false;
	found.function_count = cursor_u64(&c);
	if (found.layout == GO_1_2)
		find_old_parts(&found, whole, c);
	else
		find_parts(&found, whole, &c);
	struct cursor index = found.index;
	if (c.failed || !found.function_count ||
	    !cursor_take(&index, found.function_count, found.layout >= GO_1_18 ? WORD : 2 * WORD))
		return false;
	*table = found;
	return true;
}

uint64_t go_table_start(const struct go_table *table, uint64_t index)
{
	return table->text + index_word(table, 2 * index);
}

bool go_table_function(const struct go_table *table, uint64_t index, struct go_function *out)
{
	uint64_t start = go_table_start(table, index), end = go_table_start(table, index + 1);
	*out = (struct go_function){ start, end - start };
	struct cursor c = from(table->records, index_word(table, 2 * index + 1));
	cursor_take(&c, 1, table->layout >= GO_1_18 ? 4 : WORD); // The start once more.
	out->name = cursor_u32(&c);
	cursor_take(&c, 2, 4); // The size of the arguments, and where deferred calls run.
	out->frame_sizes = cursor_u32(&c);
	out->files = cursor_u32(&c);
	out->lines = cursor_u32(&c);
	uint32_t pcdata_count = cursor_u32(&c);
	out->unit = table->layout >= GO_1_16 ? cursor_u32(&c) : 0;
	out->start_line = table->layout >= GO_1_20 ? cursor_u32(&c) : 0;
	if (table->layout >= GO_1_18) {
		cursor_u8(
			&c); // A number for some of the runtime's functions, which releases change.
		out->writes_sp = cursor_u8(&c) & FLAG_WRITES_SP;
		cursor_u8(&c);
		uint8_t funcdata_count = cursor_u8(&c);
		out->inlined_calls = u32_at(c, (uint64_t)pcdata_count + FUNCDATA_INLINED_CALLS);
		if (pcdata_count > PCDATA_INLINED_INDEX &&
		    funcdata_count > FUNCDATA_INLINED_CALLS && out->inlined_calls != UINT32_MAX)
			out->inlined_indexes = u32_at(c, PCDATA_INLINED_INDEX);
	}
	return !c.failed && start < end;
}

bool go_table_find(const struct go_table *table, uint64_t elf_vaddr, struct go_function *out)
{
	size_t before =
		partition_point(i, table->function_count, go_table_start(table, i) <= elf_vaddr);
	return before && go_table_function(table, before - 1, out) &&
	       elf_vaddr - out->start < out->size;
}

static const char *string_at(struct cursor strings, uint32_t offset)
{
	struct cursor c = from(strings, offset);
	c.left = MIN(c.left, MAX_NAME_SIZE);
	const char *string = cursor_string(&c);
	return c.failed || !*string ? NULL : string;
}

const char *go_table_name(const struct go_table *table, uint32_t offset)
{
	return string_at(table->names, offset);
}

// A value table is a list of runs: how much the value changes, in zigzag form, and for how many
// instructions it then holds. It starts from -1, which is also the result where it says nothing.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t offset, uint64_t elf_vaddr)
{
	struct cursor c = from(table->values, offset);
	uint64_t end = function->start;
	for (uint32_t value = UINT32_MAX; offset;) {
		uint32_t change = (uint32_t)cursor_uleb(&c);
		uint64_t length = cursor_uleb(&c) * table->instruction_size;
		if (c.failed || (!change && (end != function->start || !length)))
			break;
		value += change >> 1 ^ -(change & 1);
		end += length;
		if (elf_vaddr < end)
			return (int32_t)value;
	}
	return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_vaddr)
{
	return value_at(table, function, function->frame_sizes, elf_vaddr);
}

static bool read_inlined_call(const struct go_table *table, const struct go_function *function,
			      int32_t index, struct go_position *out)
{
	bool is_short = table->layout >= GO_1_20;
	struct cursor c = from(table->function_data, function->inlined_calls);
	cursor_take(&c, index, is_short ? 16 : 20);
	cursor_take(&c, 1, is_short ? 4 : 12);
	uint32_t name = cursor_u32(&c), call = cursor_u32(&c);
	out->start_line = is_short ? cursor_u32(&c) : 0;
	out->function = go_table_name(table, name);
	out->call = function->start + call;
	bool starts_a_name = out->function && (!name || !out->function[-1]);
	return !c.failed && call < function->size && starts_a_name && (name || call);
}

bool go_has_sound_calls(const struct go_table *table, const struct go_function *function)
{
	struct go_position first;
	// No other call can enclose the first.
	return read_inlined_call(table, function, 0, &first) &&
	       value_at(table, function, function->inlined_indexes, first.call) < 0;
}

bool go_find_position(const struct go_table *table, const struct go_function *function,
		      uint64_t elf_vaddr, bool with_line, struct go_position *out)
{
	*out = (struct go_position){ go_table_name(table, function->name),
				     .start_line = function->start_line };
	int32_t file = with_line ? value_at(table, function, function->files, elf_vaddr) : -1;
	int32_t line = with_line ? value_at(table, function, function->lines, elf_vaddr) : -1;
	if (file >= 0 && line > 0) {
		out->file = string_at(table->files,
				      u32_at(table->units, (uint64_t)function->unit + file));
		out->line = line;
	}
	int32_t index = value_at(table, function, function->inlined_indexes, elf_vaddr);
	return index < 0 ? out->function != NULL : read_inlined_call(table, function, index, out);
}
