#include "runtime/python/code.h"

#include "base/text.h"

// Past the last two, all is forgotten: a program may compile code without end.
enum { MAX_LINE_TABLE = 1 << 20, MAX_PLACES = 1 << 18, MAX_KEPT_BYTES = 32 << 20 };
enum { MAX_PACKAGE_DEPTH = 16 };

struct python_code {
	uint32_t function, first_line;
	bool is_internal;
	size_t table_size;
	uint8_t table[];
};

// Pairs of a step in the bytecode and a step in lines. In 3.9 the line changes after the step in
// the bytecode, and in 3.10 before.
static uint32_t line_in_pairs(unsigned minor, struct cursor table, uint32_t line, int64_t offset)
{
	enum { NO_LINE = -128 };
	for (int64_t end = 0; table.left >= 2;) {
		end += cursor_u8(&table);
		int8_t step = (int8_t)cursor_u8(&table);
		bool has_line = minor == 9 || step != NO_LINE;
		if (minor == 9 && end > offset)
			break;
		line += has_line ? step : 0;
		if (end > offset)
			return has_line ? line : 0;
	}
	return minor == 9 ? line : 0;
}

// Six bits to a byte, lowest first, and the sign in the lowest bit of all.
static int32_t take_line_step(struct cursor *table)
{
	uint32_t value = 0;
	for (unsigned shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(table);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

// From 3.11 on. Only the first byte of an entry has its top bit set, and it holds the entry's form
// and how many instructions it covers.
static uint32_t line_in_locations(struct cursor table, uint32_t line, int64_t offset)
{
	enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG, FORM_NO_LINE };
	for (int64_t end = 0; table.left;) {
		uint8_t head = cursor_u8(&table);
		if (!(head & 0x80))
			continue;
		unsigned form = head >> 3 & 15;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += take_line_step(&table);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		end += 2 * ((head & 7) + 1);
		if (end > offset)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, int64_t offset)
{
	if (offset < 0) // The frame has not begun.
		return first_line;
	return minor <= 10 ? line_in_pairs(minor, table, first_line, offset) :
			     line_in_locations(table, first_line, offset);
}

// The part of a path below the folder of installed modules that it lies in, or NULL.
static const char *below_library(const char *path)
{
	static const char *const folders[] = { "-packages/", "/lib/python3", "/lib64/python3" };
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		const char *found = strstr(path, folders[i]);
		if (found && (found = strchr(found + strlen(folders[i]) - 1, '/')))
			return found + 1;
	}
	return NULL;
}

// The start of the folder's name before `start`, which follows a slash.
static const char *enclosing_folder(const char *path, const char *start)
{
	for (start--; start > path && start[-1] != '/';)
		start--;
	return start;
}

// Whether the folder that ends before `start` is a package.
static bool is_in_package(const char *root, const char *path, const char *start)
{
	if (start - path < 2)
		return false;
	if (text_equal(start, "__init__.py"))
		return true;
	SCOPED(memory_release)
	char *marker = root && *path == '/' ?
			       string_printf("%s%.*s__init__.py", root, (int)(start - path), path) :
			       NULL;
	return marker && access(marker, F_OK) == 0;
}

bool python_module_name(const char *root, const char *path, struct buffer *out)
{
	if (text_starts_with(path, "<frozen ")) {
		const char *name = path + strlen("<frozen ");
		buffer_put(out, name, strcspn(name, ">"));
		return true;
	}
	const char *installed = below_library(path);
	const char *start = installed ? installed : text_basename(path);
	if (*start == '<') // Such as "<string>".
		return false;
	for (int depth = 0;
	     !installed && depth < MAX_PACKAGE_DEPTH && is_in_package(root, path, start); depth++)
		start = enclosing_folder(path, start);
	const char *suffix = text_ends_with(start, "/__init__.py") ? "/__init__.py" :
			     text_ends_with(start, ".py")	   ? ".py" :
								     "";
	for (const char *end = strchr(start, '\0') - strlen(suffix); start < end; start++)
		buffer_put_u8(out, *start == '/' ? '.' : *start);
	return installed;
}

static const struct python_config *config_of(const struct runtime_process *process)
{
	return (const struct python_config *)process->walker_config.bytes;
}

static struct python_string read_header(struct runtime_process *process, uint64_t address)
{
	const struct python_layout *layout = &config_of(process)->layout;
	_Alignas(8) uint8_t header[PYTHON_STRUCT_LIMIT + 8] = { 0 };
	target_read(&process->memory, address, header, (uint8_t)layout->string_ascii_data);
	return python_string_from(layout, header);
}

static bool read_string(struct runtime_process *process, uint64_t address, struct buffer *out)
{
	struct python_string string = read_header(process, address);
	return target_text(&process->memory, address + string.data_offset, string.length,
			   string.width, out);
}

// Whether the code object is still the one that the walker saw.
static bool is_same_code(struct runtime_process *process, const uint8_t *code, uint64_t identity)
{
	const struct python_layout *layout = &config_of(process)->layout;
	struct target_memory *memory = &process->memory;
	uint64_t name = python_u64(code, layout->code_name);
	uint64_t file = python_u64(code, layout->code_file), path_tail = 0;
	if (python_may_be_module(layout, code))
		path_tail =
			target_u64(memory, file + python_string_tail(read_header(process, file)));
	return identity == python_code_identity(layout, code,
						target_u64(memory, name + layout->string_hash),
						path_tail);
}

static uint32_t read_function(struct runtime_process *process, const uint8_t *code)
{
	const struct python_layout *layout = &config_of(process)->layout;
	SCOPED(buffer_deinit) struct buffer file = { 0 };
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	if (!read_string(process, python_u64(code, layout->code_file), &file))
		return UNKNOWN_FUNCTION;
	// Once the process has ended, the host's files stand in for its own.
	SCOPED(memory_release) char *root = string_printf("/proc/%d/root", process->pid);
	bool is_library =
		python_module_name(access(root, F_OK) == 0 ? root : "", buffer_text(&file), &name);
	buffer_put_text(&name, name.size ? "." : "");
	if (!read_string(process, python_u64(code, layout->code_qualname), &name))
		return UNKNOWN_FUNCTION;
	return runtime_function(process,
				(struct language_function){
					.name = buffer_text(&name),
					.file = buffer_text(&file),
					.start_line = python_u32(code, layout->code_first_line),
					.is_library = is_library,
				});
}

static struct python_code *read_code(struct python_codes *codes, struct runtime_process *process,
				     const struct raw_frame *frame)
{
	const struct python_config *config = config_of(process);
	const struct python_layout *layout = &config->layout;
	struct target_memory *memory = &process->memory;
	_Alignas(8) uint8_t bytes[PYTHON_STRUCT_LIMIT + 8] = { 0 };
	if (!target_read(memory, frame->function, bytes, config->code_size))
		return NULL;
	if (!is_same_code(process, bytes, frame->identity)) {
		memory->failure = LANGUAGE_GONE;
		return NULL;
	}
	uint32_t function = read_function(process, bytes);
	if (function == UNKNOWN_FUNCTION)
		return NULL;
	uint64_t table = python_u64(bytes, layout->code_lines);
	uint64_t size = target_u64(memory, table + layout->bytes_size);
	size = size <= MAX_LINE_TABLE ? size : 0;
	struct python_code *code = arena_alloc(&codes->arena, sizeof *code + size);
	codes->arena_bytes += sizeof *code + size;
	code->function = function;
	code->first_line = python_u32(bytes, layout->code_first_line);
	// From 3.13 on, a frame of such code checks what __init__ returns.
	code->is_internal = !code->first_line && python_u64(bytes, layout->code_file) ==
							 python_u64(bytes, layout->code_name);
	if (target_read(memory, table + layout->bytes_data, code->table, size))
		code->table_size = size;
	return code;
}

void python_codes_deinit(struct python_codes *codes)
{
	id_map_deinit(&codes->codes);
	id_map_deinit(&codes->places);
	arena_deinit(&codes->arena);
	codes->arena_bytes = 0;
}

struct python_place python_codes_find(struct python_codes *codes, struct runtime_process *process,
				      const struct raw_frame *frame)
{
	uint64_t code_key = hash_mix(frame->function, frame->identity);
	uint64_t place_key = hash_mix(code_key, frame->position);
	const struct id_entry *known = id_map_find(&codes->places, place_key);
	if (known)
		return (struct python_place){ known->number >> 32, (uint32_t)known->number };
	if (codes->places.count >= MAX_PLACES || codes->arena_bytes >= MAX_KEPT_BYTES)
		python_codes_deinit(codes);
	struct python_code *code = id_map_get(&codes->codes, code_key);
	if (!code && (code = read_code(codes, process, frame)))
		id_map_put(&codes->codes, code_key)->pointer = code;
	if (!code || code->is_internal)
		return (struct python_place){ UNKNOWN_FUNCTION, .is_internal = code };
	uint32_t line = python_line_at(config_of(process)->minor,
				       cursor_make(code->table, code->table_size, false),
				       code->first_line, (int64_t)frame->position);
	id_map_put(&codes->places, place_key)->number = (uint64_t)code->function << 32 | line;
	return (struct python_place){ code->function, line };
}
