// The need_ and read_ functions expect the lock to be held.
#include "binary/binary_files.h"

#include "binary/elf/elf_unwind.h"
#include "binary/kernel/kernel.h"
#include "binary/search/search.h"

static void unlock(struct binary_files **files)
{
	pthread_mutex_unlock(&(*files)->lock);
}

static struct binary_files *lock(struct binary_files *files)
{
	pthread_mutex_lock(&files->lock);
	return files;
}

#define HOLD_LOCK(files) \
	SCOPED(unlock) __attribute__((unused)) struct binary_files *held_ = lock(files)

void binary_files_init(struct binary_files *files, struct search_path *search,
		       struct binary_desc *desc)
{
	*files = (struct binary_files){ search, desc };
	pthread_mutex_init(&files->lock, NULL);
	bool has_no_file = !binary_kind_is_file(desc->kind) && desc->kind != BINARY_KERNEL &&
			   desc->kind != BINARY_MODULE;
	files->has_image = files->has_debug_file = has_no_file;
}

bool binary_files_close(struct binary_files *files)
{
	if (!files->image && !files->debug_file)
		return false;
	bool had_table = files->table;
	debug_info_destroy(TAKE(files->debug_info));
	unwind_table_destroy(TAKE(files->table));
	search_close(files->search, TAKE(files->debug_file));
	search_close(files->search, TAKE(files->image));
	files->has_image = files->has_debug_file = files->has_table = files->has_debug_info = false;
	files->has_go = false;
	return had_table;
}

void binary_files_deinit(struct binary_files *files)
{
	binary_files_close(files);
	string_table_deinit(&files->source_names);
	kallsyms_deinit(&files->kallsyms);
	imports_deinit(&files->imports);
	symbol_table_deinit(&files->symbols);
	pthread_mutex_destroy(&files->lock);
}

bool binary_files_open(struct binary_files *files, const struct binary_desc *desc)
{
	HOLD_LOCK(files);
	if (files->image || files->has_image)
		return files->image;
	files->desc->pid = desc->pid;
	files->desc->start = desc->start;
	files->desc->size = desc->size;
	files->image = search_running_image(files->search, files->desc);
	if (files->image && !files->desc->build_id.size)
		files->desc->build_id = files->image->build_id;
	return files->image;
}

void binary_files_learn_build_id(struct binary_files *files, const struct build_id *id)
{
	HOLD_LOCK(files);
	files->desc->build_id = *id;
}

// A file can change under its mapping at any time, so this is asked before each part is read.
static const struct elf_file *if_intact(const struct binary_files *files,
					const struct elf_file *file)
{
	if (!file || elf_file_is_intact(file))
		return file;
	notes_add(files->search->notes, "%s is not used: it changed while it was being read",
		  file->path);
	return NULL;
}

static const struct elf_file *need_image(struct binary_files *files)
{
	const struct binary_desc *desc = files->desc;
	if (!files->has_image) {
		if (!files->image)
			files->image = search_image(files->search, desc);
		uint64_t anchor;
		if (files->image && desc->anchor_name && desc->anchor_address &&
		    elf_find_symbol(files->image, desc->anchor_name, &anchor))
			files->slide = desc->anchor_address - anchor;
		files->has_image = true;
	}
	return if_intact(files, files->image);
}

static const struct go_table *need_go_table(struct binary_files *files)
{
	if (!files->has_go)
		files->go =
			go_file_table(files->desc->kind == BINARY_ELF ? need_image(files) : NULL);
	files->has_go = true;
	return &files->go;
}

static const struct elf_file *need_debug_file(struct binary_files *files)
{
	if (!files->has_debug_file) {
		const struct elf_file *image = need_image(files);
		if (image || files->desc->kind != BINARY_KERNEL)
			files->debug_file = search_debug_file(files->search, files->desc, image);
		files->has_debug_file = true;
	}
	return if_intact(files, files->debug_file);
}

static const struct elf_file *need_file_with_dwarf(struct binary_files *files, const char *section)
{
	const struct elf_file *file = need_image(files);
	if (!elf_file_section(file, section) && !elf_file_section(file, ".debug_info"))
		file = need_debug_file(files);
	return elf_file_section(file, section) ? file : NULL;
}

const struct elf_file *binary_files_image(struct binary_files *files)
{
	if (!files->has_image) {
		HOLD_LOCK(files);
		need_image(files);
	}
	return files->image;
}

const struct elf_file *binary_files_debug_file(struct binary_files *files)
{
	if (!files->has_debug_file) {
		HOLD_LOCK(files);
		need_debug_file(files);
	}
	return files->debug_file;
}

const struct elf_file *binary_files_layout(struct binary_files *files)
{
	return binary_files_image(files) ? files->image : binary_files_debug_file(files);
}

static struct unwind_bytes load_debug_frame(void *context)
{
	struct binary_files *files = context;
	HOLD_LOCK(files);
	const struct elf_file *file = need_file_with_dwarf(files, ".debug_frame");
	return elf_file_contents(file, elf_file_section(file, ".debug_frame"));
}

const struct unwind_table *binary_files_unwind_table(struct binary_files *files)
{
	if (files->has_table || !binary_kind_is_file(files->desc->kind))
		return files->table;
	HOLD_LOCK(files);
	const struct elf_file *file = files->has_table ? NULL : need_image(files);
	struct unwind_image image;
	if (file && elf_describe_unwinding(file, &image)) {
		image.load_debug_frame = load_debug_frame;
		image.context = files;
		image.go = *need_go_table(files);
		files->table = unwind_table_create(&image);
	}
	files->has_table = true;
	return files->table;
}

static void read_file_symbols(struct binary_files *files)
{
	const struct elf_file *image = need_image(files), *debug_file = NULL;
	if (!elf_file_section_of_type(image, SHT_SYMTAB))
		debug_file = need_debug_file(files);
	struct placement placement = { .slide = files->slide };
	if (binary_kind_is_file(files->desc->kind))
		placement.layout = image ? image : debug_file;
	else if (files->desc->kind == BINARY_MODULE)
		placement.slide = files->desc->start;
	elf_add_symbols(debug_file, &placement, &files->symbols);
	elf_add_symbols(image, &placement, &files->symbols);
	if (!debug_file && !elf_file_section_of_type(image, SHT_SYMTAB))
		go_add_symbols(need_go_table(files), &placement, &files->symbols);
	symbol_table_finish(&files->symbols, false);
	if (placement.layout)
		files->stub_range = elf_stub_range(image);
}

// A vmlinux serves if the user has named one and no list, or if there is no list.
static void read_kernel_symbols(struct binary_files *files)
{
	struct search_path *search = files->search;
	const struct binary_desc *desc = files->desc;
	bool image_first =
		(desc->in_guest ? search->settings.guest_vmlinux : search->settings.vmlinux) &&
		!kernel_has_given_kallsyms(search, desc);
	if (image_first)
		read_file_symbols(files);
	// Modules need the list in any case.
	struct error *err = kernel_load_kallsyms(search, desc, &files->kallsyms);
	if (err && !image_first && !kernel_has_given_kallsyms(search, desc))
		read_file_symbols(files);
	// dwell's own files carry the names of the host's kernel.
	bool carried = search->recording->dwell_version && !search->settings.live &&
		       !desc->in_guest && !kernel_has_given_kallsyms(search, desc);
	notes_add_error(files->symbols.entries.count || carried ? NULL : search->notes, err);
}

const struct symbol_table *binary_files_symbols(struct binary_files *files)
{
	if (files->has_symbols)
		return &files->symbols;
	HOLD_LOCK(files);
	if (!files->has_symbols)
		(files->desc->kind == BINARY_KERNEL ? read_kernel_symbols :
						      read_file_symbols)(files);
	files->has_symbols = true;
	return &files->symbols;
}

struct kallsyms *binary_files_kallsyms(struct binary_files *files)
{
	binary_files_symbols(files);
	return &files->kallsyms;
}

const struct imports *binary_files_imports(struct binary_files *files)
{
	if (files->has_imports)
		return &files->imports;
	binary_files_symbols(files);
	HOLD_LOCK(files);
	if (!files->has_imports)
		imports_init(&files->imports, need_image(files), &files->symbols);
	files->has_imports = true;
	return &files->imports;
}

struct debug_info *binary_files_debug_info(struct binary_files *files)
{
	if (files->has_debug_info)
		return files->debug_info;
	HOLD_LOCK(files);
	const struct elf_file *file =
		files->has_debug_info ? NULL : need_file_with_dwarf(files, ".debug_info");
	if (file && file->header.e_type != ET_REL) // A module's would have to be relocated.
		notes_add_error(files->search->notes,
				debug_info_create(files->search, files->desc, file,
						  &files->source_names, &files->debug_info));
	files->has_debug_info = true;
	return files->debug_info;
}

uint64_t binary_files_vaddr(struct binary_files *files, uint64_t offset)
{
	uint64_t elf_vaddr = offset;
	if (binary_kind_is_file(files->desc->kind) && binary_files_layout(files))
		elf_file_vaddr(binary_files_layout(files), offset, &elf_vaddr);
	return files->has_image ? elf_vaddr - files->slide : elf_vaddr;
}

bool binary_files_read_code(struct binary_files *files, uint64_t offset, size_t size,
			    struct buffer *out)
{
	const struct elf_file *image = binary_files_image(files);
	if (!image || !elf_file_is_intact(image))
		return false;
	struct unwind_bytes code = elf_file_loaded_bytes(image, binary_files_vaddr(files, offset));
	buffer_put(out, code.bytes, MIN(size, code.size));
	return code.size;
}

size_t binary_files_find_places(struct binary_files *files, uint64_t offset, bool with_lines,
				struct source_place *out)
{
	if (!files->has_go) {
		HOLD_LOCK(files);
		need_go_table(files);
	}
	// Go's own table needs no decompressing, and names functions as Go's tools expect.
	size_t count =
		files->go.function_count ?
			go_find_places(&files->go, binary_files_vaddr(files, offset), with_lines,
				       &files->source_names, out, MAX_INLINE_DEPTH) :
			0;
	if (count)
		return count;
	struct debug_info *info = binary_files_debug_info(files);
	return info ? debug_info_find_places(info, binary_files_vaddr(files, offset), with_lines,
					     out) :
		      0;
}
