#include "unwind/infer.h"

#include "unwind/architecture.h"

static const struct term unknown = { TERM_UNKNOWN }, first_fp = { TERM_FP },
			 first_link = { TERM_LINK };

static bool term_equal(struct term a, struct term b)
{
	return a.base != TERM_UNKNOWN && a.base == b.base && a.loaded == b.loaded &&
	       a.offset == b.offset;
}

void path_store(struct path *path, struct term slot, struct term value)
{
	if (term_equal(value, first_fp))
		path->fp_slot = slot;
	else if (term_equal(value, first_link))
		path->link_slot = slot;
	else
		path->last_slot = slot;
}

struct term path_load(const struct path *path, struct term slot)
{
	if (term_equal(slot, path->fp_slot))
		return first_fp;
	if (term_equal(slot, path->link_slot))
		return first_link;
	if (slot.loaded || term_equal(slot, path->last_slot) ||
	    (slot.base == TERM_SP && slot.offset < 0))
		return unknown;
	return (struct term){ slot.base, true, slot.offset };
}

// Where a value lies, counted from the stack pointer after the return; 0 if it never moved.
static bool saved_offset(struct term value, struct term first, struct term sp, int32_t *offset)
{
	int64_t distance = value.offset - sp.offset;
	*offset = value.loaded ? (int32_t)distance : 0;
	return term_equal(value, first) ||
	       (value.loaded && value.base == sp.base && distance < 0 && distance == *offset);
}

static bool rule_at_return(const struct path *path, struct rule *rule)
{
	struct term sp = path->sp;
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .cfa_offset = (int32_t)sp.offset,
			       .from_fp = sp.base == TERM_FP,
			       .inferred = true };
	return (sp.base == TERM_SP || sp.base == TERM_FP) && !sp.loaded && sp.offset >= 0 &&
	       sp.offset <= INT32_MAX && saved_offset(path->fp, first_fp, sp, &rule->fp_offset) &&
	       saved_offset(path->link, first_link, sp, &rule->return_offset);
}

struct fork {
	struct path path;
	// The highest stack pointer at any call so far, as an offset from the first one.
	int64_t call_level;
};

struct search {
	const struct architecture *arch;
	const struct unwind_bytes *code;
	size_t instructions;
	struct fork pending[INFER_MAX_BRANCHES];
	size_t pending_count;
	uint64_t targets[INFER_MAX_BRANCHES];
	size_t target_count;
};

static void add_fork(struct search *search, const struct fork *from)
{
	uint64_t target = from->path.target;
	for (size_t i = 0; i < search->target_count; i++)
		if (search->targets[i] == target)
			return;
	if (search->target_count == INFER_MAX_BRANCHES)
		return;
	search->targets[search->target_count++] = target;
	search->pending[search->pending_count] = *from;
	search->pending[search->pending_count++].path.address = target;
}

// A call may never return, and the path then runs on into the next function. That shows at its
// end: it returns from the very level of the call, where a function that calls has a frame to drop.
static bool left_its_function(const struct fork *fork)
{
	const struct term *link = &fork->path.link;
	return link->loaded && link->base == TERM_SP && link->offset <= fork->call_level;
}

static bool follow(struct search *search, struct fork fork, struct rule *rule)
{
	struct path *path = &fork.path;
	while (search->instructions++ < INFER_MAX_INSTRUCTIONS) {
		switch (search->arch->execute(search->code, path)) {
		case FLOW_NEXT:
			break;
		case FLOW_CALL:
			path->link = unknown;
			if (path->sp.base == TERM_SP && !search->arch->has_link_register)
				fork.call_level = MAX(fork.call_level, path->sp.offset);
			break;
		case FLOW_BRANCH:
			add_fork(search, &fork);
			break;
		case FLOW_JUMP:
			add_fork(search, &fork);
			return false;
		case FLOW_RETURN:
			return (search->instructions == 1 || !left_its_function(&fork)) &&
			       rule_at_return(path, rule);
		case FLOW_LOST:
			return false;
		}
	}
	return false;
}

struct rule infer_rule(const struct architecture *arch, const struct unwind_bytes *code,
		       uint64_t address, bool is_return)
{
	struct search search = { .arch = arch, .code = code };
	struct fork first = {
		.path = { .target = address, .sp = { TERM_SP }, .fp = first_fp },
		.call_level = is_return && !arch->has_link_register ? 0 : INT64_MIN,
	};
	first.path.link = is_return ? unknown : first_link;
	add_fork(&search, &first);
	struct rule rule;
	while (search.pending_count)
		if (follow(&search, search.pending[--search.pending_count], &rule))
			return rule;
	return (struct rule){ .kind = RULE_FRAME_POINTER };
}
