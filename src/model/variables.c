#include "model/variables.h"

#include <inttypes.h>

// A variable up to this size is one lock, which may have several futexes: a pthread_rwlock_t does.
enum { LARGEST_LOCK = 56 };

bool address_space_put_lock_name(const struct address_space *space, uint64_t address,
				 struct buffer *out)
{
	if (!space)
		return false;
	// Only code is in the space, and a binary's variables follow its code. If that comes first
	// in the file, as on arm64, it was mapped with the size of the whole and so covers them.
	const struct mapping *code = mapping_tree_find(space->mappings, address) ?:
					     mapping_tree_previous(space->mappings, address);
	uint64_t within;
	const struct symbol *variable =
		code ? binary_find_variable(code->binary, code->offset, address - code->start,
					    &within) :
		       NULL;
	if (!variable)
		return false;
	const char *name = binary_symbol_name(code->binary, variable);
	buffer_put(out, name, strcspn(name, "@"));
	if (within && variable->size > LARGEST_LOCK)
		buffer_printf(out, "+%#" PRIx64, within);
	return true;
}
