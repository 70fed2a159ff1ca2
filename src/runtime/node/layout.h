// Where V8 keeps things, by the v8dbg_ constants that every build of Node exports for debuggers.
#pragma once

#include "runtime/node/walker_layout.h"
#include "runtime/runtime.h"

enum { MAX_BYTECODES = 256, OPERAND_SCALES = 3 };

struct v8_layout {
	struct v8_walker_layout walker;
	uint32_t major, minor;
	uint32_t maglev_kind; // 0 unless maglev.c knows the formats of this version.

	uint32_t first_other_type; // Lower types are strings.
	uint32_t oddball_type, script_type, scope_type, code_type, stream_type;
	uint32_t regexp_frame, baseline_kind;

	uint32_t array_length, array_data;
	uint32_t string_length, string_data, external_resource, cons_first, cons_second;
	uint32_t sliced_parent, sliced_offset, thin_actual;
	uint32_t script_source, script_name, script_line_offset;
	uint32_t shared_data, shared_scope;
	uint32_t scope_local_count, scope_locals; // In words after the map, as V8 counts them.
	uint32_t bytecode_type, bytecode_data, bytecode_positions;
	uint32_t vector_shared; // In a FeedbackVector.
	uint32_t stream_code, stream_instructions;
	// Baseline code has its bytecode in `code_deopt`, and offsets into that in
	// `code_positions`.
	uint32_t code_deopt, code_positions, code_start, code_flags, code_size;
	uint32_t deopt_literals, deopt_shared, deopt_inlinings; // Indices.

	uint32_t bytecode_count; // 0 if the file is stripped of the sizes.
	uint8_t bytecode_sizes[OPERAND_SCALES * MAX_BYTECODES];
};

enum attach_result v8_layout_read(struct runtime_process *process, struct v8_layout *out);
