#include "kernel/probe/image.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/containers/search.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "binary/elf/elf_symbols.h"
#include "binary/kernel/kernel.h"

static const char *keep(struct image *image, const char *text, size_t length)
{
	return arena_string(&image->names, text, length);
}

static void add_elf_symbols(struct image *image, const struct elf_file *file, uint32_t section_type)
{
	struct symbol_section section = symbol_section_open(file, section_type);
	symbol_section_copy_names(&section, &image->names);
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(section.data, i, &symbol); i++) {
		const char *name = symbol_section_name(&section, &symbol);
		int type = GELF_ST_TYPE(symbol.st_info);
		bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
		if (!*name || symbol.st_shndx == SHN_UNDEF || !(is_function || type == STT_OBJECT))
			continue;
		vector_push(&image->symbols, (struct image_symbol){
						     .name = name,
						     .vaddr = symbol.st_value,
						     .size = symbol.st_size,
						     .is_function = is_function,
						     .is_indirect = type == STT_GNU_IFUNC,
					     });
	}
}

static struct error *open_file(struct image *image, const char *path)
{
	// A path through a process's root must stay as it is.
	image->path = text_starts_with(path, "/proc/") ? string_copy(path) : realpath(path, NULL);
	if (!image->path)
		return error_hint(error_create(errno, "cannot open %s", path),
				  "give -x the path of a program or library");
	SCOPED(fd_release) int fd = -1;
	struct error *err = file_open_regular(-1, image->path, &fd);
	if (err)
		return err;
	if (strpbrk(image->path, " \t\r\n\v\f#"))
		image->alias_fd = fd_take(&fd);
	image->binary = binary_set_get(
		image->binaries, &(struct binary_desc){ .kind = BINARY_ELF, .path = image->path });
	image->file = binary_image(image->binary);
	if (!image->file)
		return error_hint(error_create(0, "%s is not an ELF file", path),
				  "for a script, probe its interpreter");
	bool is_stripped = !elf_file_section_of_type(image->file, SHT_SYMTAB);
	add_elf_symbols(image, is_stripped ? binary_debug_file(image->binary) : image->file,
			SHT_SYMTAB);
	add_elf_symbols(image, image->file, SHT_DYNSYM);
	return NULL;
}

// "ffffffffc0001000 t name\t[module]"
static void add_kallsyms_line(struct image *image, char *line)
{
	uint64_t address;
	if (!text_take_hex(&line, &address))
		return;
	const char *type = text_take_word(&line), *name = text_take_word(&line);
	const char *module = text_take_word(&line);
	if (!name || text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_"))
		return;
	vector_push(
		&image->symbols,
		(struct image_symbol){
			.name = keep(image, name, strlen(name)),
			.module = module ? keep(image, module + 1, strcspn(module + 1, "]")) : NULL,
			.vaddr = address,
			.is_function = strchr("tTwW", *type),
		});
}

static struct error *check_module(const struct image *image)
{
	vector_for_each(symbol, &image->symbols)
		if (symbol->module && text_equal(symbol->module, image->module))
			return NULL;
	return error_hint(error_create(0, "no module '%s' is loaded", image->module),
			  "load it, and give -m its name as lsmod shows it");
}

static struct error *open_kernel(struct image *image)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read("/proc/kallsyms", MAX_KALLSYMS_SIZE, &text);
	if (err)
		return error_hint(err, "kernel probes need one built with CONFIG_KALLSYMS");
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));)
		add_kallsyms_line(image, line);
	const struct image_symbol *start = image_find_symbol(image, "_stext");
	const struct image_symbol *end = image_find_symbol(image, "_etext");
	if (!start || !end || !start->vaddr)
		return error_hint(error_create(0, "/proc/kallsyms hides the kernel's addresses"),
				  "run as root, with kernel.kptr_restrict below 2");
	struct binary_desc kernel = { .kind = BINARY_KERNEL,
				      .path = "[kernel.kallsyms]",
				      .build_id = kernel_running_build_id(NULL) };
	image->binary = binary_set_get(image->binaries, &kernel);
	const struct elf_file *vmlinux = image->module ? NULL : binary_image(image->binary);
	uint64_t linked_start = start->vaddr;
	if (elf_find_symbol(vmlinux, "_stext", &linked_start))
		image->file = vmlinux;
	uint64_t slide = start->vaddr - linked_start;
	vector_for_each(symbol, &image->symbols)
		symbol->vaddr -= slide;
	image->text_start = start->vaddr;
	image->text_end = end->vaddr;
	return image->module ? check_module(image) : NULL;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct image_symbol *a = left, *b = right;
	if (a->vaddr != b->vaddr)
		return COMPARE(a->vaddr, b->vaddr);
	// Of aliases, image_function_at takes the last: let that be the plainest.
	int order = COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	return order ? order : strcmp(b->name, a->name);
}

struct error *image_create(const struct image_settings *settings, struct notes *notes,
			   struct image **out)
{
	SCOPED(image_release) struct image *image = NEW(struct image);
	*image = (struct image){
		.module = settings->module,
		.notes = notes,
		.alias_fd = -1,
		.binary_settings = { .symfs = settings->symfs,
				     .vmlinux = settings->vmlinux,
				     .with_variables = true },
		.source_settings = { .symfs = settings->symfs, .prefix = settings->source_folder },
		.machine = recording_create(),
	};
	struct utsname system;
	uname(&system);
	image->arch = image->machine->host.arch = arch_from_name(system.machine);
	image->machine->host.os_release = string_copy(system.release);
	image->binaries = binary_set_create(&image->binary_settings, image->machine, notes);
	image->sources = source_files_create(&image->source_settings);
	struct error *err = settings->path ? open_file(image, settings->path) : open_kernel(image);
	if (err)
		return err;
	if (settings->vmlinux && !settings->module && !image->file)
		return error_hint(
			error_create(0, "%s is not the running kernel", settings->vmlinux),
			"give -k the vmlinux of this very build");
	image->dwarf = image->file ? binary_libdw(image->binary) : NULL;
	vector_sort(&image->symbols, compare_symbols);
	*out = TAKE(image);
	return NULL;
}

void image_destroy(struct image *image)
{
	if (!image)
		return;
	source_files_destroy(image->sources);
	binary_set_destroy(image->binaries);
	recording_destroy(image->machine);
	arena_deinit(&image->names);
	fd_release(&image->alias_fd);
	free(image->symbols.items);
	free(image->path);
	free(image);
}

const char *image_name(const struct image *image)
{
	return image->path ? image->path : image->module ? image->module : "the kernel";
}

const struct image_symbol *image_find_symbol(const struct image *image, const char *name)
{
	vector_for_each(symbol, &image->symbols)
		if (text_equal(symbol->name, name))
			return symbol;
	return NULL;
}

const struct image_symbol *image_function_at(const struct image *image, uint64_t vaddr)
{
	size_t low =
		partition_point(i, image->symbols.count, image->symbols.items[i].vaddr <= vaddr);
	const struct image_symbol *symbol = low ? &image->symbols.items[low - 1] : NULL;
	bool covers = symbol && (!symbol->size || vaddr - symbol->vaddr < symbol->size);
	return covers && symbol->is_function ? symbol : NULL;
}

bool image_offers(const struct image *image, const struct image_symbol *symbol)
{
	return symbol->is_function &&
	       (!image->module || (symbol->module && text_equal(symbol->module, image->module)));
}

char *image_symbol_name(const struct image_symbol *symbol)
{
	SCOPED(memory_release) char *bare = string_copy_n(symbol->name, strcspn(symbol->name, "@"));
	SCOPED(buffer_deinit) struct buffer plain = { 0 };
	return demangle(bare, &plain) ? string_copy(buffer_text(&plain)) : TAKE(bare);
}

bool image_has_code_at(const struct image *image, uint64_t vaddr)
{
	if (image->path) {
		const GElf_Phdr *segment = elf_file_segment_at(image->file, vaddr);
		return vaddr && segment && segment->p_flags & PF_X;
	}
	const struct image_symbol *function = image_function_at(image, vaddr);
	return function &&
	       (function->module || (vaddr >= image->text_start && vaddr < image->text_end));
}

bool image_file_offset(const struct image *image, uint64_t vaddr, uint64_t *file_offset)
{
	return elf_file_loaded_bytes(image->file, vaddr).size &&
	       elf_file_offset(image->file, vaddr, file_offset);
}

static bool has_namesake(const struct image *image, const struct image_symbol *function)
{
	vector_for_each(symbol, &image->symbols)
		if (symbol != function && text_equal(symbol->name, function->name))
			return true;
	return false;
}

char *image_location(const struct image *image, uint64_t vaddr)
{
	if (image->path) {
		uint64_t offset = 0;
		image_file_offset(image, vaddr, &offset);
		if (image->alias_fd >= 0)
			return string_printf("/proc/%d/fd/%d:%#" PRIx64, getpid(), image->alias_fd,
					     offset);
		return string_printf("%s:%#" PRIx64, image->path, offset);
	}
	const struct image_symbol *function = image_function_at(image, vaddr);
	if (!function || (!function->module && has_namesake(image, function)))
		return string_printf("_stext+%" PRIu64, vaddr - image->text_start);
	return string_printf("%s%s%s+%" PRIu64, function->module ? function->module : "",
			     function->module ? ":" : "", function->name, vaddr - function->vaddr);
}

bool image_locate(const struct image *image, const char *location, uint64_t *vaddr)
{
	const char *colon = strrchr(location, ':'), *start = colon ? colon + 1 : location;
	if (image->path)
		return elf_file_vaddr(image->file, strtoull(start, NULL, 16), vaddr);
	SCOPED(memory_release) char *name = string_copy_n(start, strcspn(start, "+"));
	const struct image_symbol *symbol = image_find_symbol(image, name);
	if (symbol)
		*vaddr = symbol->vaddr + strtoull(start + strlen(name), NULL, 0);
	return symbol;
}
