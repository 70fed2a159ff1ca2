#include "runtime/hotspot/code_point.h"

#include "runtime/hotspot/method.h"

enum {
	MAX_SCOPES = 128,
	MAX_SCOPE_BYTES = 15, // Of its first three numbers.
	LONGEST_CALL = 16,
	LONGEST_EPILOGUE = 48,
	LONGEST_PROLOGUE = 256,
	INFER_RADIUS = 32 << 10,
};

static const struct rule no_rule = { .kind = RULE_FRAME_POINTER };

// Copies the blob's code from `before` bytes before an address to `after` bytes after it.
static struct unwind_bytes read_code(struct vm *vm, const struct blob *blob, uint64_t address,
				     uint64_t before, uint64_t after, struct buffer *copy)
{
	uint64_t start = address - MIN(before, address - blob->code);
	size_t size = MIN(address + after, blob->end) - start;
	copy->size = 0;
	bool done = target_read(&vm->process->memory, start, buffer_extend(copy, size), size);
	return (struct unwind_bytes){ .bytes = copy->bytes,
				      .size = done ? size : 0,
				      .elf_vaddr = start };
}

static struct rule whole_frame_rule(const struct blob *blob)
{
	return blob->frame_size ? (struct rule){ .cfa_offset = blob->frame_size,
						 .fp_offset = -2 * WORD,
						 .return_offset = -WORD } :
				  no_rule;
}

// Follows the rest of a prologue, to see how much of the frame it has yet to build.
static struct rule prologue_rule(struct vm *vm, const struct blob *blob, uint64_t pc)
{
	SCOPED(buffer_deinit) struct buffer copy = { 0 };
	struct unwind_bytes code = read_code(vm, blob, pc, 0, LONGEST_PROLOGUE, &copy);
	struct path path = { pc, .sp = { TERM_SP }, .fp = { TERM_FP }, .link = { TERM_LINK } };
	while (path.address < blob->frame_complete) {
		enum flow flow = vm->arch->execute(&code, &path);
		bool leads_on = path.target >= path.address && path.target <= blob->frame_complete;
		if ((flow == FLOW_BRANCH || flow == FLOW_JUMP) && leads_on)
			path.address = path.target;
		else if (flow != FLOW_NEXT && flow != FLOW_BRANCH && flow != FLOW_CALL)
			return no_rule;
	}
	if (path.sp.base != TERM_SP || path.sp.loaded || path.sp.offset > 0 ||
	    path.sp.offset < -blob->frame_size)
		return no_rule;
	return (struct rule){ .cfa_offset = (int32_t)(blob->frame_size + path.sp.offset),
			      .fp_offset = path.fp_slot.base == TERM_UNKNOWN ? -2 * WORD : 0,
			      .return_offset = path.link_slot.base == TERM_UNKNOWN ? -WORD : 0 };
}

// Sets *in_body unless the pc lies in a prologue or an epilogue.
static struct rule interrupted_rule(struct vm *vm, const struct blob *blob, uint64_t pc,
				    bool *in_body)
{
	if (!blob->frame_size || pc >= blob->stubs)
		return no_rule;
	if (pc < blob->frame_complete)
		return prologue_rule(vm, blob, pc);
	SCOPED(buffer_deinit) struct buffer copy = { 0 };
	struct unwind_bytes code = read_code(vm, blob, pc, 0, LONGEST_EPILOGUE, &copy);
	struct rule rule = infer_rule(vm->arch, &code, pc, false);
	bool is_popping = rule.cfa_offset < blob->frame_size || !rule.return_offset;
	*in_body = rule.kind != RULE_OFFSETS || rule.from_fp || !is_popping;
	return *in_body ? whole_frame_rule(blob) : rule;
}

// The first PcDesc at or after an address. Returns its scope's offset, or 0 if it has none.
static uint32_t find_pc_desc(struct vm *vm, const struct blob *blob, uint64_t address, bool *exact)
{
	struct target_memory *memory = &vm->process->memory;
	const struct vm_layout *layout = &vm->layout;
	int64_t wanted = (int64_t)(address - blob->code);
	uint32_t scope = 0;
	for (uint64_t low = 0, high = blob->pc_desc_count; low < high;) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t desc = blob->pc_descs + middle * layout->sizeof_pc_desc;
		int32_t offset = (int32_t)target_u32(memory, desc + layout->pc_desc_pc_offset);
		if (offset < wanted) {
			low = middle + 1;
			continue;
		}
		high = middle;
		scope = target_u32(memory, desc + layout->pc_desc_scope_offset);
		*exact = offset == wanted;
	}
	return scope;
}

// A scope begins with the offset of its caller's, its method's index in the metadata, and its
// bytecode index plus one. Returns how many there are; 0 if they make no sense.
static uint32_t read_scopes(struct vm *vm, const struct blob *blob, uint32_t offset,
			    struct scope scopes[MAX_SCOPES])
{
	struct target_memory *memory = &vm->process->memory;
	uint32_t count = 0;
	for (; offset && count < MAX_SCOPES; count++) {
		uint8_t bytes[MAX_SCOPE_BYTES];
		if (!target_read(memory, blob->scopes + offset, bytes, sizeof bytes))
			return 0;
		struct cursor stream = cursor_make(bytes, sizeof bytes, false);
		offset = vm_stream_u32(vm, &stream);
		uint64_t index = vm_stream_u32(vm, &stream);
		int64_t bci = (int64_t)(int32_t)vm_stream_u32(vm, &stream) - 1;
		const struct java_method *method =
			java_method_at(vm, target_u64(memory, blob->metadata + (index - 1) * WORD));
		if (!index || !method)
			return 0;
		scopes[count] =
			(struct scope){ method->function, java_method_line(vm, method, bci) };
	}
	return count && scopes[count - 1].function == blob->function ? count : 0;
}

// The compilers describe only calls and safepoints, so any other instruction gets the scopes of the
// next of those.
static void describe_nmethod_point(struct vm *vm, struct code_point *point,
				   struct scope scopes[MAX_SCOPES])
{
	const struct blob *blob = point->blob;
	bool in_body = !point->interrupted, exact = false;
	point->is_deopt_handler = !point->interrupted && (point->pc == blob->deopt_handlers[0] ||
							  point->pc == blob->deopt_handlers[1]);
	point->rule = point->interrupted ? interrupted_rule(vm, blob, point->pc, &in_body) :
					   whole_frame_rule(blob);
	uint32_t offset =
		in_body ? find_pc_desc(vm, blob, point->pc + point->interrupted, &exact) : 0;
	point->can_return_here |= exact || point->is_deopt_handler;
	point->scope_count = read_scopes(vm, blob, offset, scopes);
	if (point->scope_count)
		return;
	point->lacks_scopes = offset || (in_body && vm->process->memory.failure == LANGUAGE_GONE);
	scopes[point->scope_count++] =
		(struct scope){ blob->function,
				point->pc < blob->frame_complete ? blob->start_line : 0 };
}

static struct code_point *code_point_create(struct vm *vm, struct blob *blob, uint64_t pc,
					    bool interrupted)
{
	struct code_point point = { blob, pc, interrupted, .rule = no_rule };
	struct scope scopes[MAX_SCOPES];
	if (!interrupted) {
		SCOPED(buffer_deinit) struct buffer copy = { 0 };
		struct unwind_bytes code = read_code(vm, blob, pc, LONGEST_CALL, 0, &copy);
		point.can_return_here = blob->kind == BLOB_INTERPRETER || !code.size ||
					vm->arch->follows_call(&code, pc);
		point.is_return_barrier = blob->has_return_barrier && !point.can_return_here;
		point.can_return_here |= point.is_return_barrier;
	}
	if (blob->kind == BLOB_NMETHOD) {
		describe_nmethod_point(vm, &point, scopes);
	} else if (blob->kind != BLOB_INTERPRETER) {
		point.rule = interrupted ? no_rule : whole_frame_rule(blob);
		scopes[point.scope_count++] = (struct scope){ blob->function };
	}
	size_t scopes_size = point.scope_count * sizeof *scopes;
	struct code_point *kept = vm_alloc(vm, sizeof point + scopes_size);
	*kept = point;
	memcpy(kept->scopes, scopes, scopes_size);
	return kept;
}

struct code_point *code_point_at(struct vm *vm, uint64_t pc, bool interrupted)
{
	uint64_t key = pc << 1 | interrupted;
	struct code_point *point = id_map_get(&vm->code_points, key);
	if (point && blob_is_current(vm, point->blob))
		return point;
	struct blob *blob = code_cache_holds(vm, pc) ? blob_at(vm, pc - !interrupted) : NULL;
	if (!blob)
		return NULL;
	point = code_point_create(vm, blob, pc, interrupted);
	return id_map_put(&vm->code_points, key)->pointer = point;
}

const struct rule *code_point_infer(struct vm *vm, struct code_point *point)
{
	if (!point->tried_inferring) {
		SCOPED(buffer_deinit) struct buffer copy = { 0 };
		struct unwind_bytes code =
			read_code(vm, point->blob, point->pc, INFER_RADIUS, INFER_RADIUS, &copy);
		point->inferred = infer_rule(vm->arch, &code, point->pc, !point->interrupted);
		point->tried_inferring = true;
	}
	return &point->inferred;
}
