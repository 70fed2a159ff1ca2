// A program, a library or the vdso, as a kind of binary.
#include "binary/kind.h"

static struct build_id find_build_id(struct binary *binary)
{
	// While recording, the file was opened when it was mapped, which learnt any id.
	bool was_opened = binary->files.search->settings.live && binary->desc.kind == BINARY_ELF;
	const struct elf_file *image = was_opened ? NULL : binary_files_image(&binary->files);
	return image ? image->build_id : (struct build_id){ 0 };
}

static const struct symbol *find_symbol(struct binary *binary, uint64_t offset)
{
	struct binary_files *files = &binary->files;
	const struct symbol_table *symbols = binary_files_symbols(files);
	const struct symbol *stub =
		address_range_holds(&files->stub_range, offset) ?
			symbol_table_find(&binary_files_imports(files)->stubs, offset) :
			NULL;
	return stub ? stub : symbol_table_find(symbols, offset);
}

static size_t find_places(struct binary *binary, uint64_t offset, bool with_lines,
			  struct source_place *out)
{
	return binary_files_find_places(&binary->files, offset, with_lines, out);
}

static uint64_t elf_vaddr(struct binary *binary, uint64_t offset)
{
	return binary_files_vaddr(&binary->files, offset);
}

static struct error *read_code(struct binary *binary, uint64_t offset, size_t size,
			       struct buffer *out)
{
	if (binary_files_read_code(&binary->files, offset, size, out))
		return NULL;
	return error_hint(error_create(0, "%s is missing, or is not the build that was recorded",
				       binary->desc.path),
			  "put that build under a folder and pass --symfs, or set DEBUGINFOD_URLS");
}

const struct binary_ops elf_binary_ops = {
	.find_build_id = find_build_id,
	.find_symbol = find_symbol,
	.find_places = find_places,
	.elf_vaddr = elf_vaddr,
	.read_code = read_code,
};
