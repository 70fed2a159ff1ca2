// A made-up process in the layout of Node 24, with a frame in each of V8's tiers.
#pragma once

#include "runtime/node/node.h"
#include "runtime/node/walker.h"
#include "unwind/state.h"

#include "host_walker.h"

static const struct v8_layout node_24 = {
	.walker = { .function_shared = 32,
		    .shared_script = 40,
		    .shared_literal_id = 60,
		    .script_id = 64,
		    .map_type = 12,
		    .shared_type = 282 },
	.first_other_type = 128,
	.oddball_type = 131,
	.script_type = 167,
	.scope_type = 280,
	.code_type = 187,
	.stream_type = 192,
	.bytecode_type = 186,
	.regexp_frame = 31,
	.baseline_kind = 10,
	.maglev_kind = 11,
	.array_length = 8,
	.array_data = 16,
	.string_length = 12,
	.string_data = 16,
	.external_resource = 16,
	.cons_first = 16,
	.cons_second = 24,
	.sliced_parent = 16,
	.sliced_offset = 24,
	.thin_actual = 16,
	.script_source = 8,
	.script_name = 16,
	.script_line_offset = 24,
	.shared_data = 8,
	.shared_scope = 24,
	.scope_local_count = 2,
	.scope_locals = 5,
	.bytecode_data = 64,
	.bytecode_positions = 24,
	.vector_shared = 24,
	.stream_code = 8,
	.stream_instructions = 32,
	.code_deopt = 8,
	.code_positions = 16,
	.code_start = 40,
	.code_flags = 52,
	.code_size = 56,
	.deopt_literals = 3,
	.deopt_shared = 7,
	.deopt_inlinings = 8,
	.bytecode_count = 5,
	.bytecode_sizes = { 1, 1, 1, 1, 2, 1, 1, 1, 1, 3, 1, 1, 1, 1, 5 },
};

// Function N has the lines 3N + 1 to 3N + 3. Frame N runs it, but for the last, which is inlined.
enum { IN_TURBOFAN, IN_MAGLEV, IN_SPARKPLUG, IN_IGNITION, INLINED, V8_FUNCTIONS };
enum { V8_FRAMES = INLINED, V8_HEAP_SIZE = 12 << 10, LINE_LENGTH = 2, V8_CODE_SIZE = 64 };
enum { ARRAY_TYPE = 196, SEQ_STRING = 40, CONS_STRING = 41, SLICED_STRING = 43 };

struct v8_process {
	struct walker_host host;
	_Alignas(8) uint8_t bytes[V8_HEAP_SIZE];
	size_t used;
	uint64_t meta_map, maps[512];
	uint64_t shared[V8_FUNCTIONS], closures[V8_FUNCTIONS], bytecodes[V8_FUNCTIONS];
	uint64_t names[V8_FUNCTIONS];
	uint64_t addresses[V8_FRAMES], frame_pointers[V8_FRAMES];
};

#define SMI(number) ((uint64_t)(number) << 32)

static inline uint64_t *v8_field(struct v8_process *v8, uint64_t object, size_t offset)
{
	return (uint64_t *)(v8->bytes + ((object & ~UINT64_C(7)) - FAKE_MEMORY + offset));
}

static inline uint64_t v8_allocate(struct v8_process *v8, uint64_t map, size_t size)
{
	uint64_t object = FAKE_MEMORY + v8->used + 1;
	v8->used += (size + 31) / 32 * 32;
	*v8_field(v8, object, 0) = map;
	return object;
}

// `fields` are the words after the map.
static inline uint64_t v8_object_of(struct v8_process *v8, uint32_t type, const void *fields,
				    size_t size)
{
	if (!v8->maps[type]) {
		v8->maps[type] = v8_allocate(v8, v8->meta_map, 24);
		*v8_field(v8, v8->maps[type], 8) = SMI(type);
	}
	uint64_t object = v8_allocate(v8, v8->maps[type], 8 + size);
	memcpy(v8_field(v8, object, 8), fields, size);
	return object;
}

#define V8_OBJECT(v8, type, ...) \
	v8_object_of(v8, type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

// Strings and byte arrays are laid out alike.
static inline uint64_t v8_sequence(struct v8_process *v8, uint32_t type, const void *bytes,
				   size_t size)
{
	uint64_t fields[16] = { SMI(size) };
	memcpy(fields + 1, bytes, size);
	return v8_object_of(v8, type, fields, 8 + size);
}

#define V8_BYTES(v8, ...) \
	v8_sequence(v8, ARRAY_TYPE, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static inline uint64_t v8_string(struct v8_process *v8, const char *text)
{
	return v8_sequence(v8, SEQ_STRING, text, strlen(text));
}

static inline uint64_t v8_position(uint64_t line, uint64_t inlining)
{
	return ((line - 1) * LINE_LENGTH + 1) << 1 | inlining << 31;
}

// A table with one position from offset 0 on, and a later one from `offset` on.
static inline uint64_t v8_positions(struct v8_process *v8, uint64_t first, uint64_t offset,
				    uint64_t second)
{
	const uint64_t differences[] = { 1, first, offset, second - first };
	SCOPED(buffer_deinit) struct buffer table = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(differences); i++)
		buffer_put_uleb(&table, differences[i] << 1);
	return v8_sequence(v8, ARRAY_TYPE, table.bytes, table.size);
}

// Its two bytecodes are on its second and third lines.
static inline void v8_add_function(struct v8_process *v8, uint64_t script, size_t n, uint64_t name)
{
	uint64_t lines = v8_positions(v8, v8_position(3 * n + 2, 0), 2, v8_position(3 * n + 3, 0));
	uint64_t scope =
		V8_OBJECT(v8, node_24.scope_type, 0, 0, 0, SMI(3 * n * LINE_LENGTH), 0, name, 0);
	v8->names[n] = name;
	v8->bytecodes[n] =
		V8_OBJECT(v8, node_24.bytecode_type, SMI(4), 0, lines, 0, 0, 0, 0, 0x040004);
	v8->shared[n] = V8_OBJECT(v8, node_24.walker.shared_type, v8->bytecodes[n], 0, scope, 0,
				  script, 0, SMI(n + 2));
	v8->closures[n] = V8_OBJECT(v8, 511, 0, 0, 0, v8->shared[n]);
}

// Returns the address of the last byte of a call, which returns to offset 40. Safepoints follow.
static inline uint64_t v8_add_code(struct v8_process *v8, uint32_t kind, uint64_t deopt,
				   uint64_t positions)
{
	const uint64_t one_safepoint = SMI(1), field_sizes = 1 | 1 << 4 | 1 << 7;
	uint64_t stream = V8_OBJECT(v8, node_24.stream_type, [11] = one_safepoint, field_sizes,
				    40 | 1 << 8 | 61 << 16);
	uint64_t start = stream - 1 + node_24.stream_instructions;
	*v8_field(v8, stream, node_24.stream_code) = V8_OBJECT(
		v8, node_24.code_type, deopt, positions, 0, stream, start, SMI(kind), V8_CODE_SIZE);
	return start + 39;
}

static inline void v8_add_tiers(struct v8_process *v8)
{
	uint64_t literals = V8_OBJECT(v8, ARRAY_TYPE, SMI(1), v8->shared[INLINED] | 2);
	uint64_t inlinings = V8_OBJECT(v8, ARRAY_TYPE, SMI(16), v8_position(3, 0), 0);
	uint64_t deopt = V8_OBJECT(
		v8, ARRAY_TYPE, SMI(12), [4] = literals, [8] = v8->shared[IN_TURBOFAN], inlinings);
	v8->addresses[IN_TURBOFAN] = v8_add_code(
		v8, 12, deopt, v8_positions(v8, v8_position(2, 0), 30, v8_position(14, 1)));
	// The second translation repeats the outer frame of the first, and has its own inner one.
	uint64_t translations = V8_BYTES(v8, 14, 0, 4, 4, 1, 0, 0, 0, 0, 37, 1, 0, 0, 0, 0, 14, 15,
					 4, 4, 47, 1, 4, 0, 0, 0);
	deopt = V8_OBJECT(v8, ARRAY_TYPE, SMI(15),
			  translations, [4] = literals, [8] = v8->shared[IN_MAGLEV], [14] = SMI(15),
			  SMI(60));
	v8->addresses[IN_MAGLEV] =
		v8_add_code(v8, node_24.maglev_kind, deopt, v8_sequence(v8, ARRAY_TYPE, "", 0));
	v8->addresses[IN_SPARKPLUG] = v8_add_code(
		v8, node_24.baseline_kind, v8->bytecodes[IN_SPARKPLUG], V8_BYTES(v8, 10, 20, 20));
	v8->addresses[IN_IGNITION] = 0x1000;
}

static inline void v8_add_stack(struct v8_process *v8)
{
	for (size_t n = 0; n < V8_FRAMES; n++) {
		bool has_bytecode = n >= IN_SPARKPLUG;
		uint64_t offset = n == IN_IGNITION ? SMI(node_24.bytecode_data - 1) : 0;
		uint64_t frame =
			V8_OBJECT(v8, ARRAY_TYPE, 0, offset, has_bytecode ? v8->bytecodes[n] : 0, 0,
				  v8->closures[n], v8->meta_map, 0);
		v8->frame_pointers[n] = frame - 1 + 56;
		if (n)
			*v8_field(v8, v8->frame_pointers[n - 1], 0) = v8->frame_pointers[n];
	}
	v8->host.state.fp = v8->frame_pointers[0];
	v8->host.state.sp = v8->frame_pointers[0] - 48;
}

static inline struct v8_process *v8_process_create(void)
{
	struct v8_process *v8 = NEW(struct v8_process);
	v8->meta_map = v8_allocate(v8, FAKE_MEMORY + 1, 24);
	uint64_t source = v8_string(v8, "a\nb\nc\rd\n\r\nf\ng\nh\ni\nj\nk\nl\nm\nn\no\n");
	uint64_t script = V8_OBJECT(v8, node_24.script_type, source,
				    v8_string(v8, "file:///my%20app/a.mjs"), [7] = SMI(9));
	uint64_t ignition =
		V8_OBJECT(v8, SLICED_STRING, SMI(8), v8_string(v8, "an ignition key"), SMI(3));
	uint64_t sparkplug =
		V8_OBJECT(v8, CONS_STRING, SMI(9), v8_string(v8, "spark"), v8_string(v8, "plug"));
	const uint64_t names[] = { v8_string(v8, "turbofan"), v8_string(v8, "maglev"), sparkplug,
				   ignition, v8_string(v8, "inlined") };
	for (size_t n = 0; n < V8_FUNCTIONS; n++)
		v8_add_function(v8, script, n, names[n]);
	v8_add_tiers(v8);
	v8_add_stack(v8);
	fake_process_init(&v8->host, &node_runtime, v8->bytes, sizeof v8->bytes);
	node_start(&v8->host.process, &node_24);
	return v8;
}

static inline void v8_process_destroy(struct v8_process *v8)
{
	fake_process_deinit(&v8->host);
	free(v8);
}
DEFINE_RELEASE(v8_process)

// What the unwinder does with the copy of the stack.
static inline void v8_process_unwind(struct v8_process *v8)
{
	struct thread_state state = { .segments[0] = { .address = FAKE_MEMORY,
						       .bytes = v8->bytes,
						       .size = sizeof v8->bytes } };
	for (size_t n = 0; n < V8_FRAMES; n++) {
		struct frame_step step = { .index = n,
					   .is_generated = n != IN_IGNITION,
					   .state = &state,
					   .sp = v8->frame_pointers[n] - 48,
					   .fp = v8->frame_pointers[n] };
		node_runtime.step(&v8->host.process, &(struct runtime_stack){ 0 }, &step);
	}
}

static inline enum language_end v8_process_name(struct v8_process *v8)
{
	return fake_process_name(&v8->host, (struct native_frames){ v8->addresses, NULL, V8_FRAMES,
								    V8_FRAMES })
		.end;
}
