#include "capture/heap/allocators.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/elf/elf_symbols.h"
#include "capture/host.h"

#define OWN(allocator) "brings its own allocator, " allocator

// A program that defines one of these has the allocator inside it. The first that fits counts.
static const struct telltale {
	const char *symbol;
	struct allocator_verdict verdict;
} telltales[] = {
	{ "PyObject_Malloc", { .pools_objects = true } }, // Its copy of mimalloc is not in use.
	{ "mallctl", { OWN("jemalloc") } },
	{ "je_mallctl", { OWN("jemalloc") } },
	{ "je_malloc", { OWN("jemalloc") } },
	{ "_rjem_malloc", { OWN("jemalloc") } },
	{ "_rjem_mallocx", { OWN("jemalloc") } },
	{ "tc_malloc", { OWN("tcmalloc") } },
	{ "TCMallocInternalMalloc", { OWN("tcmalloc") } },
	{ "mi_malloc", { OWN("mimalloc") } },
	{ "mi_malloc_aligned", { OWN("mimalloc") } },
	{ "__asan_init", { OWN("AddressSanitizer's") } },
	{ "malloc", { "defines malloc itself" } },
};

// The position of the first telltale that is defined, if that is before `best`.
static size_t find_telltale(const struct elf_file *file, uint32_t section_type, size_t best)
{
	struct symbol_section section = symbol_section_open(file, section_type);
	SCOPED(arena_deinit) struct arena names = { 0 };
	symbol_section_copy_names(&section, &names);
	GElf_Sym symbol;
	for (int i = 0; section.data && gelf_getsym(section.data, i, &symbol); i++) {
		if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		const char *name = symbol_section_name(&section, &symbol);
		for (size_t j = 0; j < best; j++)
			if (*name == *telltales[j].symbol && text_equal(name, telltales[j].symbol))
				best = j;
	}
	return best;
}

static bool uses_musl(const struct elf_file *file, const GElf_Phdr *interpreter)
{
	struct unwind_bytes path = elf_file_loaded_bytes(file, interpreter->p_vaddr);
	return path.size && memmem(path.bytes, MIN(path.size, interpreter->p_filesz), "musl", 4);
}

// The loader has no loader either, but may be run by hand to start a program.
static bool is_loader(const char *path)
{
	return text_starts_with(text_basename(path), "ld-") ||
	       text_equal(text_basename(path), "ld.so");
}

struct allocator_verdict allocator_judge(const char *path)
{
	SCOPED(fd_release) int fd = -1;
	SCOPED(elf_file_release) struct elf_file *file = NULL;
	SCOPED(error_release)
	struct error *err =
		file_open_regular(-1, path, &fd) ?: elf_file_create(fd, path, false, &file);
	if (err || is_loader(path))
		return (struct allocator_verdict){ 0 };
	const GElf_Phdr *interpreter = elf_file_segment_of_type(file, PT_INTERP);
	if (elf_file_section(file, ".go.buildinfo"))
		return (struct allocator_verdict){
			"is written in Go, which has its own allocator"
		};
	if (!interpreter)
		return (struct allocator_verdict){ "is statically linked" };
	if (file->arch != HOST_ARCH || uses_musl(file, interpreter))
		return (struct allocator_verdict){ "uses another C library than dwell" };
	size_t found = find_telltale(file, SHT_SYMTAB,
				     find_telltale(file, SHT_DYNSYM, ARRAY_SIZE(telltales)));
	return found < ARRAY_SIZE(telltales) ? telltales[found].verdict :
					       (struct allocator_verdict){ 0 };
}
