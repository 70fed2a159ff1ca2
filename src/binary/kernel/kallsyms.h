// The kernel's list of its functions and its modules', as in /proc/kallsyms. The text is compiled
// to an index without pointers, which is searched where it lies, in memory or in a file.
#pragma once

#include "base/mapped_file.h"
#include "binary/symbol_log.h"

enum { MAX_KALLSYMS_SIZE = 512 << 20 };

// A zeroed one is empty.
struct kallsyms {
	struct buffer compiled; // Holds the index, unless:
	struct mapped_file copy;

	uint64_t text_address, stext_address; // Of the two symbols that perf anchors a kernel by.
	struct word_array entries;
	struct cursor names;
	bool hidden; // Every address is zero, as for a reader without privileges.
	// From its boot to the recorded one. Unless it is zero, its modules lie elsewhere.
	uint64_t slide;
	struct symbol_log found;
};

// Changes the text, and skips lines that make no sense. See symbol_table_finish for `in_any_order`.
void kallsyms_init(struct kallsyms *kallsyms, struct buffer *text, bool in_any_order);
// Takes over a file that has an index at `offset`. False, and empty, if that is damaged.
bool kallsyms_init_from_copy(struct kallsyms *kallsyms, struct mapped_file *file, size_t offset);
void kallsyms_deinit(struct kallsyms *kallsyms);

// Tells where a symbol lay in the recorded boot. `name` may be NULL.
void kallsyms_anchor(struct kallsyms *kallsyms, const char *name, uint64_t address);
// In the module of that name ("[ext4]"), or with NULL anywhere.
const struct symbol *kallsyms_find(struct kallsyms *kallsyms, const char *module, uint64_t address);
