#include "unwind/arch/path.h"

void path_store(struct path *path, struct term slot, struct term value)
{
	if (term_equal(value, (struct term){ TERM_FP }))
		path->fp_slot = slot;
	else if (term_equal(value, (struct term){ TERM_LINK }))
		path->link_slot = slot;
	else
		path->last_slot = slot;
}

struct term path_load(const struct path *path, struct term slot)
{
	if (term_equal(slot, path->fp_slot))
		return (struct term){ TERM_FP };
	if (term_equal(slot, path->link_slot))
		return (struct term){ TERM_LINK };
	if (slot.loaded || term_equal(slot, path->last_slot) ||
	    (slot.base == TERM_SP && slot.offset < 0))
		return (struct term){ TERM_UNKNOWN };
	return (struct term){ slot.base, true, slot.offset };
}
