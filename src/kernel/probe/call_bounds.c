#include "kernel/probe/call_bounds.h"

#include "base/text.h"
#include "unwind/arch/x86_fields.h"

enum { MAX_FOLLOWED_FUNCTIONS = 16, MAX_RETURN_SITES = 32, MAX_BOUNDS = 256 };
// A jump through a table of offsets comes this close after the addition that makes its target.
enum { SWITCH_DISTANCE = 3 };
enum { NO_REGISTER = -1 };

enum step_kind { STEP_ON, STEP_CALL, STEP_RETURN, STEP_JUMP, STEP_INDIRECT_JUMP };

// One instruction.
struct step {
	uint64_t offset, target;
	uint8_t size, condition;
	enum step_kind kind;
	int8_t added_to, jumps_through; // Registers.
	bool is_indexed; // An indirect jump reads its target from an array.
	bool is_switch; // It is known to stay inside its function.
	bool is_awkward; // The kernel refuses it, or mistakes it for another.
	bool is_emulated; // The kernel need not single-step it.
	bool is_simple; // It changes the stack pointer by `frame_bytes` alone.
	bool is_target; // Of a jump in its function.
	int32_t frame_bytes;
};
typedef VECTOR(struct step) step_vector;

struct search {
	const struct image *image;
	const u64_vector *entries;
	bool is_go, has_escape;
	VECTOR(const struct symbol *) functions; // Whose returns may end a call.
	u64_vector entry_probes; // For each entry.
	call_bound_vector *bounds;
};

// The usual instructions of a prologue, and of the tests that come before one.
static void classify_x86(const struct x86_fields *fields, unsigned opcode, struct step *step)
{
	enum { RSP = 4, SUBTRACT = 5, COMPARE_WITH = 7 };
	bool has_immediate = opcode == 0x81 || opcode == 0x83 || opcode == 0xc7;
	bool compares = opcode == 0x39 || opcode == 0x3b || opcode == 0x85 ||
			(has_immediate && (fields->reg & 7) == COMPARE_WITH);
	bool computes = (opcode < 0x40 && (opcode & 5) == 1) || opcode == 0x63 || opcode == 0x69 ||
			opcode == 0x89 || opcode == 0x8b || opcode == 0x8d ||
			(opcode >= 0xb8 && opcode <= 0xbf) || opcode == 0x1b6 || opcode == 0x1b7;
	bool names_rsp =
		(!has_immediate && fields->reg == RSP) || (!fields->in_memory && fields->rm == RSP);
	if (names_rsp && has_immediate && (fields->reg & 7) == SUBTRACT && fields->wide)
		step->frame_bytes = fields->immediate;
	step->is_simple |=
		compares || step->frame_bytes || ((computes || has_immediate) && !names_rsp);
	step->is_emulated = opcode >= 0x50 && opcode <= 0x57; // push
}

static bool decode_x86(const uint8_t *bytes, size_t size, struct step *step)
{
	struct x86_fields fields;
	if (!x86_fields_parse(bytes, size, &fields))
		return false;
	step->size = fields.size;
	bool is_endbr = fields.map == X86_MAP_0F && fields.opcode == 0x1e;
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 }; // es, cs, ss, ds, lock
	step->is_simple = step->is_awkward = fields.form != X86_LEGACY || is_endbr ||
					     memchr(prefixes, bytes[0], sizeof prefixes);
	if (fields.form != X86_LEGACY || fields.map > X86_MAP_0F)
		return true;
	unsigned opcode = fields.map << 8 | fields.opcode;
	classify_x86(&fields, opcode, step);
	step->target = step->offset + fields.size + (uint64_t)(int64_t)fields.immediate;
	if (opcode >> 4 == 0x7 || opcode >> 4 == 0x18) {
		step->kind = STEP_JUMP;
		step->condition = opcode & 0xf;
	} else if (opcode == 0xe9 || opcode == 0xeb) {
		step->kind = STEP_JUMP;
	} else if (opcode == 0xe8) {
		step->kind = STEP_CALL;
	} else if (opcode == 0xc3 || opcode == 0xc2) {
		step->kind = STEP_RETURN;
	} else if (opcode == 0xff && (fields.reg & 7) == 4) {
		step->kind = STEP_INDIRECT_JUMP;
		step->jumps_through = fields.in_memory ? NO_REGISTER : (int8_t)fields.rm;
		step->is_indexed = fields.in_memory && fields.index != X86_NO_REGISTER;
		// `notrack` marks a switch, and so does a table at a fixed address.
		step->is_switch =
			bytes[0] == 0x3e || (step->is_indexed && fields.base == X86_NO_REGISTER);
	} else if ((opcode == 0x01 || opcode == 0x03) && !fields.in_memory) {
		step->added_to = (int8_t)(opcode == 0x01 ? fields.rm : fields.reg);
	}
	return true;
}

static bool decode_arm64(const uint8_t *bytes, size_t size, struct step *step)
{
	struct cursor in = cursor_make(bytes, size, false);
	uint32_t word = cursor_u32(&in);
	step->size = sizeof word;
	if ((word & 0x7c000000) == 0x14000000) { // b and bl
		step->kind = word >> 31 ? STEP_CALL : STEP_JUMP;
		step->target = step->offset + (uint64_t)(int64_t)((int32_t)(word << 6) / 16);
	} else if ((word & 0xfffffc1f) == 0xd65f0000 || (word & 0xfffffbff) == 0xd65f0bff) {
		step->kind = STEP_RETURN;
	} else if ((word & 0xfffffc1f) == 0xd61f0000) {
		step->kind = STEP_INDIRECT_JUMP;
		step->jumps_through = (int8_t)(word >> 5 & 31);
	} else if (word >> 24 == 0x8b) {
		step->added_to = (int8_t)(word & 31);
	}
	return !in.failed;
}

static int compare_steps(const void *left, const void *right)
{
	return COMPARE(((const struct step *)left)->offset, ((const struct step *)right)->offset);
}

static struct step *find_step(const step_vector *steps, uint64_t offset)
{
	return bsearch(&(struct step){ offset }, steps->items, steps->count, sizeof *steps->items,
		       compare_steps);
}

// False unless all of it reads as code. A probe in data, or inside an instruction, would corrupt
// it.
static bool decode_function(const struct image *image, const struct symbol *function,
			    step_vector *steps)
{
	uint64_t end = function->start + function->size;
	steps->count = 0;
	if (!function->size || end < function->start ||
	    end > MIN(image->file->size, (size_t)UINT32_MAX))
		return false;
	for (uint64_t offset = function->start; offset < end;) {
		struct step step = { offset, .condition = CONDITION_ALWAYS,
				     .added_to = NO_REGISTER };
		if (!(image->arch == ARCH_ARM64 ? decode_arm64 : decode_x86)(
			    image->file->bytes + offset, end - offset, &step))
			return false;
		vector_push(steps, step);
		offset += step.size;
	}
	vector_for_each(step, steps) {
		if (step->kind != STEP_JUMP || step->target < function->start ||
		    step->target >= end)
			continue;
		struct step *target = find_step(steps, step->target);
		if (target)
			target->is_target = true;
		// glibc jumps over a lock prefix while it has one thread.
		else if (image->file->bytes[step->target - 1] != 0xf0)
			return false;
	}
	return true;
}

static struct call_bound *add_bound(struct search *search, const struct step *step, unsigned roles)
{
	search->has_escape |= (roles & BOUND_ESCAPE) != 0;
	vector_for_each(bound, search->bounds) {
		if (bound->file_offset == step->offset) {
			bound->roles |= roles;
			return bound;
		}
	}
	vector_push(search->bounds,
		    (struct call_bound){ step->offset, roles, .condition = step->condition });
	return vector_last(search->bounds);
}

// Whether the returns of the function at `offset` are, or will be, probed.
static bool follow(struct search *search, uint64_t offset)
{
	const struct symbol *function = binary_find_symbol(search->image->binary, offset);
	vector_for_each(known, &search->functions)
		if (*known == function)
			return true;
	SCOPED(vector_release) step_vector steps = { 0 };
	if (!function || text_ends_with(function->name, "@plt") ||
	    search->functions.count >= MAX_FOLLOWED_FUNCTIONS + search->entries->count ||
	    !decode_function(search->image, function, &steps))
		return false;
	vector_push(&search->functions, function);
	return true;
}

static bool is_switch(const struct search *search, const step_vector *steps,
		      const struct step *jump)
{
	// Go makes no tail call through a pointer.
	if (jump->is_switch || search->is_go)
		return true;
	for (const struct step *step = jump; step > steps->items && jump - step < SWITCH_DISTANCE;)
		if ((--step)->added_to == jump->jumps_through && jump->jumps_through != NO_REGISTER)
			return true;
	return false;
}

static bool leads_to_entry(const struct search *search, uint64_t target)
{
	for (size_t i = 0; i < search->entries->count; i++)
		if (target >= search->entries->items[i] && target <= search->entry_probes.items[i])
			return true;
	return false;
}

static void find_exits(struct search *search, const step_vector *steps)
{
	vector_for_each(step, steps) {
		bool leaves = step->target < steps->items[0].offset ||
			      step->target > vector_last(steps)->offset;
		if (step->kind == STEP_RETURN)
			add_bound(search, step, BOUND_RETURN);
		else if (step->kind == STEP_JUMP && leads_to_entry(search, step->target))
			add_bound(search, step, BOUND_REENTRY);
		else if (step->kind == STEP_JUMP ? leaves && !follow(search, step->target) :
						   step->kind == STEP_INDIRECT_JUMP &&
							   !is_switch(search, steps, step))
			add_bound(search, step, BOUND_ESCAPE);
	}
}

// Single-stepping an instruction costs several times as much as the probe on it, so the probe goes
// on one that the kernel emulates, if only simple ones come before that.
static const struct step *choose_entry_step(const struct step *first, const struct step *last,
					    uint8_t *frame_words)
{
	while (first->is_awkward && first->kind == STEP_ON && first < last)
		first++;
	const struct step *step = first;
	int64_t frame_bytes = 0;
	for (; step < last && step->kind == STEP_ON && step->is_simple && !step[1].is_target;
	     step++)
		frame_bytes += step->frame_bytes;
	bool is_cheap =
		!step->is_awkward &&
		(step->is_emulated || (step->kind != STEP_ON && step->kind != STEP_INDIRECT_JUMP));
	if (!is_cheap || frame_bytes < 0 || frame_bytes % 8 || frame_bytes / 8 > UINT8_MAX)
		return first;
	*frame_words = frame_bytes / 8;
	return step;
}

static bool find_entry(struct search *search, uint64_t entry)
{
	SCOPED(vector_release) step_vector steps = { 0 };
	const struct symbol *function = binary_find_symbol(search->image->binary, entry);
	const struct step *step = function && decode_function(search->image, function, &steps) ?
					  find_step(&steps, entry) :
					  NULL;
	if (!step)
		return false;
	uint8_t frame_words = 0;
	step = choose_entry_step(step, vector_last(&steps), &frame_words);
	vector_push(&search->entry_probes, step->offset);
	add_bound(search, step, BOUND_ENTRY)->frame_words = frame_words;
	return follow(search, entry);
}

// Only the unwinder leads to a handler that the compiler has moved to such a part.
static void follow_cold_parts(struct search *search, const struct symbol *function)
{
	size_t length = strlen(function->name);
	uint64_t offset;
	vector_for_each(symbol, &search->image->symbols)
		if (strncmp(symbol->name, function->name, length) == 0 &&
		    text_starts_with(symbol->name + length, ".cold") &&
		    image_file_offset(search->image, symbol->vaddr, &offset))
			follow(search, offset);
}

// The bytes of a direct call are looked for anywhere, and then checked against the caller's code.
static void find_return_sites(struct search *search, const GElf_Phdr *segment)
{
	const struct image *image = search->image;
	bool is_arm64 = image->arch == ARCH_ARM64;
	uint64_t end = MIN(segment->p_offset + segment->p_filesz, image->file->size);
	size_t most = search->bounds->count + MAX_RETURN_SITES;
	SCOPED(vector_release) step_vector steps = { 0 };
	for (uint64_t offset = segment->p_offset; offset < end && search->bounds->count < most;
	     offset += is_arm64 ? 4 : 1) {
		const uint8_t *bytes = image->file->bytes + offset;
		struct step call = { offset };
		if (!(is_arm64 ? decode_arm64(bytes, end - offset, &call) :
				 *bytes == 0xe8 && decode_x86(bytes, end - offset, &call)) ||
		    call.kind != STEP_CALL || !leads_to_entry(search, call.target))
			continue;
		const struct symbol *caller = binary_find_symbol(image->binary, offset);
		const struct step *found = caller && decode_function(image, caller, &steps) ?
						   find_step(&steps, offset) :
						   NULL;
		if (found && found < vector_last(&steps) && !found[1].is_awkward)
			add_bound(search, found + 1, BOUND_RETURN_SITE);
	}
}

static void search_deinit(struct search *search)
{
	vector_deinit(&search->functions);
	vector_deinit(&search->entry_probes);
}

struct error *call_bounds_find(const struct image *image, const u64_vector *entries, bool is_go,
			       call_bound_vector *bounds)
{
	if (image->file->arch != image->arch)
		return error_create(0, "it is not built for this machine's 64-bit architecture");
	SCOPED(search_deinit) struct search search = { image, entries, is_go, .bounds = bounds };
	vector_for_each(entry, entries)
		if (!find_entry(&search, *entry))
			return error_hint(
				error_create(
					0,
					"its code is mixed with data, or has no size, so no probe is safe in it"),
				"time a function that calls it");
	SCOPED(vector_release) step_vector steps = { 0 };
	for (size_t i = 0; i < search.functions.count; i++) {
		follow_cold_parts(&search, search.functions.items[i]);
		if (decode_function(image, search.functions.items[i], &steps))
			find_exits(&search, &steps);
	}
	if (bounds->count > MAX_BOUNDS)
		return error_hint(error_create(0, "it takes %zu probes, and the limit is %d",
					       bounds->count, MAX_BOUNDS),
				  "time a function that calls it");
	vector_for_each(segment, &image->file->segments)
		if (search.has_escape && segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			find_return_sites(&search, segment);
	return NULL;
}
