#include "binary/dwarf/split_unit.h"

#include <dwarf.h>

const char *const split_section_names[] = {
	[SPLIT_INFO] = ".debug_info.dwo",	  [SPLIT_ABBREV] = ".debug_abbrev.dwo",
	[SPLIT_STR] = ".debug_str.dwo",		  [SPLIT_STR_OFFSETS] = ".debug_str_offsets.dwo",
	[SPLIT_RNGLISTS] = ".debug_rnglists.dwo",
};

enum { GNU_VERSION = 2, OFFSETS_HEADER_SIZE = 8 };

// A package's .debug_cu_index: a hash table from ids to rows, with a column for each section.
struct package_index {
	bool is_dwarf5; // Otherwise GNU's form for DWARF 4.
	uint32_t column_count;
	struct word_array ids; // By slot.
	struct cursor rows; // By slot, counted from 1.
	struct cursor kinds; // By column.
	struct cursor offsets, sizes; // By row and column.
};

static struct cursor take_table(struct cursor *c, uint32_t rows, uint32_t columns)
{
	uint64_t cells = (uint64_t)rows * columns;
	const void *bytes = cursor_take(c, cells, sizeof(uint32_t));
	return cursor_make(bytes, bytes ? cells * sizeof(uint32_t) : 0, c->swap);
}

static uint32_t table_at(struct cursor table, uint64_t cell)
{
	cursor_take(&table, cell, sizeof(uint32_t));
	return cursor_u32(&table);
}

static bool read_index(struct cursor c, struct package_index *index)
{
	index->is_dwarf5 = cursor_u32(&c) != GNU_VERSION;
	index->column_count = cursor_u32(&c);
	uint32_t row_count = cursor_u32(&c), slot_count = cursor_u32(&c);
	index->ids = cursor_words(&c, slot_count);
	index->rows = take_table(&c, slot_count, 1);
	index->kinds = take_table(&c, 1, index->column_count);
	index->offsets = take_table(&c, row_count, index->column_count);
	index->sizes = take_table(&c, row_count, index->column_count);
	return !c.failed;
}

// Counted from 1; 0 if there is none.
static uint32_t find_row(const struct package_index *index, uint64_t id)
{
	for (uint64_t tries = 0; tries < index->ids.count; tries++) {
		size_t slot = (id + tries * (id >> 32 | 1)) & (index->ids.count - 1);
		uint32_t row = table_at(index->rows, slot);
		if (!row || word_at(&index->ids, slot) == id)
			return row;
	}
	return 0;
}

static struct cursor *section_of_kind(struct split_unit *unit, const struct package_index *index,
				      uint32_t kind)
{
	switch (kind) {
	case DW_SECT_INFO:
		return &unit->sections[SPLIT_INFO];
	case DW_SECT_ABBREV:
		return &unit->sections[SPLIT_ABBREV];
	case DW_SECT_STR_OFFSETS:
		return &unit->sections[SPLIT_STR_OFFSETS];
	case DW_SECT_RNGLISTS:
		return index->is_dwarf5 ? &unit->sections[SPLIT_RNGLISTS] : NULL;
	default:
		return NULL;
	}
}

static bool narrow_to_row(struct split_unit *unit, const struct package_index *index, uint32_t row)
{
	for (uint32_t column = 0; column < index->column_count; column++) {
		struct cursor *section =
			section_of_kind(unit, index, table_at(index->kinds, column));
		if (!section)
			continue;
		uint64_t cell = (uint64_t)(row - 1) * index->column_count + column;
		cursor_take(section, table_at(index->offsets, cell), 1);
		*section = cursor_split(section, table_at(index->sizes, cell));
		if (section->failed)
			return false;
	}
	return true;
}

// All units of a package share one section of strings, too large to copy for each.
static bool keep_own_strings(struct split_unit *unit, bool has_header)
{
	struct cursor *strings = &unit->sections[SPLIT_STR];
	struct cursor *offsets = &unit->sections[SPLIT_STR_OFFSETS];
	struct cursor header = cursor_split(offsets, has_header ? OFFSETS_HEADER_SIZE : 0);
	buffer_put(&unit->string_offsets, header.next, header.left);
	while (offsets->left && !offsets->failed) {
		struct cursor string = *strings;
		cursor_take(&string, cursor_u32(offsets), 1);
		uint32_t offset = unit->strings.size;
		buffer_put_u32(&unit->string_offsets,
			       offsets->swap ? __builtin_bswap32(offset) : offset);
		buffer_put_string(&unit->strings, cursor_string(&string));
		// Offsets that overlap could ask for any amount of memory.
		offsets->failed |= string.failed || unit->strings.size > 2 * strings->left;
	}
	if (offsets->failed)
		return false;
	*strings = cursor_make(unit->strings.bytes, unit->strings.size, false);
	*offsets = cursor_make(unit->string_offsets.bytes, unit->string_offsets.size, false);
	return true;
}

bool split_unit_init(struct split_unit *unit, const struct elf_file *file, uint64_t id)
{
	for (size_t i = 0; i < SPLIT_SECTIONS; i++)
		unit->sections[i] =
			elf_file_cursor(file, elf_file_section(file, split_section_names[i]));
	struct elf_section *section = elf_file_section(file, ".debug_cu_index");
	if (!section)
		return true;
	struct package_index index;
	uint32_t row =
		read_index(elf_file_cursor(file, section), &index) ? find_row(&index, id) : 0;
	return row && narrow_to_row(unit, &index, row) && keep_own_strings(unit, index.is_dwarf5);
}

void split_unit_deinit(struct split_unit *unit)
{
	buffer_deinit(&unit->strings);
	buffer_deinit(&unit->string_offsets);
}
