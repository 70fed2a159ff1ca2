#include "runtime/hotspot/frames.h"

#include "runtime/hotspot/code_point.h"
#include "runtime/hotspot/method.h"
#include "unwind/state.h"

// Words of an interpreted frame, counted down from its frame pointer.
enum { SLOT_SENDER_SP = 1, SLOT_LAST_SP, SLOT_METHOD, SLOT_BCP_X86_64 = 8, SLOT_BCP_ARM64 };
// DWARF's numbers of the registers that have a role in the interpreter.
enum { RAX = 0, RBX = 3, R13 = 13, X13 = 13, X19 = 19, X22 = 22, X30 = 30 };
enum { MAX_ARGUMENT_BYTES = 256 * WORD, MAX_FRAME_BYTES = 1 << 20 };

struct java_frame {
	uint64_t pc, sp, fp;
};

struct stepper {
	struct vm *vm;
	struct thread_state *state;
	struct java_frame frame;
	bool interrupted;
};

// These give 0 for what is not there, which no check below lets through.
static uint64_t word_of_stack(const struct stepper *stepper, uint64_t address)
{
	uint64_t value = 0;
	if (address >= stepper->frame.sp)
		state_read(stepper->state, address, &value);
	return value;
}

static uint64_t leaf_register(const struct stepper *stepper, unsigned number)
{
	const struct registers *registers = &stepper->state->registers;
	return stepper->interrupted && registers_have(registers, number) ?
		       registers->values[number] :
		       0;
}

static uint64_t return_address(const struct stepper *stepper, uint64_t slot)
{
	return word_of_stack(stepper, slot) & stepper->vm->arch->address_mask;
}

static bool is_arm64(const struct stepper *stepper)
{
	return stepper->vm->arch->arch == ARCH_ARM64;
}

// The method of the interpreted frame at `fp`, if its bytecode pointer agrees that there is one.
static const struct java_method *interpreted_method(const struct stepper *stepper, uint64_t fp,
						    uint64_t *bci)
{
	uint64_t bcp_slot = fp - (is_arm64(stepper) ? SLOT_BCP_ARM64 : SLOT_BCP_X86_64) * WORD;
	if (fp % WORD || bcp_slot < stepper->frame.sp || bcp_slot > fp)
		return NULL;
	const struct java_method *method =
		java_method_at(stepper->vm, word_of_stack(stepper, fp - SLOT_METHOD * WORD));
	if (!method)
		return NULL;
	*bci = word_of_stack(stepper, bcp_slot) - method->bytecode;
	return *bci < method->bytecode_size || !method->bytecode_size ? method : NULL;
}

static bool can_return_to(struct vm *vm, uint64_t pc)
{
	if (!code_cache_holds(vm, pc))
		return false;
	const struct code_point *point = code_point_at(vm, pc, false);
	return point ? point->can_return_here : vm->process->memory.failure == LANGUAGE_GONE;
}

// For a caller that was guessed: it must have a frame of its own where the guess puts it, since
// stale return addresses lie all over a stack.
static bool has_its_frame(const struct stepper *stepper, struct java_frame caller)
{
	if (caller.sp < stepper->frame.sp || caller.sp - stepper->frame.sp > MAX_FRAME_BYTES)
		return false;
	const struct code_point *point = code_point_at(stepper->vm, caller.pc, false);
	if (!point || !point->can_return_here)
		return false;
	uint64_t bci;
	if (point->is_return_barrier)
		return true;
	if (point->blob->kind == BLOB_INTERPRETER)
		return interpreted_method(stepper, caller.fp, &bci);
	if (!point->blob->frame_size)
		return caller.fp >= caller.sp && caller.fp - caller.sp < MAX_FRAME_BYTES;
	return can_return_to(stepper->vm,
			     return_address(stepper, caller.sp + point->blob->frame_size - WORD));
}

static bool apply_rule(const struct stepper *stepper, const struct rule *rule,
		       struct java_frame *caller)
{
	const struct java_frame *frame = &stepper->frame;
	uint64_t cfa = (rule->from_fp ? frame->fp : frame->sp) + rule->cfa_offset;
	if (rule->kind != RULE_OFFSETS || cfa < frame->sp || cfa - frame->sp > MAX_FRAME_BYTES)
		return false;
	bool fp_is_saved = rule->fp_offset && cfa + rule->fp_offset >= frame->sp;
	*caller = (struct java_frame){
		.pc = rule->return_offset ?
			      return_address(stepper, cfa + rule->return_offset) :
			      leaf_register(stepper, X30) & stepper->vm->arch->address_mask,
		.sp = cfa,
		.fp = fp_is_saved ? word_of_stack(stepper, cfa + rule->fp_offset) : frame->fp,
	};
	return caller->pc;
}

// Between two frames: in an adapter or a dispatch stub, or while the interpreter builds or removes
// one. The return address and the caller's stack pointer then lie in one of a few places.
static bool find_caller_in_transit(const struct stepper *stepper, struct java_frame *caller)
{
	uint64_t sp = stepper->frame.sp, fp = stepper->frame.fp, top = word_of_stack(stepper, sp);
	uint64_t link = leaf_register(stepper, X30) & stepper->vm->arch->address_mask;
	uint64_t sender_sp = leaf_register(stepper, R13), rbx = leaf_register(stepper, RBX);
	uint64_t linked_sp = word_of_stack(stepper, fp - SLOT_SENDER_SP * WORD);
	bool is_linked = fp >= sp && fp - sp <= SLOT_BCP_X86_64 * WORD;
	const struct java_frame x86_64[] = {
		{ top, sp + WORD, fp },
		{ top, sender_sp, fp },
		{ leaf_register(stepper, RAX), sender_sp, fp }, // Making room for locals.
		{ word_of_stack(stepper, sp + WORD), sender_sp, top }, // After `push rbp`.
		{ is_linked ? word_of_stack(stepper, fp + WORD) : 0, linked_sp,
		  word_of_stack(stepper, fp) },
		{ top, rbx, fp }, // After `leave`,
		{ sender_sp, rbx, fp }, // and with the return address popped.
	};
	const struct java_frame arm64[] = {
		{ link, leaf_register(stepper, stepper->vm->major_version >= 19 ? X19 : X13), fp },
		{ link, sp, fp },
	};
	const struct java_frame *guesses = is_arm64(stepper) ? arm64 : x86_64;
	size_t count = is_arm64(stepper) ? ARRAY_SIZE(arm64) : ARRAY_SIZE(x86_64);
	for (size_t i = 0; stepper->interrupted && i < count; i++)
		if (has_its_frame(stepper, *caller = guesses[i]))
			return true;
	return false;
}

static const struct rule frame_record = {
	.cfa_offset = 2 * WORD, .fp_offset = -2 * WORD, .return_offset = -WORD, .from_fp = true
};

// On x86-64, the stub of the barrier at a method's entry pushes a word of ones before its frame.
static bool leave_entry_barrier(const struct stepper *stepper, struct java_frame *caller)
{
	static const struct rule padded_record = { .cfa_offset = 3 * WORD,
						   .fp_offset = -3 * WORD,
						   .return_offset = -WORD,
						   .from_fp = true };
	return word_of_stack(stepper, stepper->frame.fp + WORD) == UINT64_MAX &&
	       apply_rule(stepper, &padded_record, caller) && has_its_frame(stepper, *caller);
}

// While a frame has a call under way, it notes its stack pointer; from JDK 22 in words from `fp`.
static uint64_t interpreted_last_sp(const struct stepper *stepper)
{
	uint64_t fp = stepper->frame.fp, noted = word_of_stack(stepper, fp - SLOT_LAST_SP * WORD);
	return (int64_t)noted < 0 ? fp + noted * WORD : noted;
}

static bool leave_interpreted(const struct stepper *stepper, struct runtime_stack *stack,
			      size_t index, struct java_frame *caller)
{
	struct vm *vm = stepper->vm;
	uint64_t fp = stepper->frame.fp, bci = 0, last_sp = interpreted_last_sp(stepper);
	const struct java_method *method = interpreted_method(stepper, fp, &bci);
	if (stepper->interrupted && (!method || last_sp)) {
		// The frame pointer belongs to a caller, perhaps one beyond some compiled frames.
		if (find_caller_in_transit(stepper, caller))
			return true;
		if (method && last_sp - stepper->frame.sp > 4 * WORD)
			return false;
	}
	if (method) {
		// The frame's own copy of the bytecode pointer is as old as its last call.
		uint64_t now =
			leaf_register(stepper, is_arm64(stepper) ? X22 : R13) - method->bytecode;
		bci = now < method->bytecode_size ? now : bci;
		runtime_stack_add(vm->process, stack, index, method->function,
				  java_method_line(vm, method, (int64_t)bci));
	} else if (vm->process->memory.failure == LANGUAGE_GONE) {
		runtime_stack_add(vm->process, stack, index, UNKNOWN_FUNCTION, 0);
	} else {
		return false;
	}
	if (!apply_rule(stepper, &frame_record, caller))
		return false;
	// An adapter may have made room for arguments below a compiled caller's frame.
	caller->sp = word_of_stack(stepper, fp - SLOT_SENDER_SP * WORD);
	return caller->sp > fp && can_return_to(vm, caller->pc);
}

static bool leave_compiled(const struct stepper *stepper, struct code_point *point,
			   struct java_frame *caller)
{
	struct vm *vm = stepper->vm;
	enum blob_kind kind = point->blob->kind;
	if (apply_rule(stepper, &point->rule, caller) && can_return_to(vm, caller->pc))
		return true;
	// Slow paths push registers, and a stub's frame is as its author wrote it.
	if (kind != BLOB_TRAMPOLINE && apply_rule(stepper, code_point_infer(vm, point), caller) &&
	    has_its_frame(stepper, *caller))
		return true;
	bool is_stub = kind == BLOB_STUB;
	if (is_stub ? leave_entry_barrier(stepper, caller) :
		      find_caller_in_transit(stepper, caller))
		return true;
	// A stub that native code calls, such as an upcall's, is left to the unwinder's checks.
	if (kind != BLOB_NMETHOD &&
	    stepper->frame.fp - stepper->frame.sp < MAX_ARGUMENT_BYTES * 2 &&
	    apply_rule(stepper, &frame_record, caller) &&
	    (code_cache_holds(vm, caller->pc) ? has_its_frame(stepper, *caller) : is_stub))
		return true;
	return is_stub && find_caller_in_transit(stepper, caller);
}

// Deoptimization redirects a frame's return address, and keeps the true one in the frame.
static struct code_point *undo_deoptimization(const struct stepper *stepper,
					      struct code_point *point)
{
	uint64_t pc = return_address(stepper, stepper->frame.sp + point->blob->original_pc_offset);
	struct code_point *original = code_point_at(stepper->vm, pc, false);
	return original && original->blob == point->blob ? original : NULL;
}

static bool leave_frame(const struct stepper *stepper, struct runtime_stack *stack, size_t index,
			struct java_frame *caller)
{
	struct vm *vm = stepper->vm;
	if (stepper->frame.pc == vm->call_stub_return)
		return apply_rule(stepper, &frame_record, caller);
	struct code_point *point = code_point_at(vm, stepper->frame.pc, stepper->interrupted);
	if (point && point->is_deopt_handler)
		point = undo_deoptimization(stepper, point);
	if (!point) {
		runtime_stack_add(vm->process, stack, index, UNKNOWN_FUNCTION, 0);
		return false;
	}
	if (point->is_return_barrier)
		return state_fail(stepper->state, STACK_CUT_FROZEN);
	if (point->blob->kind == BLOB_INTERPRETER)
		return leave_interpreted(stepper, stack, index, caller);
	for (const struct scope *scope = point->scopes; scope < point->scopes + point->scope_count;
	     scope++)
		runtime_stack_add(vm->process, stack, index, scope->function, scope->line);
	if (point->lacks_scopes)
		runtime_stack_fail(stack, vm->process->memory.failure);
	return leave_compiled(stepper, point, caller);
}

enum step_result hotspot_step(struct vm *vm, struct runtime_stack *stack, struct frame_step *step)
{
	if (!code_cache_holds(vm, step->pc))
		return STEP_DECLINED;
	const struct stepper stepper = {
		vm, step->state, { step->pc, step->sp, step->fp }, step->interrupted
	};
	struct java_frame caller;
	runtime_stack_hide(stack, step->index);
	if (!leave_frame(&stepper, stack, step->index, &caller)) {
		// A guess that reads past a whole copy does not make the copy too short.
		if (step->state->failure == STACK_CUT_BAD_RULE)
			step->state->failure = STACK_CUT_NO_RULE;
		return STEP_CUT;
	}
	step->pc = caller.pc;
	step->sp = caller.sp;
	step->fp = caller.fp;
	return STEP_TAKEN;
}
