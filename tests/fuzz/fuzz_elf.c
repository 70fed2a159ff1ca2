// What dwell itself reads from an ELF file: headers, compressed sections, symbols, stubs and rules.
#include "binary/elf/elf_imports.h"
#include "binary/elf/elf_unwind.h"
#include "binary/go/go_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer bytes = { 0 };
	buffer_put(&bytes, data, size);
	SCOPED(elf_file_release) struct elf_file *file = NULL;
	error_destroy(elf_file_from_buffer(&bytes, "input", &file));
	if (!file)
		return 0;
	SCOPED(symbol_table_deinit) struct symbol_table symbols = { 0 };
	const struct placement placement = { .layout = file->segments.count ? file : NULL };
	elf_add_symbols(file, &placement, &symbols);
	const struct go_table go = go_file_table(file);
	go_add_symbols(&go, &placement, &symbols);
	symbol_table_finish(&symbols, false);
	SCOPED(imports_deinit) struct imports imports = { 0 };
	imports_init(&imports, file, &symbols);

	struct unwind_image image;
	if (!elf_describe_unwinding(file, &image))
		return 0;
	SCOPED(unwind_table_release) struct unwind_table *table = unwind_table_create(&image);
	struct cfi_function function;
	unwind_table_find(table, file->header.e_entry, &function);
	return 0;
}
