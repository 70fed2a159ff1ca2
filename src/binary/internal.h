// The inside of a binary, for the files that implement binary.h and binary_set.h.
#pragma once

#include <pthread.h>

#include "binary/dwarf/debug_info.h"
#include "binary/elf/elf_imports.h"
#include "binary/jit/jit.h"
#include "binary/kernel/kernel.h"
#include "binary/search/search.h"

// What is loaded when first needed, by whichever thread needs it. A part is written under the lock,
// and does not change once its flag is set.
struct binary_parts {
	pthread_mutex_t lock;
	atomic_bool has_image, has_debug_file, has_table, has_symbols, has_imports, has_debug_info;
	struct elf_file *image, *debug_file;
	uint64_t slide; // From a vmlinux's addresses to the recorded boot's.
	struct unwind_table *table;
	struct symbol_table symbols;
	struct address_range stub_range; // Comes with the symbols.
	struct imports imports;
	struct kallsyms kallsyms;
	struct debug_info *debug_info;
};

struct binary {
	struct search_path *search;
	uint32_t id;
	struct binary_desc desc; // Its build id is written under the lock.
	char *name;
	struct binary *kernel; // A module's, or NULL.
	struct jit *jit;
	struct symbol whole; // A BINARY_KSYMBOL's one function.
	struct binary_parts parts;

	// The rest belongs to the pipeline's thread.
	bool prefetched;
	bool has_missed; // A kernel's usual list lacked an address, so it was read afresh:
	struct kallsyms fresh_kallsyms;
	struct symbol_log recorded, invented;
	struct id_map shown_names; // By the address of the mangled one.
	struct id_map places; // By twice the offset, plus one if they have lines.
	struct arena arena;
};

struct binary *binary_create(struct search_path *search, const struct binary_desc *desc,
			     uint32_t id);
void binary_destroy(struct binary *binary);
void binary_add_recorded(struct binary *binary, const struct recorded_symbol *entry);

// These load a part if need be, and may be called from any thread. The results may be NULL.
const struct elf_file *binary_layout(struct binary *binary); // The image, or else the debug file.
void binary_load_symbols(struct binary *binary);
const struct imports *binary_imports(struct binary *binary); // Never NULL.
struct debug_info *binary_debug_info(struct binary *binary);

// Opens the file while the process in `desc` still has it. False if that failed or was not needed.
bool binary_pin(struct binary *binary, const struct binary_desc *desc);
void binary_unpin(struct binary *binary); // Closes it again, unless it has been put to use.
void binary_learn_build_id(struct binary *binary, const struct build_id *id);

void binary_parts_init(struct binary_parts *parts);
void binary_parts_deinit(struct binary_parts *parts, struct search_path *search);
