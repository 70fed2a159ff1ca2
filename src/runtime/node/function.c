#include "runtime/node/function.h"

#include "base/text.h"

static void function_destroy(struct js_function *function)
{
	vector_deinit(&function->lines);
	free(function);
}

void js_functions_clear(struct js_functions *known)
{
	id_map_for_each(entry, &known->functions)
		function_destroy(entry->pointer);
	id_map_for_each(entry, &known->scripts)
		js_script_destroy(entry->pointer);
	id_map_deinit(&known->functions);
	id_map_deinit(&known->scripts);
	id_map_deinit(&known->by_bytecode);
	*known = (struct js_functions){ known->process, known->heap };
}

static uint64_t make_key(const struct js_functions *known, uint64_t object, uint64_t identity)
{
	return hash_mix(hash_mix(hash_mix(0, known->tid), object), identity);
}

// As the walker works it out.
static uint64_t read_identity(struct v8_heap *heap, uint64_t shared)
{
	const struct v8_walker_layout *layout = &heap->layout->walker;
	uint64_t script = heap_word(heap, shared, layout->shared_script);
	return v8_identity(heap_word(heap, script, layout->script_id),
			   heap_word(heap, shared, layout->shared_literal_id));
}

static const struct js_script *find_script(struct js_functions *known, uint64_t address,
					   uint64_t identity)
{
	struct v8_heap *heap = known->heap;
	uint64_t key = make_key(known, address, identity >> 32);
	struct js_script *script = id_map_get(&known->scripts, key);
	if (script)
		return script;
	size_t mark = heap->followed.count;
	heap_follow(heap, address, 0);
	script = js_script_read(heap, address);
	if (!heap_still_holds(heap, mark) || !script) {
		js_script_destroy(script);
		return NULL;
	}
	known->bytes += sizeof *script + script->line_ends.count * sizeof(uint32_t);
	return id_map_put(&known->scripts, key)->pointer = script;
}

// A function's ScopeInfo lists the names of its locals and then a word for each. After them come
// its name, a slot number, and the name that the parser inferred from an assignment. Its start
// follows those up to V8 12.4, and later stands before the locals.
static bool read_scope(struct v8_heap *heap, uint64_t scope, struct buffer *name, int32_t *start)
{
	enum { WORD = 8, MAX_LISTED_LOCALS = 75 }; // More names go into a table, which is one word.
	const struct v8_layout *layout = heap->layout;
	uint64_t count_at = WORD * (1 + (uint64_t)layout->scope_local_count);
	uint64_t locals = heap_word(heap, scope, count_at) >> 32;
	uint64_t name_at = WORD * (1 + layout->scope_locals + locals +
				   (locals < MAX_LISTED_LOCALS ? locals : 1));
	bool start_is_first = layout->scope_locals > layout->scope_local_count + 1;
	uint64_t start_word =
		heap_word(heap, scope, start_is_first ? count_at + WORD : name_at + 3 * WORD);
	*start = v8_smi(start_word);
	uint64_t given = heap_follow(heap, scope, name_at);
	if (heap_type(heap, scope) != layout->scope_type || (uint32_t)start_word ||
	    (uint32_t)heap_word(heap, scope, name_at + WORD) ||
	    (given && !heap_text(heap, given, name)))
		return false;
	uint64_t inferred = name->size ? 0 : heap_follow(heap, scope, name_at + 2 * WORD);
	return !heap_is_string(heap, inferred) || heap_text(heap, inferred, name);
}

uint64_t js_function_bytecode(struct v8_heap *heap, uint64_t shared)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t data = heap_follow(heap, shared, layout->shared_data);
	if (heap_type(heap, data) == layout->code_type)
		data = heap_follow(heap, data, layout->code_deopt);
	// --interpreted-frames-native-stack wraps it in an object whose first field it is.
	if (heap_type(heap, data) != layout->bytecode_type)
		data = heap_follow(heap, data, sizeof(uint64_t));
	return heap_type(heap, data) == layout->bytecode_type ? data : 0;
}

// Code from Node's snapshot has no positions until V8 itself needs them.
static void read_lines(struct v8_heap *heap, uint64_t shared, struct js_function *function)
{
	const struct v8_layout *layout = heap->layout;
	SCOPED(buffer_deinit) struct buffer table = { 0 };
	function->bytecode = js_function_bytecode(heap, shared);
	uint64_t array = heap_follow(heap, function->bytecode, layout->bytecode_positions);
	if (heap_type(heap, array) == layout->oddball_type ||
	    !heap_bytes(heap, array, layout->array_data, &table))
		return;
	for (struct position_reader reader = position_reader_make(&table);
	     position_reader_next(&reader);) {
		int64_t source_offset = source_position_unpack(reader.position_bits).source_offset;
		line_table_add(&function->lines, reader.code_offset,
			       js_script_line(function->script, source_offset), 0);
	}
}

// Nameless functions are many, so their place is part of their name.
static void name_by_place(struct buffer *name, const struct js_function *function, bool is_whole)
{
	const char *file = function->script->file;
	file = !*file ? "eval" : text_starts_with(file, "node:") ? file : text_basename(file);
	if (is_whole)
		buffer_printf(name, "(top level of %s)", file);
	else
		buffer_printf(name, "(anonymous at %s:%u)", file, function->start_line);
}

static bool read_function(struct js_functions *known, uint64_t shared, uint64_t identity,
			  struct js_function *function, struct buffer *name)
{
	struct v8_heap *heap = known->heap;
	const struct v8_layout *layout = heap->layout;
	heap_follow(heap, shared, 0);
	uint64_t script = heap_follow(heap, shared, layout->walker.shared_script);
	if (heap_type(heap, shared) != layout->walker.shared_type ||
	    read_identity(heap, shared) != identity)
		return false;
	uint32_t script_type = heap_type(heap, script);
	if (script_type != layout->script_type)
		return script_type == layout->oddball_type;
	function->script = find_script(known, script, identity);
	int32_t start = 0;
	uint32_t literal_id = identity; // 0 is the script itself, and 1 may be a module's wrapper.
	if (!function->script ||
	    (literal_id &&
	     !read_scope(heap, heap_follow(heap, shared, layout->shared_scope), name, &start)))
		return false;
	function->start_line = js_script_line(function->script, start);
	if (!name->size)
		name_by_place(name, function, literal_id <= 1 && start == 0);
	read_lines(heap, shared, function);
	return true;
}

static struct js_function *find(struct js_functions *known, uint64_t shared, uint64_t identity)
{
	uint64_t key = make_key(known, shared, identity);
	struct js_function *function = id_map_get(&known->functions, key);
	if (function)
		return function;
	function = NEW(struct js_function);
	*function = (struct js_function){ .shared = shared, .identity = identity };
	SCOPED(buffer_deinit) struct buffer name = { 0 };
	size_t mark = known->heap->followed.count;
	bool is_read = read_function(known, shared, identity, function, &name);
	if (!heap_still_holds(known->heap, mark) || !is_read) {
		function_destroy(function);
		return NULL;
	}
	if (function->script)
		function->id = runtime_function(
			known->process,
			(struct language_function){ .name = buffer_text(&name),
						    .file = function->script->file,
						    .start_line = function->start_line,
						    .is_library = function->script->is_library });
	id_map_put(&known->by_bytecode, function->bytecode)->pointer = function;
	known->bytes += 2 * sizeof *function + function->lines.count * sizeof(struct code_line);
	return id_map_put(&known->functions, key)->pointer = function;
}

const struct js_function *js_function_find(struct js_functions *known, uint64_t shared,
					   uint64_t identity)
{
	return find(known, shared, identity);
}

const struct js_function *js_function_at(struct js_functions *known, uint64_t shared)
{
	return heap_type(known->heap, shared) == known->heap->layout->walker.shared_type ?
		       find(known, shared, read_identity(known->heap, shared)) :
		       NULL;
}

static bool has_bytecode(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	size_t mark = heap->followed.count;
	bool has = heap_type(heap, shared) == heap->layout->walker.shared_type &&
		   js_function_bytecode(heap, shared) == bytecode;
	heap->followed.count = mark;
	return has;
}

const struct js_function *js_function_by_bytecode(struct js_functions *known, uint64_t bytecode)
{
	struct v8_heap *heap = known->heap;
	struct js_function *function = id_map_get(&known->by_bytecode, bytecode);
	if (!function || function->bytecode != bytecode)
		return NULL;
	if (function->checked_epoch != heap->memory->epoch &&
	    !(has_bytecode(heap, function->shared, bytecode) &&
	      read_identity(heap, function->shared) == function->identity) &&
	    !heap_is_gone(heap))
		return NULL;
	function->checked_epoch = heap->memory->epoch;
	return function;
}

const struct js_function *js_function_with_bytecode(struct js_functions *known, uint64_t shared,
						    uint64_t bytecode)
{
	uint64_t identity = read_identity(known->heap, shared);
	struct js_function *function =
		has_bytecode(known->heap, shared, bytecode) ? find(known, shared, identity) : NULL;
	if (function && function->bytecode != bytecode) {
		id_map_remove(&known->by_bytecode, function->bytecode);
		function->bytecode = bytecode;
	}
	if (function)
		id_map_put(&known->by_bytecode, bytecode)->pointer = function;
	return function;
}
