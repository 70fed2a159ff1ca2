#include "unwind/go.h"

#include "base/text.h"

enum { WORD = 8 };
// How far a call to C lowers the stack pointer, at most, to align it and to save two words.
enum { C_CALL_ROOM = 80 };

// What sets a function's frame apart.
enum go_role {
	GO_PLAIN,
	GO_ROOT, // A goroutine or a thread begins here.
	GO_CLONE, // A root in the new thread.
	GO_SCHEDULER, // Leaves the goroutine for good; another thread may be running it by now.
	GO_SYSTEM_CALLER, // Calls the runtime on the system stack.
	GO_STACK_GROWER, // The same, from the prologue of a function that needs more stack.
	GO_C_CALLER,
	GO_CALLBACK, // Calls Go on the goroutine's stack, for C on the system stack.
	GO_C_ENTRY, // Has the frame of a C function.
	GO_INJECTED, // A signal handler has made it look as if the interrupted code called it.
	GO_MOVES_SP, // In some other way, as for the vdso. It keeps its frame pointer.
};

static const struct {
	const char *name;
	enum go_role role;
	bool writes_sp; // Tells it from a wrapper of the same name.
} special_functions[] = {
	{ "runtime.goexit", GO_ROOT },
	{ "runtime.mstart", GO_ROOT },
	{ "runtime.rt0_go", GO_ROOT },
	{ "gogo", GO_ROOT },
	{ "runtime.clone", GO_CLONE, true },
	{ "runtime.mcall", GO_SCHEDULER, true },
	{ "runtime.systemstack", GO_SYSTEM_CALLER, true },
	{ "runtime.morestack", GO_STACK_GROWER, true },
	{ "runtime.asmcgocall", GO_C_CALLER, true },
	{ "runtime.cgocallback", GO_CALLBACK, true },
	{ "crosscall2", GO_C_ENTRY },
	{ "runtime.asyncPreempt", GO_INJECTED },
	{ "runtime.sigpanic", GO_INJECTED },
	{ "runtime.sigpanic0", GO_INJECTED },
	{ "runtime.debugCallV2", GO_INJECTED },
};

static enum go_role find_role(const struct go_table *table, const struct go_function *function)
{
	const char *name = go_table_name(table, function->name);
	bool may_write_sp = function->writes_sp || table->layout < GO_1_18;
	for (size_t i = 0; name && i < ARRAY_SIZE(special_functions); i++)
		if (text_equal(name, special_functions[i].name) &&
		    (may_write_sp || !special_functions[i].writes_sp))
			return special_functions[i].role;
	return function->writes_sp ? GO_MOVES_SP : GO_PLAIN;
}

// x86-64 has the frame pointer at the top of a frame, below the return address. arm64 has the
// return address at the bottom, and the frame pointer below that.
static struct rule plain_rule(const struct architecture *arch, int32_t size)
{
	if (arch->has_link_register)
		return (struct rule){ size, size ? -size - WORD : 0, -size };
	return (struct rule){ size + WORD, size ? -2 * WORD : 0, -WORD };
}

bool go_find_rule(const struct architecture *arch, const struct go_table *table, uint64_t elf_vaddr,
		  bool is_return, struct rule *out)
{
	struct go_function function;
	if (!go_table_find(table, elf_vaddr - is_return, &function))
		return false;
	int32_t size = go_frame_size(table, &function, elf_vaddr - is_return);
	if (size < 0 || size > INT32_MAX / 2)
		return false;
	enum go_role role = find_role(table, &function);
	*out = plain_rule(arch, size);
	if (role == GO_ROOT || (role == GO_CLONE && is_return))
		*out = (struct rule){ .kind = RULE_ROOT };
	else if (role == GO_C_ENTRY && size)
		*out = (struct rule){ out->cfa_offset, -2 * WORD, -WORD };
	else if (role >= GO_SCHEDULER && role != GO_C_ENTRY && (role != GO_MOVES_SP || size))
		*out = (struct rule){ .kind = RULE_GO, .cfa_offset = size, .fp_offset = role };
	return true;
}

struct go_frame {
	const struct architecture *arch;
	struct thread_state *state;
	int32_t size;
	bool interrupted;
};

static void resume_at(struct go_frame *frame, uint64_t pc, uint64_t sp)
{
	registers_set(&frame->state->registers, frame->arch->pc, pc);
	registers_set(&frame->state->registers, frame->arch->sp, sp);
}

// Returns from the frame, which lies at `sp`.
static bool pop_frame(struct go_frame *frame, uint64_t sp)
{
	struct thread_state *state = frame->state;
	struct rule rule = plain_rule(frame->arch, frame->size);
	uint64_t cfa = sp + rule.cfa_offset, pc = 0, fp = 0;
	if (rule.return_offset ? !state_read(state, cfa + rule.return_offset, &pc) :
				 !state_register(state, frame->arch->link, &pc))
		return false;
	state->registers.known &= UINT64_C(1) << frame->arch->fp;
	if (rule.fp_offset && state_read(state, cfa + rule.fp_offset, &fp))
		registers_set(&state->registers, frame->arch->fp, fp);
	resume_at(frame, pc, cfa);
	frame->interrupted = false;
	return true;
}

static bool pop_by_frame_pointer(struct go_frame *frame)
{
	uint64_t fp;
	return state_register(frame->state, frame->arch->fp, &fp) &&
	       pop_frame(frame, fp + WORD - (frame->arch->has_link_register ? 0 : frame->size));
}

// On arm64 the handler has also pushed the link register of the interrupted code.
static bool pop_injected(struct go_frame *frame, uint64_t sp)
{
	struct registers *registers = &frame->state->registers;
	if (!pop_frame(frame, sp))
		return false;
	frame->interrupted = true;
	if (!frame->arch->has_link_register)
		return true;
	uint64_t link, caller_sp = registers->values[frame->arch->sp];
	registers_set(registers, frame->arch->sp, caller_sp + 2 * WORD);
	if (!state_read(frame->state, caller_sp, &link))
		return false;
	registers_set(registers, frame->arch->link, link);
	return true;
}

static bool read_old_sp(struct go_frame *frame, uint64_t sp, uint64_t distance, uint64_t *old_sp)
{
	return state_read(frame->state, sp + distance, old_sp) && *old_sp > sp + distance &&
	       *old_sp - sp <= C_CALL_ROOM;
}

// C was called on the system stack in the first place, and the old stack pointer lies above the C
// function. On x86-64 older releases keep it further up, as do all that give this function no
// frame.
static bool pop_c_caller(struct go_frame *frame, uint64_t sp)
{
	enum { ON_ARM64 = 8, ON_X86 = 0, ON_OLDER_X86 = 40 };
	uint64_t old_sp = 0;
	bool found = frame->arch->has_link_register ?
			     read_old_sp(frame, sp, ON_ARM64, &old_sp) :
			     (frame->size && read_old_sp(frame, sp, ON_X86, &old_sp)) ||
				     read_old_sp(frame, sp, ON_OLDER_X86, &old_sp);
	return found ? pop_frame(frame, old_sp) : state_fail(frame->state, STACK_CUT_UNAVAILABLE);
}

// A callback has a frame of one size on each stack. The one on the system stack remembers where
// that went on before, and above the other lies the frame that called C.
static bool pop_callback(struct go_frame *frame, uint64_t sp)
{
	struct go_stacks *go = &frame->state->go;
	uint64_t system_sp = go->system_sp;
	uint64_t slot = system_sp + (frame->arch->has_link_register ? 2 * WORD : 0);
	go->sp = sp + plain_rule(frame->arch, frame->size).cfa_offset;
	return state_read(frame->state, slot, &go->system_sp) && pop_frame(frame, system_sp);
}

// The function that asked has no frame yet, and on arm64 its return address is still in a register.
static bool resume_grower(struct go_frame *frame)
{
	struct thread_state *state = frame->state;
	if (!state->go.top) // The goroutine was preempted instead, and this is the scheduler.
		return state_fail(state, STACK_WHOLE);
	state->registers.known = 0;
	registers_set(&state->registers, frame->arch->link, state->go.link);
	resume_at(frame, state->go.pc, state->go.sp);
	frame->interrupted = true;
	return true;
}

// Without knowing the stacks, a leaf is taken not to have moved yet, and a caller to have.
static bool step_on_one_stack(struct go_frame *frame, enum go_role role, uint64_t sp)
{
	if (role == GO_SCHEDULER)
		return state_fail(frame->state, STACK_WHOLE);
	return frame->interrupted ? pop_frame(frame, sp) :
				    state_fail(frame->state, STACK_CUT_UNAVAILABLE);
}

static bool step_between_stacks(struct go_frame *frame, enum go_role role, uint64_t sp)
{
	const struct go_stacks *go = &frame->state->go;
	if (sp - go->low < go->top - go->low)
		return role == GO_CALLBACK ? pop_callback(frame, sp) : pop_frame(frame, sp);
	// A frame has come from the goroutine only if it is the first on the system stack.
	bool has_moved = go->top && go->system_sp - sp <= (role == GO_C_CALLER ? C_CALL_ROOM : 0);
	switch (role) {
	case GO_SCHEDULER:
		return state_fail(frame->state, STACK_WHOLE);
	case GO_STACK_GROWER:
		return resume_grower(frame);
	case GO_C_CALLER:
		if (!has_moved && !frame->interrupted)
			return pop_c_caller(frame, sp);
		return pop_frame(frame, has_moved ? go->sp : sp);
	case GO_SYSTEM_CALLER:
		return pop_frame(frame, has_moved || !frame->interrupted ? go->sp : sp);
	default:
		return pop_frame(frame, sp);
	}
}

bool go_step(const struct architecture *arch, struct thread_state *state, const struct rule *rule,
	     bool *interrupted)
{
	struct go_frame frame = { arch, state, rule->cfa_offset, *interrupted };
	bool knows_stacks = state->go.system_sp;
	uint64_t sp = state->registers.values[arch->sp];
	enum go_role role = rule->fp_offset;
	bool done;
	if (role == GO_INJECTED) {
		done = pop_injected(&frame, sp);
	} else if (role == GO_MOVES_SP) {
		// In its prologue it has pushed the frame pointer, but not set it yet.
		bool in_prologue = frame.interrupted && frame.size == WORD;
		done = in_prologue ? pop_frame(&frame, sp) : pop_by_frame_pointer(&frame);
		if (!done && !knows_stacks)
			state->failure = STACK_CUT_UNAVAILABLE;
	} else {
		done = knows_stacks ? step_between_stacks(&frame, role, sp) :
				      step_on_one_stack(&frame, role, sp);
	}
	*interrupted = frame.interrupted;
	return done;
}
