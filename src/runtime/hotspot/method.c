#include "runtime/hotspot/method.h"

enum { HAS_LINE_TABLE = 1, MAX_LINE_TABLE = 16 << 10, LONG_LINE_ENTRY = 0xff };

// Where a method's parts lie, and the names that tell it from its address's next tenant.
struct method_parts {
	uint64_t const_method, pool, klass;
	struct buffer class_name, name; // "java/util/Arrays" and "sort".
};

static void method_parts_deinit(struct method_parts *parts)
{
	buffer_deinit(&parts->class_name);
	buffer_deinit(&parts->name);
}

static bool read_symbol(struct vm *vm, uint64_t symbol, struct buffer *out)
{
	struct target_memory *memory = &vm->process->memory;
	uint16_t length = symbol ? target_u16(memory, symbol + vm->layout.symbol_length) : 0;
	return length && length <= MAX_TARGET_STRING &&
	       target_read(memory, symbol + vm->layout.symbol_body, buffer_extend(out, length),
			   length) &&
	       !memchr(out->bytes + out->size - length, 0, length);
}

static bool read_pool_symbol(struct vm *vm, uint64_t pool, uint16_t index, struct buffer *out)
{
	uint64_t slot = pool + vm->layout.sizeof_pool + (uint64_t)index * WORD;
	return index && read_symbol(vm, target_u64(&vm->process->memory, slot), out);
}

static bool read_parts(struct vm *vm, uint64_t address, struct method_parts *parts)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	return address && address % WORD == 0 &&
	       (parts->const_method = target_u64(memory, address + layout->method_const_method)) &&
	       (parts->pool =
			target_u64(memory, parts->const_method + layout->const_method_constants)) &&
	       (parts->klass = target_u64(memory, parts->pool + layout->pool_holder)) &&
	       read_symbol(vm, target_u64(memory, parts->klass + layout->klass_name),
			   &parts->class_name) &&
	       read_pool_symbol(
		       vm, parts->pool,
		       target_u16(memory, parts->const_method + layout->const_method_name_index),
		       &parts->name);
}

// "java/util/Arrays.java": a class's source lies in the folder of its package.
static void read_source_path(struct vm *vm, struct method_parts *parts, struct buffer *path)
{
	const struct vm_layout *layout = &vm->layout;
	uint64_t index = layout->pool_source_file_index != VM_ABSENT ?
				 parts->pool + layout->pool_source_file_index :
				 parts->klass + layout->klass_source_file_index;
	const char *class_name = buffer_text(&parts->class_name), *slash = strrchr(class_name, '/');
	buffer_put(path, class_name, slash ? slash + 1 - class_name : 0);
	if (!read_pool_symbol(vm, parts->pool, target_u16(&vm->process->memory, index), path))
		path->size = 0;
}

// The table follows the bytecode. Its end is found only by reading it.
static struct cursor read_line_table(struct vm *vm, const struct method_parts *parts,
				     const struct java_method *method)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	uint64_t start = method->bytecode + method->bytecode_size;
	uint64_t words = target_u32(memory, parts->const_method + layout->const_method_words);
	uint64_t end = parts->const_method + words * WORD;
	if (!(target_u8(memory, parts->const_method + layout->const_method_flags) &
	      HAS_LINE_TABLE) ||
	    end <= start)
		return (struct cursor){ 0 };
	size_t size = MIN(end - start, MAX_LINE_TABLE);
	void *bytes = vm_alloc(vm, size);
	return cursor_make(bytes, target_read(memory, start, bytes, size) ? size : 0, false);
}

// Moves on by one entry, which gives the differences from the one before.
static bool next_line(const struct vm *vm, struct cursor *table, int64_t *bci, int64_t *line)
{
	uint8_t entry = cursor_u8(table);
	if (entry == LONG_LINE_ENTRY) {
		int64_t *values[] = { bci, line };
		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			uint32_t zigzag = vm_stream_u32(vm, table);
			*values[i] += (int32_t)(zigzag >> 1 ^ -(zigzag & 1));
		}
	} else {
		*bci += entry >> 3;
		*line += entry & 7;
	}
	return entry && !table->failed;
}

uint32_t java_method_line(const struct vm *vm, const struct java_method *method, int64_t bci)
{
	struct cursor table = method->line_table;
	int64_t at = 0, line = 0, best_at = -1, best_line = 0;
	// A compiler's negative index stands for the method's entry.
	for (bci = MAX(bci, 0); best_at != bci && next_line(vm, &table, &at, &line);)
		if (at <= bci && at >= best_at) {
			best_at = at;
			best_line = line;
		}
	return best_line > 0 && best_line <= MAX_LINE ? best_line : 0;
}

// The VM makes the name of a lambda's class unique with an address ("Main$$Lambda+0x7f3c") or,
// before JDK 15, a hash ("Main$$Lambda$1/2536472"). Without it, two runs can be compared.
static void drop_unique_suffix(struct buffer *class_name)
{
	char *name = buffer_text(class_name), *last = strrchr(name, '+');
	last = last ? last : strrchr(name, '/');
	if (last && last[1] >= '0' && last[1] <= '9')
		class_name->size = last - name;
}

static bool is_library(const char *class_name)
{
	static const char *const packages[] = { "java/", "javax/",  "jdk/",
						"sun/",	 "kotlin/", "scala/" };
	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (strncmp(class_name, packages[i], strlen(packages[i])) == 0)
			return true;
	return strstr(class_name, "$$Lambda"); // Generated, and only passes the call on.
}

static void describe(struct vm *vm, struct method_parts *parts, struct java_method *method)
{
	method->bytecode = parts->const_method + vm->layout.sizeof_const_method;
	method->bytecode_size = target_u16(&vm->process->memory,
					   parts->const_method + vm->layout.const_method_code_size);
	method->line_table = read_line_table(vm, parts, method);

	SCOPED(buffer_deinit) struct buffer path = { 0 };
	drop_unique_suffix(&parts->class_name);
	read_source_path(vm, parts, &path);
	const char *class_name = buffer_text(&parts->class_name);
	SCOPED(memory_release)
	char *name = string_printf("%s.%s", class_name, buffer_text(&parts->name));
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	method->function = runtime_function(
		vm->process,
		(struct language_function){ .name = name,
					    .file = buffer_text(&path),
					    .start_line = java_method_line(vm, method, 0),
					    .is_library = is_library(class_name) });
}

const struct java_method *java_method_at(struct vm *vm, uint64_t address)
{
	struct target_memory *memory = &vm->process->memory;
	struct java_method *method = id_map_get(&vm->methods, address);
	if (method && method->epoch == memory->epoch)
		return method;
	SCOPED(method_parts_deinit) struct method_parts parts = { 0 };
	if (!read_parts(vm, address, &parts))
		return memory->failure == LANGUAGE_GONE ? method : NULL;
	uint64_t identity = hash_mix(
		hash_mix(parts.const_method, hash_bytes(parts.name.bytes, parts.name.size)),
		hash_bytes(parts.class_name.bytes, parts.class_name.size));
	if (!method || method->identity != identity) {
		method = id_map_put(&vm->methods, address)->pointer = vm_alloc(vm, sizeof *method);
		method->identity = identity;
		describe(vm, &parts, method);
	}
	method->epoch = memory->epoch;
	return method;
}
