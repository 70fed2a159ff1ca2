// The names that the dynamic linker binds, and the PLT stubs that lead to them.
#pragma once

#include "binary/elf_symbols.h"

struct imports {
	struct id_map slots; // By the address of a GOT slot, the name of what it points at.
	struct symbol_table stubs; // "name@plt", by file offset.
};

// `functions` names the slots that the file's own ifuncs fill, and must outlive the result.
void imports_init(struct imports *imports, const struct elf_file *file,
		  const struct symbol_table *functions);
void imports_deinit(struct imports *imports);
