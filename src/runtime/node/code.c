#include "runtime/node/code.h"

#include "base/containers/search.h"
#include "runtime/node/maglev.h"
#include "unwind/architecture.h"

enum { PAGE = 4096, CODE_ALIGNMENT = 32, MAX_CODE_BYTES = 4 << 20, MAX_INLINED_CALLS = 4096 };

static void code_deinit(struct js_code *code)
{
	vector_deinit(&code->lines);
	vector_deinit(&code->calls);
}

void js_code_map_clear(struct js_code_map *map)
{
	vector_for_each(code, &map->by_start)
		code_deinit(code);
	vector_deinit(&map->by_start);
	map->bytes = 0;
}

// An InstructionStream holds the instructions, and its Code object all that describes them.
static uint64_t stream_of(const struct v8_layout *layout, uint64_t start)
{
	return start - layout->stream_instructions + 1;
}

static struct code_identity read_identity(struct v8_heap *heap, uint64_t start)
{
	enum { MAX_FIELD = 120 };
	const struct v8_layout *layout = heap->layout;
	struct code_identity identity = { heap_word(heap, stream_of(layout, start),
						    layout->stream_code) };
	uint8_t fields[MAX_FIELD + sizeof(uint64_t)];
	uint32_t last = MAX(MAX(layout->code_deopt, layout->code_positions),
			    MAX(layout->code_start, layout->code_size));
	if (!v8_is_object(identity.object) || last > MAX_FIELD ||
	    !target_read_fresh(heap->memory, identity.object - 1, fields,
			       last + sizeof(uint64_t)) ||
	    memcmp(fields + layout->code_start, &start, sizeof start) != 0)
		return (struct code_identity){ 0 };
	memcpy(&identity.deopt, fields + layout->code_deopt, sizeof(uint64_t));
	memcpy(&identity.positions, fields + layout->code_positions, sizeof(uint64_t));
	memcpy(&identity.size, fields + layout->code_size, sizeof(uint32_t));
	return identity;
}

static bool is_unchanged(struct v8_heap *heap, const struct js_code *code)
{
	struct code_identity now = read_identity(heap, code->start);
	return memcmp(&now, &code->identity, sizeof now) == 0;
}

// Looks backwards for the header of an InstructionStream. Returns where its instructions start, or
// 0.
static uint64_t find_start(struct v8_heap *heap, uint64_t address)
{
	const struct v8_layout *layout = heap->layout;
	uint64_t words[PAGE / sizeof(uint64_t)], page = 1;
	for (uint64_t start = address - address % CODE_ALIGNMENT; address - start < MAX_CODE_BYTES;
	     start -= CODE_ALIGNMENT) {
		uint64_t stream = stream_of(layout, start), header = stream - 1;
		if (header - header % PAGE != page) {
			page = header - header % PAGE;
			if (!target_read_fresh(heap->memory, page, words, sizeof words))
				return 0;
		}
		uint64_t map = words[header % PAGE / sizeof(uint64_t)];
		if (v8_is_object(map) && map >> 48 == 0 &&
		    heap_type(heap, stream) == layout->stream_type)
			return start;
	}
	return 0;
}

// Prefixes 0 and 1 make the next bytecode's operands two and four times as wide, as do 2 and 3 for
// a debugger. Returns 0 for a bytecode that is not known.
static size_t bytecode_size(const struct v8_layout *layout, const struct buffer *bytecodes,
			    size_t offset)
{
	enum { PREFIXES = 4 };
	size_t scale = 0, prefix_size = 0;
	if (offset < bytecodes->size && bytecodes->bytes[offset] < PREFIXES) {
		scale = 1 + bytecodes->bytes[offset++] % 2;
		prefix_size = 1;
	}
	if (offset >= bytecodes->size || bytecodes->bytes[offset] >= layout->bytecode_count)
		return 0;
	return prefix_size +
	       layout->bytecode_sizes[scale * layout->bytecode_count + bytecodes->bytes[offset]];
}

// A builtin makes the frame, so the unwinder cannot tell from the code where that begins.
static uint32_t measure_frameless(struct runtime_process *process, uint64_t start)
{
	uint8_t bytes[32];
	const struct architecture *arch =
		process->arch == ARCH_ARM64 ? &arm64_architecture : &x86_64_architecture;
	const struct unwind_bytes code = { .bytes = bytes,
					   .size = sizeof bytes,
					   .elf_vaddr = start };
	if (!target_read_fresh(&process->memory, start, bytes, sizeof bytes))
		return 0;
	struct path path = { start, .sp = { TERM_SP } };
	enum flow flow;
	do
		flow = arch->execute(&code, &path);
	while (flow == FLOW_NEXT && term_equal(path.sp, (struct term){ TERM_SP }));
	return flow == FLOW_NEXT || flow == FLOW_CALL ? path.address - start : 0;
}

// Sparkplug's table has the size of the prologue, and then that of the code for each bytecode.
static bool read_baseline(struct v8_heap *heap, struct js_code *code, const struct buffer *table,
			  const struct js_function *function)
{
	const struct v8_layout *layout = heap->layout;
	SCOPED(buffer_deinit) struct buffer bytecodes = { 0 };
	uint64_t bytecode = js_function_bytecode(heap, function->shared),
		 wrapped = code->identity.deopt;
	if (!bytecode ||
	    (wrapped != bytecode && heap_word(heap, wrapped, sizeof(uint64_t)) != bytecode) ||
	    !heap_bytes(heap, bytecode, layout->bytecode_data, &bytecodes))
		return false;
	code->function = function->id;
	line_table_add(&code->lines, 0, function->start_line, 0);
	struct cursor sizes = cursor_make(table->bytes, table->size, false);
	uint64_t code_offset = cursor_uleb(&sizes);
	size_t offset = 0, size;
	for (; sizes.left && !sizes.failed && code_offset <= code->identity.size &&
	       (size = bytecode_size(layout, &bytecodes, offset));
	     offset += size) {
		line_table_add(&code->lines, (int64_t)code_offset,
			       line_table_find(&function->lines, (int64_t)offset).line, 0);
		code_offset += cursor_uleb(&sizes);
	}
	if (offset != bytecodes.size) // The two did not keep in step, so no line can be trusted.
		code->lines.count = 0;
	return true;
}

// An element of the array of inlinings.
struct v8_inlining {
	uint64_t position_bits;
	int32_t literal; // The index of the function; -1 where the code's own is inlined in itself.
	uint32_t padding;
};

typedef VECTOR(const struct js_function *) function_vector;

static uint32_t line_at(const function_vector *functions, struct source_position position)
{
	const struct js_function *function =
		position.inlining < functions->count ? functions->items[position.inlining] : NULL;
	return function && function->script ?
		       js_script_line(function->script, position.source_offset) :
		       0;
}

// Appends to `functions`, which holds the code's own, the function of each inlined call.
static bool read_calls(struct js_functions *known, struct js_code *code, function_vector *functions)
{
	struct v8_heap *heap = known->heap;
	const struct v8_layout *layout = heap->layout;
	uint64_t deopt = code->identity.deopt;
	uint64_t literals = heap_follow_element(heap, deopt, layout->deopt_literals);
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	if (!heap_bytes(heap, heap_follow_element(heap, deopt, layout->deopt_inlinings),
			layout->array_data, &bytes) ||
	    bytes.size > MAX_INLINED_CALLS * sizeof(struct v8_inlining))
		return false;
	const struct v8_inlining *inlinings = (const struct v8_inlining *)bytes.bytes;
	size_t count = bytes.size / sizeof *inlinings;
	for (size_t i = 0; i < count; i++) {
		const struct js_function *function = functions->items[0];
		if (inlinings[i].literal >= 0)
			function = js_function_at(
				known, heap_follow_element(heap, literals, inlinings[i].literal));
		vector_push(functions, function);
	}
	for (size_t i = 0; i < count; i++) {
		const struct js_function *function = functions->items[i + 1];
		struct source_position call = source_position_unpack(inlinings[i].position_bits);
		if (call.inlining > count)
			return false;
		vector_push(&code->calls,
			    (struct inlined_call){ function ? function->id : UNKNOWN_FUNCTION,
						   line_at(functions, call), call.inlining });
	}
	return true;
}

static bool read_maglev(struct js_functions *known, struct js_code *code,
			const struct js_function *own)
{
	struct v8_heap *heap = known->heap;
	SCOPED(vector_release) maglev_frame_vector frames = { 0 };
	if (!maglev_find_frames(heap, code->identity.deopt, code->start + code->identity.size,
				&frames))
		return false;
	uint64_t literals =
		heap_follow_element(heap, code->identity.deopt, heap->layout->deopt_literals);
	SCOPED(id_map_deinit) struct id_map by_literal = { 0 };
	struct code_line place = { 0 };
	vector_for_each(frame, &frames) {
		const struct js_function *function = own;
		if (frame->depth) {
			struct id_entry *entry = id_map_put(&by_literal, frame->literal);
			if (!entry->pointer)
				entry->pointer = (void *)js_function_at(
					known, heap_follow_element(heap, literals, frame->literal));
			function = entry->pointer;
			vector_push(
				&code->calls,
				(struct inlined_call){ function ? function->id : UNKNOWN_FUNCTION,
						       place.line, place.inlining });
		}
		place.inlining = frame->depth ? code->calls.count : 0;
		place.line =
			function ? line_table_find(&function->lines, frame->bytecode_offset).line :
				   0;
		if (frame != vector_last(&frames) && frame[1].depth)
			continue;
		// A caller is looked up one byte before its return address.
		line_table_add(&code->lines, (int64_t)frame->return_offset - 1, place.line,
			       place.inlining);
		line_table_add(&code->lines, frame->return_offset, 0, 0);
	}
	return true;
}

static bool read_optimized(struct js_functions *known, struct js_code *code, uint32_t kind,
			   const struct buffer *table, const struct js_function *function)
{
	struct v8_heap *heap = known->heap;
	const struct v8_layout *layout = heap->layout;
	uint64_t shared = heap_follow_element(heap, code->identity.deopt, layout->deopt_shared);
	if (heap_type(heap, shared) != layout->walker.shared_type) // Newer V8s wrap it.
		shared = heap_follow(heap, shared, sizeof(uint64_t));
	const struct js_function *own = js_function_at(known, shared);
	if (!own || own->id != function->id)
		return false;
	code->function = own->id;
	if (!table->size)
		return kind != layout->maglev_kind || read_maglev(known, code, own);
	SCOPED(vector_release) function_vector functions = { 0 };
	vector_push(&functions, own);
	if (!read_calls(known, code, &functions))
		return false;
	line_table_add(&code->lines, 0, own->start_line, 0);
	for (struct position_reader reader = position_reader_make(table);
	     position_reader_next(&reader);) {
		struct source_position position = source_position_unpack(reader.position_bits);
		if (position.inlining >= functions.count)
			return false;
		line_table_add(&code->lines, reader.code_offset, line_at(&functions, position),
			       position.inlining);
	}
	return true;
}

static bool read_code(struct js_functions *known, struct js_code *code,
		      const struct js_function *function)
{
	enum { KIND_MASK = 15 };
	struct v8_heap *heap = known->heap;
	const struct v8_layout *layout = heap->layout;
	uint32_t kind = heap_word(heap, code->identity.object, layout->code_flags) & KIND_MASK;
	SCOPED(buffer_deinit) struct buffer table = { 0 };
	if (kind < layout->baseline_kind ||
	    !heap_bytes(heap, code->identity.positions, layout->array_data, &table))
		return false;
	if (kind != layout->baseline_kind)
		return read_optimized(known, code, kind, &table, function);
	code->frameless_size = measure_frameless(known->process, code->start);
	return read_baseline(heap, code, &table, function);
}

// The index of the first code that ends after the address.
static size_t first_after(const struct js_code_map *map, uint64_t address)
{
	const struct js_code *codes = map->by_start.items;
	return partition_point(i, map->by_start.count,
			       codes[i].start + codes[i].identity.size <= address);
}

// It takes the place of all that it overlaps.
static const struct js_code *insert(struct js_code_map *map, const struct js_code *code)
{
	size_t at = first_after(map, code->start), end = at, count = map->by_start.count;
	vector_reserve(&map->by_start, 1);
	struct js_code *all = map->by_start.items;
	for (; end < count && all[end].start < code->start + code->identity.size; end++)
		code_deinit(&all[end]);
	memmove(all + at + 1, all + end, (count - end) * sizeof *all);
	map->by_start.count = at + 1 + count - end;
	map->bytes += sizeof *code + code->lines.count * sizeof(struct code_line) +
		      code->calls.count * sizeof(struct inlined_call);
	all[at] = *code;
	return &all[at];
}

const struct js_code *js_code_known(struct js_code_map *map, uint64_t address)
{
	struct v8_heap *heap = map->functions->heap;
	size_t at = first_after(map, address);
	struct js_code *code = at < map->by_start.count ? &map->by_start.items[at] : NULL;
	if (!code || address < code->start)
		return NULL;
	if (code->checked_epoch != heap->memory->epoch && !is_unchanged(heap, code) &&
	    !heap_is_gone(heap))
		return NULL;
	code->checked_epoch = heap->memory->epoch;
	return code;
}

const struct js_code *js_code_find(struct js_code_map *map, uint64_t address,
				   const struct js_function *function)
{
	const struct js_code *known = js_code_known(map, address);
	if (known)
		return known->function == function->id ? known : NULL;
	struct v8_heap *heap = map->functions->heap;
	struct js_code code = { find_start(heap, address), .checked_epoch = heap->memory->epoch };
	code.identity = read_identity(heap, code.start);
	size_t mark = heap->followed.count;
	bool is_read = code.identity.size <= MAX_CODE_BYTES &&
		       address - code.start < code.identity.size &&
		       read_code(map->functions, &code, function);
	if (heap_still_holds(heap, mark) && is_read && is_unchanged(heap, &code))
		return insert(map, &code);
	code_deinit(&code);
	return NULL;
}
