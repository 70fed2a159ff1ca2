// The names that an ELF file has for its code.
#pragma once

#include "binary/elf/elf_file.h"
#include "binary/symbol_table.h"

// Turns a file's addresses into a binary's offsets.
struct placement {
	const struct elf_file *layout; // Its segments give file offsets. If it is NULL:
	uint64_t slide; // Is added to the address. For a module, it is where its code starts.
};

bool placement_offset(const struct placement *placement, uint64_t elf_vaddr, uint64_t *offset);

// Adds to a table that is not finished yet, and copies the names. Accepts a NULL file. They come
// from .symtab, .dynsym, and the MiniDebugInfo in .gnu_debugdata.
void elf_add_symbols(const struct elf_file *file, const struct placement *placement,
		     struct symbol_table *table);

// Variables, by their ELF addresses.
void elf_add_variables(const struct elf_file *file, struct symbol_table *table);
// The ELF address of what lies `distance` bytes above a mapping of the file's code from
// `code_offset`. False unless that is in a writable segment.
bool elf_variable_address(const struct elf_file *file, uint64_t code_offset, uint64_t distance,
			  uint64_t *elf_vaddr);

// The address of any symbol in .symtab.
bool elf_find_symbol(const struct elf_file *file, const char *name, uint64_t *elf_vaddr);

// .symtab or .dynsym, for gelf_getsym. It is empty if the file has none.
struct symbol_section {
	Elf_Data *data;
	struct cursor strings;
};

struct symbol_section symbol_section_open(const struct elf_file *file, uint32_t type);
// Call this before asking for names. One copy serves them all, however many share their bytes; it
// ends in a NUL, and outlasts changes to the file.
void symbol_section_copy_names(struct symbol_section *section, struct arena *arena);
// "" if it has none.
const char *symbol_section_name(const struct symbol_section *section, const GElf_Sym *symbol);
