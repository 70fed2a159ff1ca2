#include "unwind/unwind.h"

#include "unwind/architecture.h"
#include "unwind/cache.h"
#include "unwind/expression.h"
#include "unwind/go.h"
#include "unwind/rule_sharing.h"

enum { WORD = 8 };

// A step replaces the registers by the caller's, with its return address as the pc. One that fails
// leaves the reason in the state.
struct stack_walk {
	const struct architecture *arch;
	struct unwinder *cache;
	struct thread_state state;
	struct frame_site site;
	const struct unwind_table *callee; // The table of the frame before this one, or NULL.
	struct rule_sharing sharing;
	bool interrupted; // The pc is exact: the frame is the leaf, or a signal came in it.
	bool sp_is_estimate;
	// Nearly all rules need only the stack and frame pointers, so a walk starts out following
	// those alone. If it then meets a rule that needs more, it is repeated with all registers.
	bool follows_all_registers;
};

static const struct architecture *find_architecture(enum arch arch)
{
	if (arch == ARCH_X86_64)
		return &x86_64_architecture;
	return arch == ARCH_ARM64 ? &arm64_architecture : NULL;
}

struct unwinder *unwinder_create(void)
{
	return NEW(struct unwinder);
}

void unwinder_destroy(struct unwinder *unwinder)
{
	free(unwinder);
}

uint64_t unwind_register_mask(enum arch arch)
{
	const struct architecture *architecture = find_architecture(arch);
	return architecture ? architecture->perf_mask : 0;
}

// Compilers do not say when an epilogue has popped a register. Its slot is then below the stack
// pointer, where the copy does not reach, and the value is back in the register.
static bool was_popped(const struct stack_walk *walk, uint64_t slot)
{
	return walk->interrupted && slot < walk->state.registers.values[walk->arch->sp];
}

static inline bool step_by_offsets(struct stack_walk *walk, const struct rule *rule)
{
	const struct architecture *arch = walk->arch;
	struct thread_state *state = &walk->state;
	struct registers *registers = &state->registers;
	uint64_t sp = registers->values[arch->sp], cfa = sp + rule->cfa_offset, pc;
	if (rule->from_fp || walk->sp_is_estimate) {
		if (!state_register(state, arch->fp, &cfa))
			return false;
		if (!rule->from_fp && !rule->fp_offset)
			return state_fail(state, STACK_CUT_NO_RULE);
		// A function that saves the frame pointer points it at the saved one.
		cfa += rule->from_fp ? rule->cfa_offset : -(int64_t)rule->fp_offset;
	}
	if (rule->return_offset) {
		if (!state_read(state, cfa + rule->return_offset, &pc))
			return false;
		if (cfa <= sp && sp - cfa < STACK_PAGE) // Further away, it may be another stack.
			return state_fail(state, STACK_CUT_BAD_RULE);
	} else if (walk->interrupted && arch->has_link_register) {
		pc = registers->values[arch->link];
	} else {
		return state_fail(state, STACK_CUT_BAD_RULE);
	}
	registers->known &= UINT64_C(1) << arch->fp;
	if (rule->fp_offset) {
		uint64_t fp;
		if (state_read(state, cfa + rule->fp_offset, &fp))
			registers_set(registers, arch->fp, fp);
		else if (!was_popped(walk, cfa + rule->fp_offset))
			registers->known = 0;
	}
	registers_set(registers, arch->sp, cfa);
	registers_set(registers, arch->pc, pc);
	walk->interrupted = walk->sp_is_estimate = false;
	return true;
}

static bool evaluate(struct stack_walk *walk, const struct cfi_row *row, unsigned column,
		     uint64_t cfa, uint64_t *value)
{
	struct thread_state *state = &walk->state;
	const struct cfi_location *location = &row->registers[column];
	uint64_t slot = cfa + location->value;
	switch (location->kind) {
	case CFI_SAME:
		return state_register(state, column, value);
	case CFI_REGISTER:
		return state_register(state, location->base, value);
	case CFI_IS_OFFSET:
		*value = slot;
		return true;
	case CFI_IS_EXPRESSION:
		return expression_evaluate(cfi_expression(row, location), state, &cfa, value);
	case CFI_AT_EXPRESSION:
		if (!expression_evaluate(cfi_expression(row, location), state, &cfa, &slot))
			return false;
		break;
	case CFI_AT_OFFSET:
		break;
	default:
		return state_fail(state, STACK_CUT_BAD_RULE);
	}
	return state_read(state, slot, value) ||
	       (column != row->return_column && was_popped(walk, slot) &&
		state_register(state, column, value));
}

static bool find_cfa(struct thread_state *state, const struct cfi_row *row, uint64_t *cfa)
{
	if (row->cfa.kind == CFI_IS_EXPRESSION)
		return expression_evaluate(cfi_expression(row, &row->cfa), state, NULL, cfa);
	if (row->cfa.kind != CFI_REGISTER || !state_register(state, row->cfa.base, cfa))
		return state_fail(state, STACK_CUT_BAD_RULE);
	*cfa += row->cfa.value;
	return true;
}

static bool step_by_row(struct stack_walk *walk)
{
	const struct architecture *arch = walk->arch;
	struct thread_state *state = &walk->state;
	const struct cfi_row *row = cache_find_row(walk->cache, &walk->site);
	uint64_t cfa, pc, value;
	if (!row)
		return state_fail(state, STACK_CUT_BAD_RULE);
	if (!find_cfa(state, row, &cfa) || !evaluate(walk, row, row->return_column, cfa, &pc))
		return false;
	struct registers caller = { 0 };
	for (unsigned column = 0; column <= arch->pc; column++)
		if (evaluate(walk, row, column, cfa, &value))
			registers_set(&caller, column, value);
	if (row->registers[arch->sp].kind == CFI_SAME || !registers_have(&caller, arch->sp))
		registers_set(&caller, arch->sp, cfa);
	registers_set(&caller, arch->pc, pc);
	if (caller.values[arch->sp] == state->registers.values[arch->sp] && !walk->interrupted)
		return state_fail(state, STACK_CUT_BAD_RULE);
	state->registers = caller;
	walk->interrupted = row->is_signal_frame;
	walk->sp_is_estimate = false;
	return true;
}

static bool step_out_of_signal(struct stack_walk *walk)
{
	const struct architecture *arch = walk->arch;
	struct registers *registers = &walk->state.registers;
	uint64_t slot = registers->values[arch->sp] + arch->signal_offset, value;
	if (walk->sp_is_estimate)
		return state_fail(&walk->state, STACK_CUT_NO_RULE);
	for (size_t i = 0; i < arch->signal_register_count; i++, slot += WORD) {
		if (!state_read(&walk->state, slot, &value))
			return false;
		registers_set(registers, arch->signal_registers[i], value);
	}
	walk->interrupted = true;
	return true;
}

// Finds the rule for a return address. On arm64 that may carry a signature in all the bits that the
// kernel does not use for addresses, and a recording does not say how many those are.
static inline const struct rule *find_caller(struct stack_walk *walk, struct frame_site *site,
					     uint64_t pc)
{
	static const uint8_t narrow_widths[] = { 47, 42, 39 };
	uint64_t address = pc & walk->arch->address_mask;
	const struct rule *rule = cache_find_rule(walk->cache, site, address, true);
	for (size_t i = 0; !rule && address != pc && i < ARRAY_SIZE(narrow_widths); i++)
		rule = cache_find_rule(walk->cache, site, pc & ~(UINT64_MAX << narrow_widths[i]),
				       true);
	return rule;
}

// Takes a step that no compiler vouches for, if it leads up the stack to a true return address.
// With `within`, that has to lie in the given binary.
static bool try_step(struct stack_walk *walk, const struct rule *rule,
		     const struct unwind_table *within)
{
	const struct architecture *arch = walk->arch;
	const struct registers *registers = &walk->state.registers;
	uint64_t sp = registers->values[arch->sp], pc = registers->values[arch->link];
	uint64_t cfa = registers->values[rule->from_fp ? arch->fp : arch->sp] + rule->cfa_offset;
	if (cfa % WORD || cfa + rule->return_offset < sp ||
	    (rule->return_offset && !state_read(&walk->state, cfa + rule->return_offset, &pc)))
		return false;
	struct frame_site site = walk->site;
	const struct rule *caller = find_caller(walk, &site, pc);
	if (!caller || (within && site.region.table != within))
		return false;
	if (caller->arrival == ARRIVAL_UNLIKELY) {
		cache_doubt_rule(walk->cache, &site);
		return false;
	}
	return step_by_offsets(walk, rule);
}

// CPython 3.12's x86-64 trampoline has one word of padding and no frame pointer. Its code cannot be
// read once the process is gone, but it is known by its place between two frames of the
// interpreter.
static bool try_trampoline_step(struct stack_walk *walk)
{
	static const struct rule padded = { .cfa_offset = 2 * WORD, .return_offset = -WORD };
	const struct registers *registers = &walk->state.registers;
	return walk->callee && unwind_table_image(walk->callee)->is_cpython &&
	       !walk->site.region.table &&
	       registers->values[walk->arch->fp] != registers->values[walk->arch->sp] &&
	       try_step(walk, &padded, walk->callee);
}

static bool try_frame_record(struct stack_walk *walk)
{
	static const struct rule frame_record = { .cfa_offset = 2 * WORD,
						  .fp_offset = -2 * WORD,
						  .return_offset = -WORD,
						  .from_fp = true };
	if (!try_step(walk, &frame_record, NULL))
		return false;
	walk->sp_is_estimate = !walk->arch->frame_record_is_on_top;
	return true;
}

static bool step_by_guess(struct stack_walk *walk, struct rule rule)
{
	const struct architecture *arch = walk->arch;
	struct thread_state *state = &walk->state;
	state->failure = STACK_CUT_NO_RULE;
	if (rule.inferred && !walk->sp_is_estimate) {
		if (try_step(walk, &rule, NULL))
			return true;
		cache_doubt_rule(walk->cache, &walk->site);
		// The instructions say that the frame pointer belongs to some caller, or is none.
		if (!rule.from_fp && walk->site.region.table)
			return state_fail(state, state->failure == STACK_CUT_BAD_RULE ?
							 STACK_CUT_NO_RULE :
							 state->failure);
	}
	if (try_trampoline_step(walk) || try_frame_record(walk))
		return true;
	// Only a frame pointer close above the stack pointer is evidence that the copy ended early.
	uint64_t height = state->registers.values[arch->fp] - state->registers.values[arch->sp];
	bool copy_ended = height < 16 * STACK_PAGE && state->failure != STACK_CUT_BAD_RULE;
	return state_fail(state, copy_ended ? state->failure : STACK_CUT_NO_RULE);
}

static bool step_by_saved_sp(struct stack_walk *walk, struct rule rule)
{
	uint64_t sp = walk->state.registers.values[walk->arch->sp], saved;
	if (walk->sp_is_estimate || !state_read(&walk->state, sp + rule.cfa_offset, &saved) ||
	    saved - sp > INT32_MAX / 2 || rule.return_offset > INT32_MAX / 2)
		return state_fail(&walk->state, STACK_CUT_NO_RULE);
	rule.cfa_offset = (int32_t)(saved - sp) + rule.return_offset;
	rule.return_offset = -WORD;
	return step_by_guess(walk, rule);
}

static enum step_result step_by_runtime(struct stack_walk *walk, size_t index)
{
	const struct architecture *arch = walk->arch;
	struct registers *registers = &walk->state.registers;
	struct frame_step step = {
		.index = index,
		.is_generated = !walk->site.region.table,
		.interrupted = walk->interrupted,
		.state = &walk->state,
		.pc = walk->site.address,
		.sp = registers->values[arch->sp],
		.fp = registers_have(registers, arch->fp) ? registers->values[arch->fp] : 0,
	};
	walk->state.failure = STACK_CUT_NO_RULE;
	enum step_result result = walk->site.map->step(walk->site.map, &step);
	if (result == STEP_ROOT)
		walk->state.failure = STACK_WHOLE;
	if (result != STEP_TAKEN)
		return result;
	registers->known = 0;
	registers_set(registers, arch->pc, step.pc);
	registers_set(registers, arch->sp, step.sp);
	registers_set(registers, arch->fp, step.fp);
	walk->interrupted = walk->sp_is_estimate = false;
	return STEP_TAKEN;
}

static inline bool has_no_rules(const struct frame_site *site, const struct rule *rule)
{
	return site->region.table ? rule->inferred || rule->kind == RULE_FRAME_POINTER ||
					    rule->kind == RULE_UNKNOWN_FRAME :
				    !site->region.file_missing;
}

static inline bool step(struct stack_walk *walk, const struct rule *rule)
{
	if (rule->kind == RULE_OFFSETS && !rule->inferred) {
		bool by_row = walk->follows_all_registers && !walk->sp_is_estimate &&
			      cache_find_row(walk->cache, &walk->site); // Go has none.
		return by_row ? step_by_row(walk) : step_by_offsets(walk, rule);
	}
	switch (rule->kind) {
	case RULE_OFFSETS:
	case RULE_FRAME_POINTER:
		return step_by_guess(walk, *rule);
	case RULE_SAVED_SP:
		return step_by_saved_sp(walk, *rule);
	case RULE_UNKNOWN_FRAME: // A JIT may patch its code, or return by way of a stub.
		return walk->site.region.table ? state_fail(&walk->state, STACK_CUT_NO_RULE) :
						 step_by_guess(walk, *rule);
	case RULE_GENERAL:
		return step_by_row(walk);
	case RULE_GO:
		return go_step(walk->arch, &walk->state, rule, &walk->interrupted);
	case RULE_SIGNAL:
		return step_out_of_signal(walk);
	case RULE_ROOT:
		return state_fail(&walk->state, STACK_WHOLE);
	case RULE_NO_BINARY:
		return state_fail(&walk->state, STACK_CUT_NO_BINARY);
	default:
		return state_fail(&walk->state, STACK_CUT_BAD_RULE);
	}
}

static inline bool rule_is_plain(const struct rule *rule)
{
	return rule && rule->kind == RULE_OFFSETS && rule->arrival == ARRIVAL_CALL &&
	       !rule->inferred && rule->return_offset;
}

// The copy as plain steps read it: a segment, or else the words of a sparse one, each in its turn.
struct plain_copy {
	struct stack_segment stack;
	const struct stack_word *next, *end;
};

static inline bool plain_read(struct plain_copy *copy, uint64_t address, uint64_t *value)
{
	if (copy->next) {
		if (copy->next == copy->end || copy->next->address != address)
			return false;
		*value = copy->next++->value;
		return true;
	}
	if (address - copy->stack.address > copy->stack.size - WORD)
		return false;
	*value = segment_word(&copy->stack, address - copy->stack.address);
	return true;
}

// Nearly every frame is an ordinary call with a cached rule, in its callee's binary. This takes
// such steps as step_by_offsets would, with all that they need in the processor's registers, and
// leaves the first of any other kind untouched.
static void take_plain_steps(struct stack_walk *walk, struct native_frames *frames)
{
	const struct architecture *arch = walk->arch;
	struct thread_state *state = &walk->state;
	struct registers *registers = &state->registers;
	struct plain_copy copy = { state->segments[0] };
	if (walk->interrupted || walk->sp_is_estimate || walk->follows_all_registers)
		return;
	if (state->sparse.count) {
		copy.next = state->sparse.words + state->next_word;
		copy.end = state->sparse.words + state->sparse.count;
	} else if (copy.stack.holes || copy.stack.size < WORD) {
		return;
	}
	struct frame_site site = walk->site;
	site.is_return = true;
	uint64_t sp = registers->values[arch->sp], fp = registers->values[arch->fp];
	uint64_t pc = registers->values[arch->pc];
	bool has_fp = registers_have(registers, arch->fp);
	const struct native_frames out = *frames;
	size_t count = out.count;
	for (; count < out.capacity; count++) {
		site.address = pc & arch->address_mask;
		if (!region_holds(&site.region, site.address - 1))
			break;
		const struct rule *rule = cache_peek_rule(walk->cache, &site);
		if (!rule_is_plain(rule) || (rule->from_fp && !has_fp))
			break;
		uint64_t cfa = (rule->from_fp ? fp : sp) + rule->cfa_offset, caller_pc;
		if (cfa <= sp || !plain_read(&copy, cfa + rule->return_offset, &caller_pc) ||
		    (rule->fp_offset && !plain_read(&copy, cfa + rule->fp_offset, &fp)))
			break;
		rule_share(&walk->sharing, &site, rule);
		out.addresses[count] = site.address - 1;
		if (out.stack_pointers)
			out.stack_pointers[count] = sp;
		sp = cfa;
		pc = caller_pc;
		has_fp |= rule->fp_offset != 0;
		if (!copy.next)
			prefetch_hints_add(&walk->cache->hints, &copy.stack,
					   cfa + rule->return_offset - copy.stack.address);
	}
	if (count == out.count)
		return;
	registers->known = 0;
	if (has_fp)
		registers_set(registers, arch->fp, fp);
	registers_set(registers, arch->sp, sp);
	registers_set(registers, arch->pc, pc);
	if (copy.next)
		state->next_word = copy.next - state->sparse.words;
	walk->callee = site.region.table;
	frames->count = count;
}

static enum stack_end run_walk(struct stack_walk *walk, struct native_frames *frames)
{
	struct frame_site *site = &walk->site;
	walk->cache->hints.length = 0;
	const uint64_t *registers = walk->state.registers.values;
	for (frames->count = 0;;) {
		take_plain_steps(walk, frames);
		uint64_t pc = registers[walk->arch->pc];
		const struct rule *rule;
		if (walk->interrupted) {
			rule = cache_find_rule(walk->cache, site, pc, false);
		} else if (!(rule = find_caller(walk, site, pc))) {
			return pc ? STACK_CUT_BAD_RULE : STACK_WHOLE; // Zero marks a first frame.
		} else if (rule->arrival == ARRIVAL_UNLIKELY && site->region.table) {
			return STACK_CUT_BAD_RULE;
		}
		if (frames->count == frames->capacity)
			return STACK_CUT_DEPTH;
		bool exact = walk->interrupted || rule->arrival == ARRIVAL_PLANTED;
		if (frames->stack_pointers)
			frames->stack_pointers[frames->count] = registers[walk->arch->sp];
		frames->addresses[frames->count++] = site->address - !exact;
		if (!rule)
			return STACK_CUT_NO_BINARY;
		rule_share(&walk->sharing, site, rule);
		enum step_result result = site->map->step && has_no_rules(site, rule) ?
						  step_by_runtime(walk, frames->count - 1) :
						  STEP_DECLINED;
		if (result == STEP_DECLINED || result == STEP_KEEPS_FP ?
			    !step(walk, rule) &&
				    (result == STEP_DECLINED || !try_frame_record(walk)) :
			    result != STEP_TAKEN)
			return walk->state.failure;
		walk->callee = site->region.table;
	}
}

static void load_registers(struct registers *registers, const struct architecture *arch,
			   struct sample_regs sampled)
{
	size_t index = 0;
	for (uint64_t left = sampled.mask; left && index < sampled.values.count;
	     left &= left - 1, index++) {
		unsigned number = __builtin_ctzll(left);
		if (arch->perf_mask >> number & 1)
			registers_set(registers, arch->perf_to_dwarf[number],
				      word_at(&sampled.values, index));
	}
}

static bool start_walk(struct stack_walk *walk, const struct raw_stack *stack)
{
	const struct architecture *arch = walk->arch;
	struct thread_state *state = &walk->state;
	load_registers(&state->registers, arch, stack->regs);
	for (size_t i = 0; i < MIN(stack->segment_count, MAX_STACK_SEGMENTS); i++) {
		state->segments[i] = stack->segments[i];
		if (!state->segments[i].address)
			state->segments[i].address = state->registers.values[arch->sp];
	}
	state->sparse = stack->sparse;
	if (stack->go)
		state->go = *stack->go;
	state->past_copy = stack->end == STACK_WHOLE ? STACK_CUT_BAD_RULE : stack->end;
	return registers_have(&state->registers, arch->pc) &&
	       registers_have(&state->registers, arch->sp);
}

// A new thread returns from clone at the same address as its parent, but with a result of 0 and an
// empty stack. No rule by address can tell the two apart.
static bool is_new_thread(const struct architecture *arch, const struct code_map *map,
			  const struct raw_stack *stack)
{
	enum { RESULT = 0 }; // DWARF's number for rax, and for x0.
	struct stack_walk walk = { .arch = arch };
	const struct registers *registers = &walk.state.registers;
	struct code_region region;
	if (!start_walk(&walk, stack) || !registers_have(registers, RESULT) ||
	    registers->values[RESULT] || !map->find(map, registers->values[arch->pc], &region) ||
	    !region.table)
		return false;
	uint64_t file_offset = registers->values[arch->pc] - region.start + region.file_offset;
	const struct code_segment *segment = unwind_table_segment(region.table, file_offset);
	return segment &&
	       arch->follows_clone(&segment->code, segment_elf_vaddr(segment, file_offset));
}

void unwinder_prefetch(const struct unwinder *unwinder, const struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->regs.values.count; i += CACHE_LINE_SIZE / WORD)
		__builtin_prefetch(stack->regs.values.bytes + i * WORD);
	for (size_t i = 0; i < stack->sparse.count;
	     i += CACHE_LINE_SIZE / sizeof(struct stack_word))
		__builtin_prefetch(&stack->sparse.words[i]);
	if (stack->segment_count)
		prefetch_hints_apply(&unwinder->hints, &stack->segments[0]);
}

enum stack_end unwinder_walk(struct unwinder *unwinder, enum arch arch, const struct code_map *map,
			     const struct raw_stack *stack, struct native_frames *frames)
{
	frames->count = 0;
	// A 32-bit task's registers are numbered alike, which gives its leaf.
	const struct architecture *architecture =
		find_architecture(arch == ARCH_X86 ? ARCH_X86_64 : arch);
	if (!architecture || stack->regs.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return STACK_CUT_UNAVAILABLE;
	for (bool again = false;; again = true) {
		struct stack_walk walk = { .arch = architecture,
					   .cache = unwinder,
					   .site = { architecture, map },
					   .sharing = { stack->code_key ? map->shared_rules : NULL,
							stack->code_key },
					   .interrupted = true,
					   .follows_all_registers = again };
		if (!start_walk(&walk, stack))
			return STACK_CUT_UNAVAILABLE;
		if (stack->regs.abi != PERF_SAMPLE_REGS_ABI_64) {
			run_walk(&walk, frames);
			frames->count = MIN(frames->count, 1);
			return STACK_CUT_NO_RULE;
		}
		enum stack_end end = run_walk(&walk, frames);
		if (end != STACK_WHOLE && frames->count &&
		    is_new_thread(architecture, map, stack)) {
			frames->count = 1;
			return STACK_WHOLE;
		}
		if (again || end != STACK_CUT_BAD_RULE || !walk.state.lacks_register)
			return end;
	}
}
