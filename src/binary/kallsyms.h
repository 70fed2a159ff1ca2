// The kernel's list of its symbols and its modules', as in /proc/kallsyms.
#pragma once

#include "base/string_table.h"
#include "binary/symbol_table.h"

enum { MAX_KALLSYMS_SIZE = 512 << 20 };

// A zeroed one is empty.
struct kallsyms {
	struct buffer text; // Holds the names.
	struct symbol_table core;
	struct string_table module_names; // "[ext4]"
	VECTOR(struct symbol_table) modules; // By the id of the name.
	bool hidden; // Every address is zero, as for a reader without privileges.
	bool moved; // The list is from another boot, so its modules lie elsewhere.
};

struct kallsyms_settings {
	// Where a symbol lay in the recorded boot: the core's symbols are moved to match. Or NULL.
	const char *anchor_name;
	uint64_t anchor_address;
	bool in_any_order; // See symbol_table_finish.
};

// Takes over the text. Lines that make no sense are skipped.
void kallsyms_init(struct kallsyms *kallsyms, struct buffer *text,
		   const struct kallsyms_settings *settings);
void kallsyms_deinit(struct kallsyms *kallsyms);

// In the module of that name; with NULL, in the core and then in every module.
const struct symbol *kallsyms_find(const struct kallsyms *kallsyms, const char *module,
				   uint64_t address);
