#include "runtime/php/php.h"

#include "base/text.h"
#include "binary/elf/elf_file.h"
#include "runtime/interpreter_loop.h"

enum { MAX_KNOWN_FUNCTIONS = 1 << 18 };

struct php_process {
	struct php_layout layout;
	struct interpreter_loop loop;
	struct id_map functions; // By identity.
};

static bool recognizes(const char *file_name)
{
	return text_starts_with(file_name, "php") || text_starts_with(file_name, "libphp");
}

// No variable tells the version, but each module has a string such as "API20220829,NTS". It also
// tells thread-safe and debug builds, whose structs differ.
static const struct php_version *find_version(struct runtime_process *process)
{
	const struct elf_file *file = binary_image(process->binary);
	struct unwind_bytes data = elf_file_contents(file, elf_file_section(file, ".rodata"));
	const char *found = data.size ? memmem(data.bytes, data.size, "API20", 5) : NULL;
	if (!found)
		return NULL;
	size_t left = data.size - (found - (const char *)data.bytes);
	snprintf(process->version, sizeof process->version, "%.*s",
		 (int)MIN(left, sizeof process->version), found);
	for (const struct php_version *known = php_versions; known->build_id; known++)
		if (text_equal(known->build_id, process->version))
			return known;
	return NULL;
}

void php_set_up(struct runtime_process *process, const struct php_config *config)
{
	struct php_process *php = process->state = NEW(struct php_process);
	php->layout = config->layout;
	php->loop.code = interpreter_code_at(
		process, process->binary ? runtime_symbol(process, "execute_ex") : 0);
	memcpy(process->walker_config.bytes, config, sizeof *config);
}

static enum attach_result attach(struct runtime_process *process)
{
	enum { X86_R14 = 18, X86_R15 = 19, ARM64_X27 = 27, ARM64_X28 = 28 };
	if (!runtime_symbol(process, "execute_ex"))
		return ATTACH_NOT_MINE;
	const struct php_version *version = find_version(process);
	uint64_t globals = runtime_symbol(process, "executor_globals");
	if (!version || !globals)
		return ATTACH_UNKNOWN_VERSION;
	bool is_x86 = process->arch == ARCH_X86_64;
	php_set_up(process,
		   &(struct php_config){ version->layout, globals, is_x86 ? X86_R14 : ARM64_X27,
					 is_x86 ? X86_R15 : ARM64_X28 });
	return ATTACH_DONE;
}

static void detach(struct runtime_process *process)
{
	struct php_process *php = process->state;
	id_map_deinit(&php->functions);
	free(php);
}

// Appends a string, and adds it to the identity as the walker did. Address 0 adds nothing.
static bool read_string(struct target_memory *memory, uint64_t address, uint64_t *identity,
			struct buffer *out)
{
	struct php_string string;
	if (!address)
		return true;
	if (!target_read(memory, address, &string, sizeof string))
		return false;
	*identity = php_identity_add(*identity, address, &string);
	return target_bytes(memory, address + sizeof string, string.length, out);
}

static bool is_library_file(const char *path)
{
	return strstr(path, "/vendor/") || text_starts_with(path, "/usr/share/php/");
}

static uint32_t read_function(struct runtime_process *process, const struct php_layout *layout,
			      const struct raw_frame *raw)
{
	struct target_memory *memory = &process->memory;
	struct php_function_head head;
	struct php_source source = { 0 };
	if (!target_read(memory, raw->function, &head, sizeof head))
		return UNKNOWN_FUNCTION;
	if (head.type != FUNCTION_INTERNAL)
		target_read(memory, raw->function + layout->function_source, &source,
			    sizeof source);
	uint64_t class_name = head.scope ? target_u64(memory, head.scope + CLASS_NAME) : 0;
	uint64_t identity = source.first_line;
	SCOPED(buffer_deinit) struct buffer own = { 0 };
	SCOPED(buffer_deinit) struct buffer class = { 0 };
	SCOPED(buffer_deinit) struct buffer file = { 0 };
	if (!read_string(memory, head.name, &identity, &own) ||
	    !read_string(memory, class_name, &identity, &class) ||
	    !read_string(memory, source.file, &identity, &file))
		return UNKNOWN_FUNCTION;
	if (identity != raw->identity) {
		memory->failure = LANGUAGE_GONE;
		return UNKNOWN_FUNCTION;
	}

	// An anonymous class's name ends at a NUL, and from 8.4 on a closure's names its class.
	const char *path = buffer_text(&file);
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	if (!head.name)
		buffer_printf(&name, "{main:%s}", text_basename(path));
	else if (class_name && !text_starts_with(buffer_text(&own), "{closure:"))
		buffer_printf(&name, "%s::", buffer_text(&class));
	buffer_put_text(&name, buffer_text(&own));
	return runtime_function(
		process,
		(struct language_function){
			.name = buffer_text(&name),
			.file = path,
			.start_line = source.first_line <= MAX_LINE ? source.first_line : 0,
			.is_library = head.type == FUNCTION_INTERNAL || is_library_file(path) });
}

static uint32_t find_function(struct runtime_process *process, const struct raw_frame *raw)
{
	struct php_process *php = process->state;
	const struct id_entry *known = id_map_find(&php->functions, raw->identity);
	if (known)
		return known->number;
	uint32_t function = read_function(process, &php->layout, raw);
	if (php->functions.count >= MAX_KNOWN_FUNCTIONS) {
		id_map_deinit(&php->functions);
		php->functions = (struct id_map){ 0 };
	}
	if (function != UNKNOWN_FUNCTION)
		id_map_put(&php->functions, raw->identity)->number = function;
	return function;
}

static void add_frames(struct runtime_process *process, struct runtime_stack *stack)
{
	const struct php_process *php = process->state;
	struct interpreted_frame frames[MAX_RAW_FRAMES];
	size_t count = MIN(stack->report->frame_count, MAX_RAW_FRAMES);
	for (size_t i = 0; i < count; i++) {
		const struct raw_frame *raw = &stack->raw_frames[i];
		frames[i] = (struct interpreted_frame){ find_function(process, raw),
							(uint32_t)raw->position,
							raw->position & PHP_FRAME_IS_ENTRY };
	}
	interpreter_add_frames(process, stack, &php->loop, frames, count);
}

const struct runtime php_runtime = {
	.language = "php",
	.title = "PHP",
	.own_switch = "turn on its JIT and set opcache.jit_debug=0x10",
	.walker = "php",
	.recognizes = recognizes,
	.attach = attach,
	.detach = detach,
	.add_frames = add_frames,
};
