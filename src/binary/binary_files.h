// The ELF files behind a binary, and what is read from them. Each thing is loaded when first
// needed, by whichever thread needs it, and is NULL or empty if it cannot be had.
#pragma once

#include <pthread.h>

#include "binary/dwarf/debug_info.h"
#include "binary/elf/elf_imports.h"
#include "binary/go/go_file.h"
#include "binary/kernel/kallsyms.h"

// A member is written under the lock. Once its flag is set, only closing changes it.
struct binary_files {
	struct search_path *search;
	struct binary_desc *desc; // Its build id is written under the lock.
	pthread_mutex_t lock;
	atomic_bool has_image, has_debug_file, has_table, has_symbols, has_imports, has_debug_info;
	atomic_bool has_go;
	struct elf_file *image, *debug_file;
	uint64_t slide; // From a vmlinux's addresses to the recorded boot's.
	struct unwind_table *table;
	struct debug_info *debug_info;
	struct go_table go;

	// These hold copies, and outlast the files.
	struct symbol_table symbols;
	struct address_range stub_range; // Comes with the symbols.
	struct imports imports;
	struct kallsyms kallsyms;
	struct string_table source_names; // Of functions and files.
};

void binary_files_init(struct binary_files *files, struct search_path *search,
		       struct binary_desc *desc);
void binary_files_deinit(struct binary_files *files);

// Opens the image while the process in `desc` still has it. False if that failed.
bool binary_files_open(struct binary_files *files, const struct binary_desc *desc);
// Lets go of the files until they are needed again. No other thread may be using them. Returns
// whether an unwind table went with them.
bool binary_files_close(struct binary_files *files);
void binary_files_learn_build_id(struct binary_files *files, const struct build_id *id);

const struct elf_file *binary_files_image(struct binary_files *files);
const struct elf_file *binary_files_debug_file(struct binary_files *files);
const struct elf_file *binary_files_layout(struct binary_files *files); // Either of the two.
const struct unwind_table *binary_files_unwind_table(struct binary_files *files);
const struct symbol_table *binary_files_symbols(struct binary_files *files);
struct kallsyms *binary_files_kallsyms(struct binary_files *files);
const struct imports *binary_files_imports(struct binary_files *files);
struct debug_info *binary_files_debug_info(struct binary_files *files);

// As binary_elf_vaddr, binary_read_code and debug_info_find_places.
uint64_t binary_files_vaddr(struct binary_files *files, uint64_t offset);
bool binary_files_read_code(struct binary_files *files, uint64_t offset, size_t size,
			    struct buffer *out);
size_t binary_files_find_places(struct binary_files *files, uint64_t offset, bool with_lines,
				struct source_place *out);
