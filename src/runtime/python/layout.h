// Where CPython keeps what dwell reads. The walker and the reader are both compiled from this.
#pragma once

#include "runtime/walker_abi.h"

// Offsets in CPython's structs, each named after its struct. One that a version lacks is 0.
struct python_layout {
	uint16_t runtime_interpreters, runtime_gil;
	uint16_t interpreter_next, interpreter_threads, interpreter_gil;
	uint16_t gil_holder, gil_locked, gil_size;
	uint16_t thread_next, thread_id, thread_frame, thread_cframe;
	uint16_t cframe_frame, cframe_previous;
	uint16_t frame_previous, frame_code, frame_position, frame_is_entry, frame_owner;
	uint16_t frame_copy; // Which copy of the bytecode a free-threaded build runs.
	uint16_t code_name, code_qualname, code_file, code_first_line, code_lines;
	uint16_t code_bytecode, code_copies, copies_entries;
	uint16_t bytes_size, bytes_data;
	uint16_t string_length, string_hash, string_state, string_ascii_data, string_other_data;
	uint16_t string_kind_bit; // In the state. `compact` and `ascii` follow the kind.
	uint16_t shim_owner; // From this owner on, a frame only marks an entry from C.
};

struct python_version {
	uint8_t minor;
	bool free_threaded;
	struct python_layout layout;
	// From 3.13 on a build states some offsets itself, in _Py_DebugOffsets: where it has each.
	struct python_layout stated_at;
};

extern const struct python_version python_versions[]; // Ends in a minor version of 0.

enum { PYTHON_STRUCT_LIMIT = 256 }; // All that is read of a frame or code object lies below it.

struct python_config {
	uint64_t runtime; // The address of _PyRuntime.
	uint8_t minor;
	uint8_t frame_size, code_size; // As far as they are read.
	struct python_layout layout;
	uint64_t loop; // The address of _PyEval_EvalFrameDefault.
};

enum python_fact { FACT_HOLDS_GIL, FACT_WAITS_FOR_GIL };

// These take PYTHON_STRUCT_LIMIT + 8 bytes. The offset's type shows the verifier that they stay
// inside.
static inline uint64_t python_u64(const uint8_t *bytes, uint8_t offset)
{
	return *(const uint64_t *)(bytes + (offset & ~7));
}

static inline uint32_t python_u32(const uint8_t *bytes, uint8_t offset)
{
	return *(const uint32_t *)(bytes + (offset & ~3));
}

struct python_string {
	uint64_t data_offset, length;
	unsigned width; // 0 unless the characters follow the header, as in all names of code.
};

WALKER_INLINE struct python_string python_string_from(const struct python_layout *layout,
						      const uint8_t *header)
{
	uint32_t state = python_u32(header, layout->string_state) >> (layout->string_kind_bit & 31);
	bool is_compact = state & 8, is_ascii = state & 16;
	return (struct python_string){
		.data_offset = is_ascii ? layout->string_ascii_data : layout->string_other_data,
		.length = python_u64(header, layout->string_length),
		.width = is_compact ? state & 7 : 0,
	};
}

// The offset of the last word of a string's characters, or of the header's if there are few.
static inline uint64_t python_string_tail(struct python_string string)
{
	return string.data_offset + string.length * string.width - 8;
}

// Tells a code object from one that had its address before. The allocator hands out the same blocks
// again, so the addresses of its parts are not enough: the hash of its name counts too, and in a
// module, which all have one name, the end of its path.
static inline uint64_t python_code_identity(const struct python_layout *layout, const uint8_t *code,
					    uint64_t name_hash, uint64_t path_tail)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash = (name_hash + python_u32(code, layout->code_first_line)) * odd;
	hash = (hash ^ python_u64(code, layout->code_qualname)) * odd;
	hash = (hash ^ python_u64(code, layout->code_file)) * odd;
	hash = (hash ^ python_u64(code, layout->code_lines)) * odd;
	return hash ^ path_tail;
}

static inline bool python_may_be_module(const struct python_layout *layout, const uint8_t *code)
{
	return python_u32(code, layout->code_first_line) == 1;
}
