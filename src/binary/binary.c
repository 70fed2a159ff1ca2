#include "binary/binary.h"

#include "base/text.h"
#include "binary/demangle.h"
#include "binary/kind.h"

static const struct binary_ops *const kinds[] = {
	[BINARY_ELF] = &elf_binary_ops,		  [BINARY_VDSO] = &elf_binary_ops,
	[BINARY_KERNEL] = &kernel_binary_ops,	  [BINARY_MODULE] = &module_binary_ops,
	[BINARY_KSYMBOL] = &ksymbol_binary_ops,	  [BINARY_JIT] = &jit_binary_ops,
	[BINARY_LANGUAGE] = &language_binary_ops,
};

static const char *keep_string(struct binary *binary, const char *text)
{
	return text ? arena_string(&binary->arena, text, strlen(text)) : NULL;
}

struct binary *binary_create(struct search_path *search, const struct binary_desc *desc,
			     uint32_t id, binary_vector *unheld)
{
	struct binary *binary = NEW(struct binary);
	*binary = (struct binary){ kinds[desc->kind], .id = id, .desc = *desc, .unheld = unheld };
	binary->desc.path = keep_string(binary, desc->path);
	binary->desc.anchor_name = keep_string(binary, desc->anchor_name);
	binary_files_init(&binary->files, search, &binary->desc);
	if (binary->ops->init)
		binary->ops->init(binary);
	if (!binary->name)
		binary->name = string_copy(text_basename(desc->path));
	binary_drop(binary_hold(binary)); // It starts on the list of the unheld.
	return binary;
}

void binary_destroy(struct binary *binary)
{
	if (binary->ops->deinit)
		binary->ops->deinit(binary);
	binary_files_deinit(&binary->files);
	symbol_log_deinit(&binary->recorded);
	symbol_log_deinit(&binary->invented);
	symbol_table_deinit(&binary->variables);
	id_map_deinit(&binary->shown_names);
	id_map_deinit(&binary->places);
	arena_deinit(&binary->arena);
	free(binary->name);
	free(binary);
}

struct binary *binary_hold(struct binary *binary)
{
	binary->holders++;
	return binary;
}

void binary_drop(struct binary *binary)
{
	enum binary_kind kind = binary->desc.kind;
	if (--binary->holders || binary->is_listed ||
	    (kind != BINARY_ELF && kind != BINARY_JIT && kind != BINARY_KSYMBOL))
		return;
	binary->is_listed = true;
	vector_push(binary->unheld, binary);
}

const struct binary_desc *binary_desc(const struct binary *binary)
{
	return &binary->desc;
}

uint32_t binary_id(const struct binary *binary)
{
	return binary->id;
}

const char *binary_name(const struct binary *binary)
{
	return binary->name;
}

enum arch binary_arch(struct binary *binary)
{
	const struct elf_file *file = binary_files_layout(&binary->files);
	return file ? file->arch : binary->files.search->recording->host.arch;
}

const struct build_id *binary_load_build_id(struct binary *binary)
{
	if (!binary->desc.build_id.size && binary->ops->find_build_id) {
		struct build_id id = binary->ops->find_build_id(binary);
		if (id.size)
			binary_files_learn_build_id(&binary->files, &id);
	}
	return &binary->desc.build_id;
}

uint64_t binary_offset_at(struct binary *binary, uint64_t offset, uint64_t time_ns)
{
	return binary->ops->offset_at ? binary->ops->offset_at(binary, offset, time_ns) : offset;
}

uint64_t binary_elf_vaddr(struct binary *binary, uint64_t offset)
{
	return binary->ops->elf_vaddr ? binary->ops->elf_vaddr(binary, offset) : offset;
}

const struct unwind_table *binary_unwind_table(struct binary *binary)
{
	return binary_files_unwind_table(&binary->files);
}

const struct elf_file *binary_image(struct binary *binary)
{
	return binary_files_image(&binary->files);
}

const struct elf_file *binary_debug_file(struct binary *binary)
{
	return binary_files_debug_file(&binary->files);
}

static const struct symbol *invent_symbol(struct binary *binary, uint64_t offset)
{
	const struct logged_symbol *known = symbol_log_find(&binary->invented, offset);
	if (known)
		return &known->symbol;
	const struct unwind_table *table = binary_unwind_table(binary);
	uint64_t elf_vaddr;
	struct cfi_function function;
	if (!table || !elf_file_vaddr(binary_image(binary), offset, &elf_vaddr) ||
	    !unwind_table_find(table, elf_vaddr, &function) || elf_vaddr - function.start > offset)
		return NULL;
	SCOPED(memory_release)
	char *name = string_printf("%s+%#jx", binary->name, (uintmax_t)function.start);
	struct symbol symbol = { offset - (elf_vaddr - function.start), function.size, name,
				 .invented = true };
	return &symbol_log_add(&binary->invented, &symbol)->symbol;
}

void binary_add_recorded(struct binary *binary, const struct recorded_symbol *entry)
{
	const struct symbol *symbol =
		&(struct symbol){ entry->start, entry->size, entry->name, entry->invented };
	if (binary->ops->add_recorded) {
		binary->ops->add_recorded(binary, symbol, entry->time_ns);
		return;
	}
	// Each part of a rotated recording repeats its names.
	const struct logged_symbol *known = symbol_log_find(&binary->recorded, symbol->start);
	if (!known || known->symbol.start != symbol->start || known->symbol.size != symbol->size ||
	    !text_equal(known->symbol.name, symbol->name))
		symbol_log_add(&binary->recorded, symbol);
}

const struct symbol *binary_find_symbol(struct binary *binary, uint64_t offset)
{
	const struct logged_symbol *recorded = symbol_log_find(&binary->recorded, offset);
	if (recorded && !recorded->symbol.invented)
		return &recorded->symbol;
	// A debug file may have turned up since the recording was made.
	const struct symbol *symbol = binary->ops->find_symbol(binary, offset);
	if (symbol)
		return symbol;
	return recorded ? &recorded->symbol : invent_symbol(binary, offset);
}

const struct symbol *binary_find_variable(struct binary *binary, uint64_t code_offset,
					  uint64_t distance, uint64_t *within)
{
	const struct elf_file *image =
		binary->desc.kind == BINARY_ELF ? binary_files_image(&binary->files) : NULL;
	uint64_t elf_vaddr;
	if (!image || !elf_variable_address(image, code_offset, distance, &elf_vaddr))
		return NULL;
	if (!binary->has_variables) {
		elf_add_variables(image, &binary->variables);
		elf_add_variables(binary_files_debug_file(&binary->files), &binary->variables);
		symbol_table_finish(&binary->variables, true);
		binary->has_variables = true;
	}
	const struct symbol *variable = symbol_table_find(&binary->variables, elf_vaddr);
	*within = variable ? elf_vaddr - variable->start : 0;
	return variable;
}

// `name` has to last as long as the binary.
static const char *shown_name(struct binary *binary, const char *name)
{
	if (!name || *name != '_' || binary->files.search->settings.no_demangle)
		return name;
	struct id_entry *entry = id_map_put(&binary->shown_names, (uintptr_t)name);
	if (!entry->pointer) {
		SCOPED(buffer_deinit) struct buffer text = { 0 };
		entry->pointer =
			(void *)(demangle(name, &text) ? keep_string(binary, buffer_text(&text)) :
							 name);
	}
	return entry->pointer;
}

const char *binary_symbol_name(struct binary *binary, const struct symbol *symbol)
{
	return shown_name(binary, symbol->name);
}

const char *binary_slot_name(struct binary *binary, uint64_t elf_vaddr)
{
	if (binary->desc.kind != BINARY_ELF)
		return NULL;
	return shown_name(binary,
			  id_map_get(&binary_files_imports(&binary->files)->slots, elf_vaddr));
}

struct place_list {
	size_t count;
	struct source_place places[];
};

size_t binary_find_places(struct binary *binary, uint64_t offset, bool with_lines,
			  const struct source_place **places)
{
	uint64_t key = offset << 1 | with_lines;
	struct place_list *list = id_map_get(&binary->places, key);
	if (!list) {
		struct source_place found[MAX_INLINE_DEPTH];
		size_t count = binary->ops->find_places ?
				       binary->ops->find_places(binary, offset, with_lines, found) :
				       0;
		*places = NULL;
		if (!count)
			return 0;
		list = arena_alloc(&binary->arena, sizeof *list + count * sizeof *found);
		for (; list->count < count; list->count++) {
			list->places[list->count] = found[list->count];
			list->places[list->count].function =
				shown_name(binary, found[list->count].function);
		}
		id_map_put(&binary->places, key)->pointer = list;
	}
	*places = list->places;
	return list->count;
}

struct error *binary_read_code(struct binary *binary, uint64_t offset, size_t size,
			       struct buffer *out)
{
	if (size > MAX_CODE_READ)
		return error_create(0, "a function of %zu bytes is past the limit of %d", size,
				    MAX_CODE_READ);
	if (!binary->ops->read_code)
		return error_create(0, "%s has no machine code", binary->name);
	return binary->ops->read_code(binary, offset, size, out);
}

struct Dwarf *binary_libdw(struct binary *binary)
{
	const struct debug_info *info = binary_files_debug_info(&binary->files);
	return info ? debug_info_dwarf(info) : NULL;
}
