// The names that the dynamic linker binds, and the PLT stubs that lead to them.
#pragma once

#include "binary/elf/elf_symbols.h"
#include "unwind/table.h"

struct imports {
	struct id_map slots; // By the address of a GOT slot, the name of what it points at.
	struct symbol_table stubs; // "name@plt", by file offset.
};

// File offsets that take in all stubs: only those are worth loading the imports for.
struct address_range elf_stub_range(const struct elf_file *file); // Accepts a NULL file.

// `functions` names the slots that the file's own ifuncs fill, and must outlive the result.
void imports_init(struct imports *imports, const struct elf_file *file,
		  const struct symbol_table *functions);
void imports_deinit(struct imports *imports);
