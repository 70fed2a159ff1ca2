#include "runtime/python/python.h"

#include "base/text.h"
#include "binary/elf/elf_file.h"
#include "runtime/python/code.h"

_Static_assert(sizeof(struct python_config) <= WALKER_CONFIG_SIZE, "the walker gets all of it");

struct python_process {
	unsigned minor;
	uint64_t loop_start, loop_size; // Of _PyEval_EvalFrameDefault, without any cold part.
	struct python_codes codes;
	// Indexes of the current stack's native frames.
	u32_vector generated, loops;
};

static bool recognizes(const char *file_name)
{
	return text_starts_with(file_name, "python") || text_starts_with(file_name, "libpython") ||
	       text_starts_with(file_name, "platform-python") ||
	       text_starts_with(file_name, "uwsgi");
}

// As PY_VERSION_HEX. Before 3.11 only the functions that each version added tell.
static uint32_t find_version(struct runtime_process *process)
{
	uint32_t version;
	if (runtime_read_file(process, runtime_symbol(process, "Py_Version"), &version,
			      sizeof version))
		return version;
	return runtime_symbol(process, "Py_NewRef")	? 0x030a00f0 :
	       runtime_symbol(process, "PyCMethod_New") ? 0x030900f0 :
							  0;
}

static uint64_t read_stated(struct runtime_process *process, uint64_t runtime, uint16_t offset)
{
	uint64_t value;
	runtime_read_file(process, runtime + offset, &value, sizeof value);
	return value;
}

static bool find_layout(struct runtime_process *process, uint32_t version,
			struct python_config *config)
{
	enum {
		FREE_THREADED_AT = 16,
		RELEASE_CANDIDATE = 0xc,
		OFFSETS = sizeof config->layout / 2
	};
	config->minor = version >> 16 & 0xff;
	bool free_threaded =
		config->minor >= 13 && read_stated(process, config->runtime, FREE_THREADED_AT);
	const struct python_version *known = python_versions;
	while (known->minor &&
	       (known->minor != config->minor || known->free_threaded != free_threaded))
		known++;
	if (!known->minor || version >> 24 != 3 || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return false;
	uint16_t offsets[OFFSETS], stated_at[OFFSETS];
	memcpy(offsets, &known->layout, sizeof offsets);
	memcpy(stated_at, &known->stated_at, sizeof stated_at);
	for (size_t i = 0; i < OFFSETS; i++)
		if (stated_at[i])
			offsets[i] = read_stated(process, config->runtime, stated_at[i]);
	memcpy(&config->layout, offsets, sizeof offsets);
	return true;
}

static unsigned extent_of(const uint16_t *offsets, size_t count)
{
	unsigned last = 0;
	for (size_t i = 0; i < count; i++)
		last = MAX(last, offsets[i]);
	return last / 8 * 8 + 8;
}

bool python_set_up(struct runtime_process *process, struct python_config config,
		   uint64_t loop_start, uint64_t loop_size)
{
	const struct python_layout *at = &config.layout;
	const uint16_t in_frame[] = { at->frame_previous, at->frame_code,  at->frame_position,
				      at->frame_is_entry, at->frame_owner, at->frame_copy };
	const uint16_t in_code[] = { at->code_name,	  at->code_qualname, at->code_file,
				     at->code_first_line, at->code_lines,    at->code_copies };
	unsigned frame_size = extent_of(in_frame, ARRAY_SIZE(in_frame));
	unsigned code_size = extent_of(in_code, ARRAY_SIZE(in_code));
	if (MAX(frame_size, code_size) >= PYTHON_STRUCT_LIMIT)
		return false;
	config.frame_size = frame_size;
	config.code_size = code_size;
	config.loop = loop_start;
	memcpy(process->walker_config.bytes, &config, sizeof config);
	struct python_process *python = process->state = NEW(struct python_process);
	*python = (struct python_process){ config.minor, loop_start, loop_size };
	return true;
}

// All comes from the file, so this works before the process has run, and after it has ended.
static enum attach_result attach(struct runtime_process *process)
{
	uint64_t loop = runtime_symbol(process, "_PyEval_EvalFrameDefault"), loop_offset;
	if (!loop) // A launcher, with the interpreter in a library; or Python before 3.6.
		return runtime_symbol(process, "PyEval_EvalFrameEx") ? ATTACH_UNKNOWN_VERSION :
								       ATTACH_NOT_MINE;
	uint32_t version = find_version(process);
	if (version)
		snprintf(process->version, sizeof process->version, "%u.%u", version >> 24,
			 version >> 16 & 0xff);
	else
		text_copy(process->version, sizeof process->version, "before 3.9");
	struct python_config config = { .runtime = runtime_symbol(process, "_PyRuntime") };
	if (!config.runtime || !find_layout(process, version, &config))
		return ATTACH_UNKNOWN_VERSION;
	const struct symbol *symbol = NULL;
	if (elf_file_offset(binary_image(process->binary), loop - process->bias, &loop_offset))
		symbol = binary_find_symbol(process->binary, loop_offset);
	return python_set_up(process, config, loop, symbol ? symbol->size : 0) ?
		       ATTACH_DONE :
		       ATTACH_UNKNOWN_VERSION;
}

static void detach(struct runtime_process *process)
{
	struct python_process *python = process->state;
	python_codes_deinit(&python->codes);
	vector_deinit(&python->generated);
	vector_deinit(&python->loops);
	free(python);
}

// Only takes note of generated code, which may be a trampoline of `python -X perf`.
static enum step_result step(struct runtime_process *process, struct runtime_stack *stack,
			     struct frame_step *frame)
{
	struct python_process *python = process->state;
	if (frame->is_generated)
		vector_push(&python->generated, frame->index);
	return STEP_DECLINED;
}

static uint64_t frame_size_at(const struct native_frames *native, size_t index)
{
	const uint64_t *pointers = native->stack_pointers;
	return index + 1 < native->count ? pointers[index + 1] - pointers[index] : 0;
}

static bool is_in_loop(const struct python_process *python, uint64_t address)
{
	return address - python->loop_start < python->loop_size;
}

// Lists the native frames that run the interpreter's loop. A compiler may have moved part of it
// elsewhere, with no symbol: if too few are found, frames of the same size count too.
static void find_loops(struct python_process *python, const struct native_frames *native,
		       size_t wanted)
{
	uint64_t size = 0;
	for (int pass = 0; pass < 2 && python->loops.count < wanted; pass++) {
		python->loops.count = 0;
		for (size_t i = 0; i < native->count; i++) {
			bool in_loop = is_in_loop(python, native->addresses[i]);
			if (in_loop || (pass && size && frame_size_at(native, i) == size))
				vector_push(&python->loops, i);
			if (in_loop && i && !pass)
				size = frame_size_at(native, i);
		}
	}
}

// In 3.9 each frame has a call of the loop to itself. The innermost call may not have linked its
// frame yet, so they are paired from the root, unless the native stack was cut there.
static size_t loop_by_count(const struct python_process *python, const struct runtime_stack *stack,
			    size_t index)
{
	const u32_vector *loops = &python->loops;
	size_t frames = stack->report->frame_count;
	if (stack->native_end == STACK_WHOLE && stack->report->end == WALKER_WHOLE)
		index = index + loops->count >= frames ? index + loops->count - frames : 0;
	return index < loops->count ? loops->items[index] : stack->native.count;
}

// Adds raw frames that one native frame runs, in that frame's place.
static void add_run(struct runtime_process *process, struct runtime_stack *stack, size_t first,
		    size_t end, size_t native_index)
{
	struct python_process *python = process->state;
	bool added = false;
	for (const struct raw_frame *raw = &stack->raw_frames[first]; first < end; first++, raw++) {
		if (!raw->function)
			continue;
		struct python_place place = python_codes_find(&python->codes, process, raw);
		if (place.is_internal)
			continue;
		runtime_stack_add(process, stack, native_index, place.function, place.line);
		added = true;
	}
	if (!added || native_index >= stack->native.count)
		return;
	runtime_stack_hide(stack, native_index);
	vector_for_each(index, &python->generated)
		if (*index == native_index + 1)
			runtime_stack_hide(stack, *index);
}

static size_t next_loop(const struct python_process *python, const struct native_frames *native,
			size_t index)
{
	while (index < native->count && !is_in_loop(python, native->addresses[index]))
		index++;
	return index;
}

static void add_frames(struct runtime_process *process, struct runtime_stack *stack)
{
	struct python_process *python = process->state;
	const struct walker_report *report = stack->report;
	stack->holds_gil = report->facts[FACT_HOLDS_GIL];
	stack->waits_for_gil = report->facts[FACT_WAITS_FOR_GIL];
	if (python->minor == 9)
		find_loops(python, &stack->native, report->frame_count);
	size_t first = 0, native_index = 0;
	for (size_t i = 0; i < report->frame_count; i++) {
		uint64_t address = stack->raw_frames[i].stack_address;
		if (python->minor == 9)
			native_index = loop_by_count(python, stack, i);
		else if (address)
			native_index = runtime_stack_find(stack, native_index, address);
		else
			continue;
		add_run(process, stack, first, i + 1, native_index);
		first = i + 1;
	}
	// A walk that was cut leaves frames without their address.
	native_index = next_loop(python, &stack->native, native_index + (first > 0));
	native_index = MIN(native_index, stack->native.count);
	add_run(process, stack, first, report->frame_count, native_index);
	// A caller's loop always has a frame, so its thread's state was missed.
	bool missed =
		!report->frame_count && next_loop(python, &stack->native, 1) < stack->native.count;
	if (report->end != WALKER_WHOLE || missed)
		runtime_stack_add(process, stack, native_index, UNKNOWN_FUNCTION, 0);
	python->generated.count = python->loops.count = 0;
}

const struct runtime python_runtime = {
	.language = "python",
	.title = "CPython",
	.own_switch = "start it with -X perf, which takes Python 3.12 or later",
	.walker = "python",
	.sends_names = true,
	.recognizes = recognizes,
	.attach = attach,
	.detach = detach,
	.step = step,
	.add_frames = add_frames,
};
