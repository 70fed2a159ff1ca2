// Loads the parts of a binary. The need_ functions expect the lock to be held.
#include "binary/elf/elf_unwind.h"
#include "binary/internal.h"

static void unlock(struct binary **binary)
{
	pthread_mutex_unlock(&(*binary)->parts.lock);
}

static struct binary *lock(struct binary *binary)
{
	pthread_mutex_lock(&binary->parts.lock);
	return binary;
}

#define HOLD_LOCK(binary) SCOPED(unlock) __attribute__((unused)) struct binary *held_ = lock(binary)

void binary_parts_init(struct binary_parts *parts)
{
	pthread_mutex_init(&parts->lock, NULL);
}

void binary_parts_deinit(struct binary_parts *parts, struct search_path *search)
{
	debug_info_destroy(parts->debug_info);
	kallsyms_deinit(&parts->kallsyms);
	imports_deinit(&parts->imports);
	symbol_table_deinit(&parts->symbols);
	unwind_table_destroy(parts->table);
	search_close(search, parts->debug_file);
	search_close(search, parts->image);
	pthread_mutex_destroy(&parts->lock);
}

static bool can_have_file(const struct binary *binary)
{
	return binary->desc.kind != BINARY_JIT && binary->desc.kind != BINARY_KSYMBOL;
}

bool binary_pin(struct binary *binary, const struct binary_desc *desc)
{
	struct binary_parts *parts = &binary->parts;
	if (parts->has_image)
		return false;
	HOLD_LOCK(binary);
	if (parts->image || parts->has_image)
		return false;
	binary->desc.pid = desc->pid;
	binary->desc.start = desc->start;
	binary->desc.size = desc->size;
	parts->image = search_running_image(binary->search, &binary->desc);
	if (parts->image && !binary->desc.build_id.size)
		binary->desc.build_id = parts->image->build_id;
	return parts->image;
}

void binary_unpin(struct binary *binary)
{
	HOLD_LOCK(binary);
	if (!binary->parts.has_image)
		search_close(binary->search, TAKE(binary->parts.image));
}

void binary_learn_build_id(struct binary *binary, const struct build_id *id)
{
	HOLD_LOCK(binary);
	binary->desc.build_id = *id;
}

// A file can change under its mapping at any time, so this is asked before each part is read.
static const struct elf_file *if_intact(const struct binary *binary, const struct elf_file *file)
{
	if (!file || elf_file_is_intact(file))
		return file;
	notes_add(binary->search->notes, "%s is not used: it changed while it was being read",
		  file->path);
	return NULL;
}

static const struct elf_file *need_image(struct binary *binary)
{
	struct binary_parts *parts = &binary->parts;
	const struct binary_desc *desc = &binary->desc;
	if (!parts->has_image) {
		if (!parts->image && can_have_file(binary))
			parts->image = search_image(binary->search, desc);
		uint64_t anchor;
		if (parts->image && desc->anchor_name && desc->anchor_address &&
		    elf_find_symbol(parts->image, desc->anchor_name, &anchor))
			parts->slide = desc->anchor_address - anchor;
		parts->has_image = true;
	}
	return if_intact(binary, parts->image);
}

static const struct elf_file *need_debug_file(struct binary *binary)
{
	struct binary_parts *parts = &binary->parts;
	if (!parts->has_debug_file) {
		const struct elf_file *image = need_image(binary);
		if (can_have_file(binary) && (image || binary->desc.kind != BINARY_KERNEL))
			parts->debug_file = search_debug_file(binary->search, &binary->desc, image);
		parts->has_debug_file = true;
	}
	return if_intact(binary, parts->debug_file);
}

static const struct elf_file *need_file_with_dwarf(struct binary *binary, const char *section)
{
	const struct elf_file *file = need_image(binary);
	if (!elf_file_section(file, section) && !elf_file_section(file, ".debug_info"))
		file = need_debug_file(binary);
	return elf_file_section(file, section) ? file : NULL;
}

const struct elf_file *binary_image(struct binary *binary)
{
	if (!binary->parts.has_image) {
		HOLD_LOCK(binary);
		need_image(binary);
	}
	return binary->parts.image;
}

const struct elf_file *binary_debug_file(struct binary *binary)
{
	if (!binary->parts.has_debug_file) {
		HOLD_LOCK(binary);
		need_debug_file(binary);
	}
	return binary->parts.debug_file;
}

const struct elf_file *binary_layout(struct binary *binary)
{
	return binary_image(binary) ? binary->parts.image : binary_debug_file(binary);
}

static struct unwind_bytes load_debug_frame(void *context)
{
	struct binary *binary = context;
	HOLD_LOCK(binary);
	const struct elf_file *file = need_file_with_dwarf(binary, ".debug_frame");
	return elf_file_contents(file, elf_file_section(file, ".debug_frame"));
}

const struct unwind_table *binary_unwind_table(struct binary *binary)
{
	struct binary_parts *parts = &binary->parts;
	if (parts->has_table || !binary_kind_is_file(binary->desc.kind))
		return parts->table;
	HOLD_LOCK(binary);
	const struct elf_file *file = parts->has_table ? NULL : need_image(binary);
	struct unwind_image image;
	if (file && elf_describe_unwinding(file, &image)) {
		image.load_debug_frame = load_debug_frame;
		image.context = binary;
		parts->table = unwind_table_create(&image);
	}
	parts->has_table = true;
	return parts->table;
}

static void read_file_symbols(struct binary *binary)
{
	struct binary_parts *parts = &binary->parts;
	const struct elf_file *image = need_image(binary), *debug_file = NULL;
	if (!elf_file_section_of_type(image, SHT_SYMTAB))
		debug_file = need_debug_file(binary);
	struct placement placement = { .slide = parts->slide };
	if (binary_kind_is_file(binary->desc.kind))
		placement.layout = image ? image : debug_file;
	else if (binary->desc.kind == BINARY_MODULE)
		placement.slide = binary->desc.start;
	elf_add_symbols(debug_file, &placement, &parts->symbols);
	elf_add_symbols(image, &placement, &parts->symbols);
	if (!debug_file && !elf_file_section_of_type(image, SHT_SYMTAB))
		elf_add_go_symbols(image, &placement, &parts->symbols);
	symbol_table_finish(&parts->symbols, false);
	if (placement.layout)
		parts->stub_range = elf_stub_range(image);
}

// A vmlinux serves if the user has named one and no list, or if there is no list.
static void read_kernel_symbols(struct binary *binary)
{
	struct search_path *search = binary->search;
	struct binary_parts *parts = &binary->parts;
	const struct binary_desc *desc = &binary->desc;
	bool image_first =
		(desc->in_guest ? search->settings.guest_vmlinux : search->settings.vmlinux) &&
		!kernel_has_given_kallsyms(search, desc);
	if (image_first)
		read_file_symbols(binary);
	// Modules need the list in any case.
	struct error *err = kernel_load_kallsyms(search, desc, &parts->kallsyms);
	if (err && !image_first && !kernel_has_given_kallsyms(search, desc))
		read_file_symbols(binary);
	// dwell's own files carry the names of the host's kernel.
	bool carried = search->recording->dwell_version && !search->settings.live &&
		       !desc->in_guest && !kernel_has_given_kallsyms(search, desc);
	notes_add_error(parts->symbols.entries.count || carried ? NULL : search->notes, err);
}

void binary_load_symbols(struct binary *binary)
{
	if (binary->parts.has_symbols)
		return;
	HOLD_LOCK(binary);
	if (binary->parts.has_symbols)
		return;
	if (binary->desc.kind == BINARY_KERNEL)
		read_kernel_symbols(binary);
	else
		read_file_symbols(binary);
	binary->parts.has_symbols = true;
}

const struct imports *binary_imports(struct binary *binary)
{
	struct binary_parts *parts = &binary->parts;
	if (parts->has_imports)
		return &parts->imports;
	binary_load_symbols(binary);
	HOLD_LOCK(binary);
	if (!parts->has_imports)
		imports_init(&parts->imports, need_image(binary), &parts->symbols);
	parts->has_imports = true;
	return &parts->imports;
}

struct debug_info *binary_debug_info(struct binary *binary)
{
	struct binary_parts *parts = &binary->parts;
	if (parts->has_debug_info)
		return parts->debug_info;
	HOLD_LOCK(binary);
	const struct elf_file *file =
		parts->has_debug_info ? NULL : need_file_with_dwarf(binary, ".debug_info");
	if (file && file->header.e_type != ET_REL) // A module's would have to be relocated.
		notes_add_error(
			binary->search->notes,
			debug_info_create(binary->search, &binary->desc, file, &parts->debug_info));
	parts->has_debug_info = true;
	return parts->debug_info;
}
