// Node: gives each frame that the unwinder finds in V8's code the function that the walker saw
// there.
#include "runtime/node/node.h"

#include "base/text.h"
#include "runtime/node/code.h"
#include "unwind/state.h"

enum { MAX_KEPT_BYTES = 128 << 20, MAX_INLINING_DEPTH = 64 };

// A native frame in generated code, or in one of V8's builtins.
struct v8_native_frame {
	size_t index;
	uint64_t fp; // Code that has no frame of its own has its caller's.
	uint64_t context; // Or the frame's marker; 0 if the copy of the stack lacks it.
	bool is_generated;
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
	if (result == ATTACH_DONE)
		node_start(process, &layout);
	return result;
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

static enum step_result step(struct runtime_process *process, struct runtime_stack *stack,
			     struct frame_step *step)
{
	struct node_process *node = process->state;
	while (node->frames.count && vector_last(&node->frames)->index >= step->index)
		node->frames.count--; // The unwinder has started over.
	struct v8_native_frame frame = { step->index, step->fp,
					 .is_generated = step->is_generated };
	state_read(step->state, step->fp - sizeof(uint64_t), &frame.context);
	vector_push(&node->frames, frame);
	return STEP_DECLINED;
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

// A function's first and last instructions run without its frame, so the walker cannot see it.
static void add_frameless(struct runtime_process *process, struct runtime_stack *stack,
			  const struct v8_native_frame *frame)
{
	struct node_process *node = process->state;
	const struct js_code *code =
		js_code_known(&node->code, stack->native.addresses[frame->index]);
	if (code)
		add_code(process, stack, frame->index, code);
}

static void add_function(struct runtime_process *process, struct runtime_stack *stack,
			 const struct v8_native_frame *frame, const struct raw_frame *raw)
{
	struct node_process *node = process->state;
	const struct js_function *function =
		raw ? js_function_find(&node->functions, raw->function, raw->identity) : NULL;
	size_t index = frame->index;
	if (function && !function->script)
		return; // A builtin such as Array.prototype.map, which its native frame names.
	const struct js_code *code =
		function && frame->is_generated ?
			js_code_find(&node->code, stack->native.addresses[index], function,
				     raw->function) :
			NULL;
	if (code) {
		add_code(process, stack, index, code);
		return;
	}
	uint32_t id = function ? function->id : UNKNOWN_FUNCTION, line = 0;
	if (function && raw->position)
		line = line_table_find(&function->lines, (int64_t)raw->position - BYTECODE_BIAS)
			       .line;
	if (function && !raw->position && !frame->is_generated) {
		// The unwinder has stepped over compiled code, from a builtin that has no frame.
		runtime_stack_add(process, stack, index + 1, id, 0);
		return;
	}
	runtime_stack_add(process, stack, index, id, line);
	runtime_stack_hide(stack, index);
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
	node->functions.tid = stack->tid;
	const struct raw_frame *raw = stack->raw_frames, *end = raw + stack->report->frame_count;
	vector_for_each(frame, &node->frames) {
		if (frame->index >= stack->native.count)
			break;
		while (raw < end && raw->stack_address < frame->fp)
			raw++;
		bool is_seen = raw < end && raw->stack_address == frame->fp;
		bool has_frame = frame == vector_last(&node->frames) || frame[1].fp != frame->fp;
		if (has_frame && (is_seen || v8_is_object(frame->context)))
			add_function(process, stack, frame, is_seen ? raw : NULL);
		else if (has_frame && frame->is_generated &&
			 frame->context == v8_frame_marker(node->layout.regexp_frame))
			add_regexp(process, stack, frame->index);
		else if (frame->is_generated)
			add_frameless(process, stack, frame);
	}
	node->frames.count = 0;
}

const struct runtime node_runtime = {
	.language = "javascript",
	.title = "Node",
	.own_switch = "start it with --perf-basic-prof --interpreted-frames-native-stack",
	.walker = "node",
	.recognizes = recognizes,
	.attach = attach,
	.detach = detach,
	.step = step,
	.add_frames = add_frames,
};
