// Gives a function to each frame that the unwinder finds in V8's code.
//
// The walker has seen most. For the others, and where there is no BPF, the frame's closure is only
// a hint, as it may have moved since. It counts if it leads to the frame's own bytecode or code.
#include "runtime/node/node.h"

#include "base/text.h"
#include "runtime/node/code.h"
#include "unwind/state.h"

enum { MAX_KEPT_BYTES = 128 << 20, MAX_INLINING_DEPTH = 64 };

// The words below a frame pointer, from the top. Optimized code has only the first three.
enum v8_slot {
	SLOT_CONTEXT, // A frame that is no function's has twice its type here.
	SLOT_CLOSURE,
	SLOT_ARGUMENT_COUNT,
	SLOT_BYTECODE,
	SLOT_BYTECODE_OFFSET, // In Sparkplug's frames of Node 20, the FeedbackVector.
	SLOT_FEEDBACK_VECTOR,
	SLOT_COUNT,
};

// A native frame in generated code, or in one of V8's builtins.
struct v8_native_frame {
	size_t index;
	uint64_t fp; // Code that has no frame of its own has its caller's.
	bool is_generated, is_interrupted;
	uint64_t closure_register; // Holds the closure as a function begins; 0 in a caller.
	uint64_t slots[SLOT_COUNT]; // 0 where they have not been written yet.
};

struct node_process {
	struct v8_layout layout;
	struct v8_heap heap;
	struct js_functions functions;
	struct js_code_map code;
	VECTOR(struct v8_native_frame) frames; // Of the stack that is being unwound.
};

static bool recognizes(const char *file_name)
{
	return text_equal(file_name, "node") || text_equal(file_name, "nodejs") ||
	       text_starts_with(file_name, "libnode.so");
}

void node_start(struct runtime_process *process, const struct v8_layout *layout)
{
	_Static_assert(sizeof layout->walker <= sizeof process->walker_config, "it has to fit");
	struct node_process *node = process->state = NEW(struct node_process);
	node->layout = *layout;
	node->heap = (struct v8_heap){ &node->layout, &process->memory };
	node->functions = (struct js_functions){ process, &node->heap };
	node->code = (struct js_code_map){ &node->functions };
	memcpy(process->walker_config.bytes, &layout->walker, sizeof layout->walker);
}

static enum attach_result attach(struct runtime_process *process)
{
	struct v8_layout layout;
	enum attach_result result = v8_layout_read(process, &layout);
	if (result != ATTACH_DONE)
		return result;
	// The layout comes from the file, so this is the first that is asked of the process.
	target_u8(&process->memory, process->bias);
	if (process->memory.failure == LANGUAGE_NO_ACCESS)
		return ATTACH_LATER;
	node_start(process, &layout);
	return ATTACH_DONE;
}

static void detach(struct runtime_process *process)
{
	struct node_process *node = process->state;
	js_code_map_clear(&node->code);
	js_functions_clear(&node->functions);
	heap_deinit(&node->heap);
	vector_deinit(&node->frames);
	free(node);
}

// A frame has the offset of its last call. A bytecode's handler has its own in a register.
static void take_offset_register(struct thread_state *state, enum arch arch, uint64_t *slots)
{
	enum { X86_R9 = 9, X86_R12 = 12, ARM64_X19 = 19, ARM64_X20 = 20 };
	uint64_t offset, bytecode;
	if (state_register(state, arch == ARCH_X86_64 ? X86_R9 : ARM64_X19, &offset) &&
	    state_register(state, arch == ARCH_X86_64 ? X86_R12 : ARM64_X20, &bytecode) &&
	    bytecode == slots[SLOT_BYTECODE] && offset <= INT32_MAX &&
	    !v8_is_object(slots[SLOT_BYTECODE_OFFSET]))
		slots[SLOT_BYTECODE_OFFSET] = offset << 32;
}

static uint64_t shared_of_closure(struct node_process *node, const struct v8_native_frame *frame)
{
	return heap_word(&node->heap, frame->slots[SLOT_CLOSURE],
			 node->layout.walker.function_shared);
}

// For a frame of Ignition or Sparkplug. Once a function is warm it has a feedback vector, which
// moves far less often than its closure.
static const struct js_function *find_by_bytecode(struct node_process *node,
						  const struct v8_native_frame *frame)
{
	uint64_t bytecode = frame->slots[SLOT_BYTECODE];
	if (!v8_is_object(bytecode))
		return NULL;
	const struct js_function *function = js_function_by_bytecode(&node->functions, bytecode);
	if (function || heap_type(&node->heap, bytecode) != node->layout.bytecode_type)
		return function;
	function = js_function_with_bytecode(&node->functions, shared_of_closure(node, frame),
					     bytecode);
	for (enum v8_slot slot = SLOT_BYTECODE_OFFSET; !function && slot < SLOT_COUNT; slot++)
		function = js_function_with_bytecode(
			&node->functions,
			heap_word(&node->heap, frame->slots[slot], node->layout.vector_shared),
			bytecode);
	return function;
}

// `function` is the frame's, or NULL if the walker has not seen it.
static const struct js_code *find_code(struct node_process *node, uint64_t address,
				       const struct v8_native_frame *frame,
				       const struct js_function *function)
{
	if (function)
		return js_code_find(&node->code, address, function);
	const struct js_code *code = js_code_known(&node->code, address);
	if (!code && (function = js_function_at(&node->functions, shared_of_closure(node, frame))))
		code = js_code_find(&node->code, address, function);
	if (!code && (function = find_by_bytecode(node, frame)))
		code = js_code_find(&node->code, address, function);
	return code;
}

// A function's first and last instructions run without its frame.
static const struct js_code *find_frameless_code(struct node_process *node, uint64_t address,
						 const struct v8_native_frame *frame)
{
	const struct v8_native_frame beginning = { .slots[SLOT_CLOSURE] = frame->closure_register };
	return find_code(node, address, &beginning, NULL);
}

// Most builtins have no frame, and end in a jump, which tells the unwinder nothing. The word on top
// of the stack may be a stale one, so it must return into the function that has the frame.
static bool returns_to_frame(struct node_process *node, const struct runtime_stack *stack,
			     const struct v8_native_frame *frame, uint64_t return_address)
{
	const struct js_code *code = js_code_known(&node->code, return_address - 1);
	if (!code || !v8_is_object(frame->slots[SLOT_CONTEXT]))
		return false;
	const struct raw_frame *raw = stack->raw_frames;
	const struct js_function *function =
		stack->report && stack->report->frame_count && raw->stack_address == frame->fp ?
			js_function_find(&node->functions, raw->function, raw->identity) :
			js_function_at(&node->functions, shared_of_closure(node, frame));
	return function && function->id == code->function;
}

// Steps to the caller of interrupted code, if that is known to have nothing on the stack.
static bool leave_frameless(struct runtime_process *process, const struct runtime_stack *stack,
			    const struct v8_native_frame *frame, struct frame_step *step)
{
	enum { ARM64_LINK = 30 };
	bool is_x86 = process->arch == ARCH_X86_64;
	uint64_t caller;
	if (is_x86 ? !state_read(step->state, step->sp, &caller) :
		     !state_register(step->state, ARM64_LINK, &caller))
		return false;
	if (step->is_generated) {
		const struct js_code *code = find_frameless_code(process->state, step->pc, frame);
		if (!code || step->pc - code->start >= code->frameless_size)
			return false;
	} else if (!is_x86 || !returns_to_frame(process->state, stack, frame, caller)) {
		return false;
	}
	step->pc = caller;
	step->sp += is_x86 ? sizeof caller : 0;
	return true;
}

static enum step_result step(struct runtime_process *process, struct runtime_stack *stack,
			     struct frame_step *step)
{
	struct node_process *node = process->state;
	while (node->frames.count && vector_last(&node->frames)->index >= step->index)
		node->frames.count--; // The unwinder has started over.
	struct v8_native_frame frame = { step->index, step->fp, step->is_generated,
					 step->interrupted };
	const struct v8_native_frame *callee =
		node->frames.count ? vector_last(&node->frames) : NULL;
	if (callee && callee->fp == frame.fp) {
		memcpy(frame.slots, callee->slots, sizeof frame.slots);
	} else {
		for (size_t i = 0; i < SLOT_COUNT; i++)
			if (step->fp - (i + 1) * sizeof(uint64_t) >= step->sp)
				state_read(step->state, step->fp - (i + 1) * sizeof(uint64_t),
					   &frame.slots[i]);
		if (step->interrupted && !step->is_generated)
			take_offset_register(step->state, process->arch, frame.slots);
	}
	enum { X86_RDI = 5, ARM64_X1 = 1 };
	if (step->interrupted)
		state_register(step->state, process->arch == ARCH_X86_64 ? X86_RDI : ARM64_X1,
			       &frame.closure_register);
	vector_push(&node->frames, frame);
	node->functions.tid = stack->tid;
	return step->interrupted && leave_frameless(process, stack, &frame, step) ? STEP_TAKEN :
										    STEP_KEEPS_FP;
}

// Adds the functions that run at a native frame's address, in its place.
static void add_code(struct runtime_process *process, struct runtime_stack *stack, size_t index,
		     const struct js_code *code)
{
	int64_t offset = (int64_t)(stack->native.addresses[index] - code->start);
	struct code_line place = line_table_find(&code->lines, offset);
	for (size_t depth = 0; place.inlining && depth < MAX_INLINING_DEPTH; depth++) {
		const struct inlined_call *call = &code->calls.items[place.inlining - 1];
		runtime_stack_add(process, stack, index, call->function, place.line);
		place = (struct code_line){ .line = call->line, .inlining = call->caller };
	}
	runtime_stack_add(process, stack, index, code->function, place.inlining ? 0 : place.line);
	runtime_stack_hide(stack, index);
}

static bool is_interpreted(struct node_process *node, const struct v8_native_frame *frame,
			   const struct js_function *function)
{
	uint64_t bytecode = frame->slots[SLOT_BYTECODE],
		 offset = frame->slots[SLOT_BYTECODE_OFFSET];
	return offset && !(uint32_t)offset && v8_is_object(bytecode) &&
	       ((function && bytecode == function->bytecode) ||
		heap_type(&node->heap, bytecode) == node->layout.bytecode_type);
}

static uint32_t interpreted_line(const struct node_process *node,
				 const struct v8_native_frame *frame,
				 const struct js_function *function)
{
	// The offset counts from the tagged pointer to the array.
	int64_t offset = (int64_t)v8_smi(frame->slots[SLOT_BYTECODE_OFFSET]) + 1;
	return line_table_find(&function->lines, offset - node->layout.bytecode_data).line;
}

static void add_function(struct runtime_process *process, struct runtime_stack *stack,
			 const struct v8_native_frame *frame, const struct raw_frame *raw)
{
	struct node_process *node = process->state;
	size_t index = frame->index;
	const struct js_function *function =
		raw ? js_function_find(&node->functions, raw->function, raw->identity) : NULL;
	if (function && !function->script)
		return; // A builtin such as Array.prototype.map, which its native frame names.
	const struct js_code *code =
		frame->is_generated ?
			find_code(node, stack->native.addresses[index], frame, function) :
			NULL;
	if (code) {
		add_code(process, stack, index, code);
		return;
	}
	if (!function)
		function = find_by_bytecode(node, frame);
	bool interpreted = is_interpreted(node, frame, function);
	if (function && !interpreted && frame->is_generated) // Its inlined functions are missing.
		runtime_stack_fail(stack, process->memory.failure ?: LANGUAGE_UNREADABLE);
	if (interpreted || frame->is_generated) {
		runtime_stack_add(
			process, stack, index, function ? function->id : UNKNOWN_FUNCTION,
			function && interpreted ? interpreted_line(node, frame, function) : 0);
		runtime_stack_hide(stack, index);
	} else if (function) { // A builtin is making its frame, or has no frame and hides its code.
		runtime_stack_add(process, stack, index + 1, function->id, 0);
	} else if (process->memory.failure == LANGUAGE_GONE ||
		   process->memory.failure == LANGUAGE_NO_ACCESS) {
		runtime_stack_fail(stack, process->memory.failure);
	}
}

static void add_frameless(struct runtime_process *process, struct runtime_stack *stack,
			  const struct v8_native_frame *frame)
{
	const struct js_code *code =
		find_frameless_code(process->state, stack->native.addresses[frame->index], frame);
	if (code)
		add_code(process, stack, frame->index, code);
}

static void add_regexp(struct runtime_process *process, struct runtime_stack *stack, size_t index)
{
	struct language_function regexp = { .name = "(regular expression)", .is_library = true };
	runtime_stack_add(process, stack, index, runtime_function(process, regexp), 0);
	runtime_stack_hide(stack, index);
}

static void add_frames(struct runtime_process *process, struct runtime_stack *stack)
{
	struct node_process *node = process->state;
	if (node->functions.bytes + node->code.bytes > MAX_KEPT_BYTES) {
		js_code_map_clear(&node->code);
		js_functions_clear(&node->functions);
	}
	size_t raw = 0, raw_count = stack->report ? stack->report->frame_count : 0;
	vector_for_each(frame, &node->frames) {
		if (frame->index >= stack->native.count)
			break;
		while (raw < raw_count && stack->raw_frames[raw].stack_address < frame->fp)
			raw++;
		bool is_seen = raw < raw_count && stack->raw_frames[raw].stack_address == frame->fp;
		bool has_frame = frame == vector_last(&node->frames) || frame[1].fp != frame->fp;
		uint64_t context = has_frame ? frame->slots[SLOT_CONTEXT] : 0;
		if (v8_is_object(context) && v8_is_object(frame->slots[SLOT_CLOSURE]))
			add_function(process, stack, frame,
				     is_seen ? &stack->raw_frames[raw] : NULL);
		else if (frame->is_generated && context == 2 * (uint64_t)node->layout.regexp_frame)
			add_regexp(process, stack, frame->index);
		else if (frame->is_generated && frame->is_interrupted)
			add_frameless(process, stack, frame);
	}
	node->frames.count = 0;
}

const struct runtime node_runtime = {
	.language = "javascript",
	.title = "Node",
	.own_switch = "start it with --perf-basic-prof --interpreted-frames-native-stack",
	.walker = "node",
	.walker_is_optional = true,
	.recognizes = recognizes,
	.attach = attach,
	.detach = detach,
	.step = step,
	.add_frames = add_frames,
};
