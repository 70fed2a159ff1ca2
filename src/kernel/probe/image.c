#include "kernel/probe/image.h"

#include <errno.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/demangle.h"
#include "binary/kernel.h"

static const char *keep(struct image *image, const char *text, size_t length)
{
	return arena_string(&image->names, text, length);
}

static void add_elf_symbols(struct image *image)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
			int type = GELF_ST_TYPE(symbol.st_info);
			bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
			if (name && *name && symbol.st_shndx != SHN_UNDEF &&
			    (is_function || type == STT_OBJECT))
				vector_push(&image->symbols,
					    (struct image_symbol){ name, NULL, symbol.st_value,
								   symbol.st_size, is_function,
								   type == STT_GNU_IFUNC });
		}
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
	image->elf = binary_libelf(image->binary);
	if (!image->elf)
		return error_hint(error_create(0, "%s is not an ELF file", path),
				  "for a script, probe its interpreter");
	add_elf_symbols(image);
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

static uint64_t vmlinux_text_start(const struct image *image)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		GElf_Shdr header;
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB ?
					 elf_getdata(section, NULL) :
					 NULL;
		GElf_Sym symbol;
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(image->elf, header.sh_link, symbol.st_name);
			if (name && text_equal(name, "_stext"))
				return symbol.st_value;
		}
	}
	return 0;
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
	image->elf = image->module ? NULL : binary_libelf(image->binary);
	uint64_t linked_start = image->elf ? vmlinux_text_start(image) : 0;
	uint64_t slide = linked_start ? start->vaddr - linked_start : 0;
	image->elf = linked_start ? image->elf : NULL;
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
	if (settings->vmlinux && !settings->module && !image->elf)
		return error_hint(
			error_create(0, "%s is not the running kernel", settings->vmlinux),
			"give -k the vmlinux of this very build");
	image->dwarf = image->elf ? binary_libdw(image->binary) : NULL;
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
	size_t low = 0, high = image->symbols.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (image->symbols.items[middle].vaddr <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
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

// The loaded segment that has the file's bytes for an address, or with `by_offset` an offset.
static bool find_segment(const struct image *image, uint64_t place, bool by_offset, GElf_Phdr *out)
{
	for (int i = 0; gelf_getphdr(image->elf, i, out); i++)
		if (out->p_type == PT_LOAD &&
		    place - (by_offset ? out->p_offset : out->p_vaddr) < out->p_filesz)
			return true;
	return false;
}

bool image_has_code_at(const struct image *image, uint64_t vaddr)
{
	GElf_Phdr segment;
	if (image->path)
		return vaddr && find_segment(image, vaddr, false, &segment) &&
		       segment.p_flags & PF_X;
	const struct image_symbol *function = image_function_at(image, vaddr);
	return function &&
	       (function->module || (vaddr >= image->text_start && vaddr < image->text_end));
}

bool image_file_offset(const struct image *image, uint64_t vaddr, uint64_t *file_offset)
{
	GElf_Phdr segment;
	if (!find_segment(image, vaddr, false, &segment))
		return false;
	*file_offset = vaddr - segment.p_vaddr + segment.p_offset;
	return true;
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
	if (image->path) {
		uint64_t offset = strtoull(start, NULL, 16);
		GElf_Phdr segment;
		if (!find_segment(image, offset, true, &segment))
			return false;
		*vaddr = offset - segment.p_offset + segment.p_vaddr;
		return true;
	}
	SCOPED(memory_release) char *name = string_copy_n(start, strcspn(start, "+"));
	const struct image_symbol *symbol = image_find_symbol(image, name);
	if (symbol)
		*vaddr = symbol->vaddr + strtoull(start + strlen(name), NULL, 0);
	return symbol;
}
