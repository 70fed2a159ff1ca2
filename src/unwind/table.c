#include "unwind/table.h"

#include <dwarf.h>
#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/containers/search.h"

struct indexed_function {
	uint64_t start;
	size_t entry_offset;
};

// Made for a section that comes without a search table.
struct function_index {
	atomic_bool ready;
	struct cfi_section section;
	VECTOR(struct indexed_function) functions;
};

// All that changes after a table is made.
struct indexes {
	pthread_mutex_t lock;
	struct function_index eh_frame, debug_frame;
};

struct unwind_table {
	struct unwind_image image;
	struct cfi_section eh_frame;
	const uint8_t *search_table; // The header's: pairs of a function's address and its entry's.
	size_t search_count;
	struct indexes *indexes;
};

enum { SEARCH_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4 }; // What every linker writes.

static void read_header(struct unwind_table *table)
{
	const struct unwind_bytes *header = &table->image.eh_frame_hdr;
	struct cursor c = cursor_make(header->bytes, header->size, TARGET_SWAP);
	uint8_t version = cursor_u8(&c), pointer_encoding = cursor_u8(&c);
	uint8_t count_encoding = cursor_u8(&c), search_encoding = cursor_u8(&c);
	if (version != 1 || search_encoding != SEARCH_ENCODING)
		return;
	cfi_read_address(&c, pointer_encoding, header);
	uint64_t count = cfi_read_address(&c, count_encoding, header);
	table->search_table = cursor_take(&c, count, 2 * sizeof(int32_t));
	table->search_count = c.failed ? 0 : count;
}

struct unwind_table *unwind_table_create(struct unwind_image *image)
{
	struct unwind_table *table = NEW(struct unwind_table);
	table->image = *image;
	table->eh_frame.data = image->eh_frame;
	*image = (struct unwind_image){ 0 };
	table->indexes = NEW(struct indexes);
	pthread_mutex_init(&table->indexes->lock, NULL);
	table->indexes->eh_frame.section = table->eh_frame;
	table->indexes->debug_frame.section.is_debug_frame = true;
	read_header(table);
	return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
	if (!table)
		return;
	vector_deinit(&table->image.segments);
	vector_deinit(&table->indexes->eh_frame.functions);
	vector_deinit(&table->indexes->debug_frame.functions);
	pthread_mutex_destroy(&table->indexes->lock);
	free(table->indexes);
	free(table);
}

const struct unwind_image *unwind_table_image(const struct unwind_table *table)
{
	return &table->image;
}

const struct code_segment *unwind_table_segment(const struct unwind_table *table,
						uint64_t file_offset)
{
	vector_for_each(segment, &table->image.segments)
		if (file_offset - segment->file_offset < segment->code.size)
			return segment;
	return NULL;
}

static bool read_covering(const struct cfi_section *section, size_t entry_offset,
			  uint64_t elf_vaddr, struct cfi_function *out)
{
	return cfi_read_function(section, entry_offset, out) && elf_vaddr - out->start < out->size;
}

static uint64_t search_table_word(const struct unwind_table *table, size_t index)
{
	uint32_t word;
	memcpy(&word, table->search_table + index * sizeof word, sizeof word);
	return table->image.eh_frame_hdr.elf_vaddr + (int32_t)le32toh(word);
}

static bool find_by_header(const struct unwind_table *table, uint64_t elf_vaddr,
			   struct cfi_function *out)
{
	size_t before = partition_point(i, table->search_count,
					search_table_word(table, 2 * i) <= elf_vaddr);
	if (!before)
		return false;
	uint64_t offset = search_table_word(table, 2 * before - 1) - table->eh_frame.data.elf_vaddr;
	return read_covering(&table->eh_frame, offset, elf_vaddr, out);
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct indexed_function *)a)->start,
		       ((const struct indexed_function *)b)->start);
}

static void build_index(const struct unwind_table *table, struct function_index *index)
{
	if (index->section.is_debug_frame && table->image.load_debug_frame)
		index->section.data = table->image.load_debug_frame(table->image.context);
	size_t offset = 0;
	do {
		struct cfi_function function;
		// The linker leaves the entries of functions that it dropped at address 0.
		if (cfi_read_function(&index->section, offset, &function) && function.start &&
		    function.size)
			vector_push(&index->functions,
				    (struct indexed_function){ function.start, offset });
	} while ((offset = cfi_next_entry(&index->section, offset)));
	vector_sort(&index->functions, compare_functions);
	index->ready = true;
}

static bool find_by_index(const struct unwind_table *table, struct function_index *index,
			  uint64_t elf_vaddr, struct cfi_function *out)
{
	if (!index->ready) {
		pthread_mutex_lock(&table->indexes->lock);
		if (!index->ready)
			build_index(table, index);
		pthread_mutex_unlock(&table->indexes->lock);
	}
	const struct indexed_function *functions = index->functions.items;
	size_t before = partition_point(i, index->functions.count, functions[i].start <= elf_vaddr);
	return before &&
	       read_covering(&index->section, functions[before - 1].entry_offset, elf_vaddr, out);
}

bool unwind_table_find(const struct unwind_table *table, uint64_t elf_vaddr,
		       struct cfi_function *out)
{
	bool found = table->search_count ?
			     find_by_header(table, elf_vaddr, out) :
			     find_by_index(table, &table->indexes->eh_frame, elf_vaddr, out);
	return found || find_by_index(table, &table->indexes->debug_frame, elf_vaddr, out);
}
