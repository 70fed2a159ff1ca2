#include "base/text.h"
#include "binary/demangle.h"
#include "binary/internal.h"
#include "binary/kernel/kallsyms_cache.h"
#include "unwind/table.h"

// "/lib/modules/.../snd-hda.ko.xz" is "[snd_hda]".
static char *module_name(const char *path)
{
	const char *base = text_basename(path), *suffix = strstr(base, ".ko");
	char *name =
		suffix ? string_printf("[%.*s]", (int)(suffix - base), base) : string_copy(base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static char *short_name(const struct binary_desc *desc)
{
	if (desc->kind == BINARY_JIT)
		return string_printf("[JIT] tid %d", desc->pid);
	if (desc->kind == BINARY_MODULE)
		return module_name(desc->path);
	return string_copy(text_basename(desc->path));
}

static const char *keep_string(struct binary *binary, const char *text)
{
	return text ? arena_string(&binary->arena, text, strlen(text)) : NULL;
}

struct binary *binary_create(struct search_path *search, const struct binary_desc *desc,
			     uint32_t id)
{
	struct binary *binary = NEW(struct binary);
	binary->search = search;
	binary->id = id;
	binary->desc = *desc;
	binary->desc.path = keep_string(binary, desc->path);
	binary->desc.anchor_name = keep_string(binary, desc->anchor_name);
	binary->name = short_name(desc);
	binary->whole = (struct symbol){ desc->start, desc->size, binary->desc.path };
	if (desc->kind == BINARY_JIT)
		binary->jit = jit_create(search, desc->pid);
	binary_parts_init(&binary->parts);
	return binary;
}

void binary_destroy(struct binary *binary)
{
	binary_parts_deinit(&binary->parts, binary->search);
	jit_destroy(binary->jit);
	kallsyms_deinit(&binary->fresh_kallsyms);
	symbol_log_deinit(&binary->recorded);
	symbol_log_deinit(&binary->invented);
	id_map_deinit(&binary->shown_names);
	id_map_deinit(&binary->places);
	arena_deinit(&binary->arena);
	free(binary->name);
	free(binary);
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
	const struct elf_file *file = binary_layout(binary);
	return file ? file->arch : binary->search->recording->host.arch;
}

const struct build_id *binary_load_build_id(struct binary *binary)
{
	const struct binary_desc *desc = &binary->desc;
	if (desc->build_id.size)
		return &desc->build_id;
	bool live = binary->search->settings.live;
	bool was_pinned = live && desc->kind == BINARY_ELF; // That learns the id, if there is one.
	struct build_id id = { 0 };
	if (desc->kind == BINARY_KERNEL || desc->kind == BINARY_MODULE) {
		if (live && !desc->in_guest)
			id = kernel_running_build_id(desc->kind == BINARY_MODULE ? binary->name :
										   NULL);
	} else if (!was_pinned && binary_image(binary)) {
		id = binary_image(binary)->build_id;
	}
	if (id.size)
		binary_learn_build_id(binary, &id);
	return &desc->build_id;
}

uint64_t binary_offset_at(struct binary *binary, uint64_t offset, uint64_t time_ns)
{
	return binary->jit ? jit_names_offset(jit_names(binary->jit), offset, time_ns) : offset;
}

uint64_t binary_elf_vaddr(struct binary *binary, uint64_t offset)
{
	if (binary->jit)
		return jit_names_address(jit_names(binary->jit), offset);
	uint64_t elf_vaddr = offset;
	if (binary_kind_is_file(binary->desc.kind) && binary_layout(binary))
		elf_file_vaddr(binary_layout(binary), offset, &elf_vaddr);
	return binary->parts.has_image ? elf_vaddr - binary->parts.slide : elf_vaddr;
}

// Addresses differ from boot to boot, so the running kernel is the recorded one if its list fits.
static bool is_running_kernel(struct binary *kernel)
{
	if (!kernel || !kernel_has_own_kallsyms(kernel->search, &kernel->desc))
		return false;
	binary_load_symbols(kernel);
	return kernel->parts.kallsyms.entries.count && !kernel->parts.kallsyms.slide;
}

static const struct symbol *find_kernel_symbol(struct binary *kernel, uint64_t address)
{
	binary_load_symbols(kernel);
	const struct symbol *symbol = symbol_table_find(&kernel->parts.symbols, address);
	if (symbol || (symbol = kallsyms_find(&kernel->parts.kallsyms, NULL, address)))
		return symbol;
	if (!kernel->has_missed) { // It may be a BPF program that the recording did not announce.
		kernel->has_missed = true;
		if (is_running_kernel(kernel))
			error_destroy(kallsyms_load_fresh(&kernel->fresh_kallsyms));
	}
	return kallsyms_find(&kernel->fresh_kallsyms, NULL, address);
}

static const struct symbol *find_module_symbol(struct binary *module, uint64_t address)
{
	if (module->kernel) {
		binary_load_symbols(module->kernel);
		const struct symbol *symbol =
			kallsyms_find(&module->kernel->parts.kallsyms, module->name, address);
		if (symbol && symbol->start >= module->desc.start)
			return symbol;
	}
	binary_load_symbols(module);
	return symbol_table_find(&module->parts.symbols, address);
}

static const struct symbol *find_file_symbol(struct binary *binary, uint64_t offset)
{
	binary_load_symbols(binary);
	const struct address_range *stubs = &binary->parts.stub_range;
	const struct symbol *stub =
		offset - stubs->start < stubs->size ?
			symbol_table_find(&binary_imports(binary)->stubs, offset) :
			NULL;
	return stub ? stub : symbol_table_find(&binary->parts.symbols, offset);
}

static const struct symbol *find_true_symbol(struct binary *binary, uint64_t offset)
{
	switch (binary->desc.kind) {
	case BINARY_KERNEL:
		return find_kernel_symbol(binary, offset);
	case BINARY_MODULE:
		return find_module_symbol(binary, offset);
	case BINARY_KSYMBOL:
		return offset - binary->whole.start < binary->whole.size ? &binary->whole : NULL;
	case BINARY_JIT:
		return jit_names_symbol(jit_names(binary->jit), offset);
	default:
		return find_file_symbol(binary, offset);
	}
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
	if (binary->jit) {
		jit_add_recorded(binary->jit, symbol, entry->time_ns);
		return;
	}
	// Each part of a rotated recording repeats its names.
	const struct logged_symbol *known =
		symbol_log_find(&binary->recorded, symbol->start);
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
	const struct symbol *symbol = find_true_symbol(binary, offset);
	if (symbol)
		return symbol;
	return recorded ? &recorded->symbol : invent_symbol(binary, offset);
}

// `name` has to last as long as the binary.
static const char *shown_name(struct binary *binary, const char *name)
{
	if (!name || *name != '_' || binary->search->settings.no_demangle)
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
	return shown_name(binary, id_map_get(&binary_imports(binary)->slots, elf_vaddr));
}

static size_t look_up_places(struct binary *binary, uint64_t offset, bool with_lines,
			     struct source_place *out)
{
	const struct binary_desc *desc = &binary->desc;
	const struct binary_settings *settings = &binary->search->settings;
	if (binary->jit) {
		const struct jit_names *names = jit_names(binary->jit);
		const struct jit_line *line = jit_names_line(names, offset);
		if (line)
			*out = (struct source_place){
				jit_names_function(names, offset)->symbol->name, line->file,
				line->line
			};
		return line != NULL;
	}
	// A kernel's debug information is hundreds of megabytes: too much to read unasked.
	bool asked = with_lines || (desc->in_guest ? settings->guest_vmlinux : settings->vmlinux);
	if (!binary_kind_is_file(desc->kind) && !(desc->kind == BINARY_KERNEL && asked))
		return 0;
	struct debug_info *info = binary_debug_info(binary);
	return info ? debug_info_find_places(info, binary_elf_vaddr(binary, offset), with_lines,
					     out) :
		      0;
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
		size_t count = look_up_places(binary, offset, with_lines, found);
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

static struct error *read_kernel_code(struct binary *binary, uint64_t address, size_t size,
				      struct buffer *out)
{
	// The memory of a BPF program that has ended may hold another by now.
	bool may_be_gone = binary->desc.kind == BINARY_KSYMBOL && !binary->search->settings.live;
	struct binary *kernel = binary->desc.kind == BINARY_KERNEL ? binary : binary->kernel;
	struct error *err =
		!may_be_gone && is_running_kernel(kernel) ?
			kernel_read_memory(address, size, out) :
			error_create(0, "the code of %s is no longer in memory", binary->name);
	if (binary->desc.kind != BINARY_KERNEL)
		return err;
	return error_hint(err,
			  "install the kernel's debug package, or pass its image with --vmlinux");
}

struct error *binary_read_code(struct binary *binary, uint64_t offset, size_t size,
			       struct buffer *out)
{
	const struct binary_desc *desc = &binary->desc;
	if (size > MAX_CODE_READ)
		return error_create(0, "a function of %zu bytes is past the limit of %d", size,
				    MAX_CODE_READ);
	if (binary->jit)
		return jit_read_code(binary->jit, offset, size, out);
	const struct elf_file *image = binary_image(binary);
	struct unwind_bytes code = { 0 };
	if (image && elf_file_is_intact(image))
		code = elf_file_loaded_bytes(image, binary_elf_vaddr(binary, offset));
	buffer_put(out, code.bytes, MIN(size, code.size));
	if (code.size)
		return NULL;
	if (!binary_kind_is_file(desc->kind))
		return read_kernel_code(binary, offset, size, out);
	return error_hint(
		error_create(0, "%s is missing, or is not the build that was recorded", desc->path),
		"put that build under a folder and pass --symfs, or set DEBUGINFOD_URLS");
}

struct Dwarf *binary_libdw(struct binary *binary)
{
	return binary_debug_info(binary) ? debug_info_dwarf(binary_debug_info(binary)) : NULL;
}
