// The names that an ELF file has for its code.
#pragma once

#include "binary/elf_file.h"
#include "binary/symbol_table.h"

// Turns a file's addresses into a binary's offsets.
struct placement {
	const struct elf_file *layout; // Its segments give file offsets. If it is NULL:
	uint64_t slide; // Is added to the address. For a module, it is where its code starts.
};

bool placement_offset(const struct placement *placement, uint64_t elf_vaddr, uint64_t *offset);

// These add to a table that is not finished yet, and copy the names. They accept a NULL file.
// From .symtab, .dynsym, and the MiniDebugInfo in .gnu_debugdata.
void elf_add_symbols(const struct elf_file *file, const struct placement *placement,
		     struct symbol_table *table);
// From the table that Go's runtime keeps for itself, which stripping leaves in place.
void elf_add_go_symbols(const struct elf_file *file, const struct placement *placement,
			struct symbol_table *table);

// The address of any symbol in .symtab.
bool elf_find_symbol(const struct elf_file *file, const char *name, uint64_t *elf_vaddr);

// The names that the dynamic linker binds.
struct imports {
	struct id_map slots; // By the address of a GOT slot, the name of what it points at.
	struct symbol_table stubs; // "name@plt", by file offset.
};

// `functions` names the slots that the file's own ifuncs fill, and must outlive the result.
void imports_init(struct imports *imports, const struct elf_file *file,
		  const struct symbol_table *functions);
void imports_deinit(struct imports *imports);
