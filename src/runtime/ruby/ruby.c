#include "runtime/ruby/ruby.h"

#include "base/text.h"
#include "binary/elf/elf_file.h"
#include "runtime/ruby/methods.h"

_Static_assert(sizeof(struct ruby_config) <= WALKER_CONFIG_SIZE, "the walker gets all of it");

struct ruby_process {
	struct ruby_config config;
	struct interpreter_loop loop; // vm_exec_core, which vm_exec wraps. Neither has a symbol.
	struct ruby_methods methods;
};

static bool recognizes(const char *file_name)
{
	return text_starts_with(file_name, "ruby") || text_starts_with(file_name, "libruby");
}

// ruby_global_symbols is not exported. It is known by what it holds before Ruby starts: the number
// of built-in symbols, and three null pointers. 0 unless exactly one variable looks like that.
static uint64_t find_symbols(struct runtime_process *process, const struct ruby_layout *layout)
{
	const struct elf_file *file = binary_image(process->binary);
	struct unwind_bytes data = elf_file_contents(file, elf_file_section(file, ".data"));
	const uint64_t initial[4] = { layout->last_builtin_serial };
	uint64_t address = 0;
	unsigned count = 0;
	for (size_t at = -data.elf_vaddr % 8; at + sizeof initial <= data.size; at += 8) {
		if (memcmp(data.bytes + at, initial, sizeof initial) == 0) {
			address = process->bias + data.elf_vaddr + at;
			count++;
		}
	}
	return count == 1 ? address : 0;
}

void ruby_set_up(struct runtime_process *process, const struct ruby_config *config)
{
	struct ruby_process *ruby = process->state = NEW(struct ruby_process);
	*ruby = (struct ruby_process){ .config = *config, .loop.has_wrapper = true };
	memcpy(process->walker_config.bytes, config, sizeof *config);
}

static enum attach_result attach(struct runtime_process *process)
{
	uint32_t version[2];
	if (!runtime_read_file(process, runtime_symbol(process, "ruby_api_version"), version,
			       sizeof version))
		return ATTACH_NOT_MINE; // A launcher, with the interpreter in a library.
	snprintf(process->version, sizeof process->version, "%u.%u", version[0], version[1]);
	const struct ruby_version *known = ruby_versions;
	while (known->major && (known->major != version[0] || known->minor != version[1]))
		known++;
	if (!known->major)
		return ATTACH_UNKNOWN_VERSION;
	ruby_set_up(process,
		    &(struct ruby_config){ .layout = known->layout,
					   .symbols = find_symbols(process, &known->layout),
					   .tls_vector = process->arch == ARCH_X86_64 ? 8 : 0 });
	return ATTACH_DONE;
}

static void detach(struct runtime_process *process)
{
	struct ruby_process *ruby = process->state;
	ruby_methods_deinit(&ruby->methods);
	free(ruby);
}

// A compiler may have moved some instructions to a cold part of the loop, which is the smaller.
static void learn_loop(struct runtime_process *process, struct interpreter_loop *loop,
		       uint64_t instruction)
{
	if (!instruction || address_range_holds(&loop->code, instruction))
		return;
	struct address_range code = interpreter_code_at(process, instruction);
	if (code.size > loop->code.size)
		loop->code = code;
}

static void add_frames(struct runtime_process *process, struct runtime_stack *stack)
{
	struct ruby_process *ruby = process->state;
	const struct ruby_heap heap = { &ruby->config, &process->memory };
	struct interpreted_frame frames[MAX_RAW_FRAMES];
	size_t count = MIN(stack->report->frame_count, MAX_RAW_FRAMES);
	for (size_t i = 0; i < count; i++)
		frames[i] =
			ruby_methods_find(&ruby->methods, process, &heap, &stack->raw_frames[i]);
	learn_loop(process, &ruby->loop, stack->report->facts[FACT_INSTRUCTION]);
	interpreter_add_frames(process, stack, &ruby->loop, frames, count);
}

const struct runtime ruby_runtime = {
	.language = "ruby",
	.title = "Ruby",
	.own_switch = "start it with --yjit-perf, which takes Ruby 3.3 or later with YJIT",
	.walker = "ruby",
	.recognizes = recognizes,
	.attach = attach,
	.detach = detach,
	.add_frames = add_frames,
};
