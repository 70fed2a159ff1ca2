#include "unwind/infer.h"

static const struct term unknown = { TERM_UNKNOWN }, first_fp = { TERM_FP },
			 first_link = { TERM_LINK };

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
	struct term sp_slot; // Where TERM_SAVED_SP was loaded from.
};

struct search {
	const struct architecture *arch;
	const struct unwind_bytes *code;
	size_t instructions;
	struct fork pending[INFER_MAX_BRANCHES];
	size_t pending_count;
	uint64_t targets[INFER_MAX_BRANCHES];
	size_t target_count;
	bool keeps_callers_fp; // Some path returns without touching the frame pointer.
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

// Code that aligns its stack without a frame pointer reloads the stack pointer from its frame.
static void note_reloaded_sp(struct fork *fork)
{
	struct term *sp = &fork->path.sp;
	if (!sp->loaded || sp->base != TERM_SP)
		return;
	fork->sp_slot = *sp;
	*sp = (struct term){ TERM_SAVED_SP };
}

static bool rule_from_saved_sp(const struct fork *fork, struct rule *rule)
{
	struct path path = fork->path;
	if (path.sp.base != TERM_SAVED_SP || fork->sp_slot.offset > INT32_MAX)
		return false;
	path.sp.base = TERM_SP;
	path.fp.base = path.fp.base == TERM_SAVED_SP ? TERM_SP : path.fp.base;
	path.link.base = path.link.base == TERM_SAVED_SP ? TERM_SP : TERM_UNKNOWN;
	if (!rule_at_return(&path, rule) || rule->return_offset != -(int32_t)sizeof(uint64_t))
		return false;
	rule->kind = RULE_SAVED_SP;
	rule->return_offset = rule->cfa_offset;
	rule->cfa_offset = (int32_t)fork->sp_slot.offset;
	return true;
}

static bool finish_path(struct search *search, const struct fork *fork, struct rule *rule)
{
	if (search->instructions > 1 && left_its_function(fork))
		return false;
	if (rule_at_return(&fork->path, rule) || rule_from_saved_sp(fork, rule))
		return true;
	search->keeps_callers_fp |= term_equal(fork->path.fp, first_fp);
	return false;
}

static bool follow(struct search *search, struct fork fork, struct rule *rule)
{
	struct path *path = &fork.path;
	while (search->instructions++ < INFER_MAX_INSTRUCTIONS) {
		switch (search->arch->execute(search->code, path)) {
		case FLOW_NEXT:
			note_reloaded_sp(&fork);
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
			return finish_path(search, &fork, rule);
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
	return (struct rule){ .kind = search.keeps_callers_fp ? RULE_UNKNOWN_FRAME :
								RULE_FRAME_POINTER };
}
