// A script's file, and the lines of its source. V8 gives places as offsets into that source.
#pragma once

#include "runtime/node/heap.h"

struct js_script {
	char *file; // "" for code from eval. Node's own are like "node:fs".
	bool is_library;
	bool has_source;
	int32_t line_offset;
	u32_vector line_ends;
};

struct js_script *js_script_read(struct v8_heap *heap, uint64_t script); // NULL if it cannot.
void js_script_destroy(struct js_script *script);
uint32_t js_script_line(const struct js_script *script, int64_t source_offset); // 0 if not known.

// A place in a source, within one of the calls that optimized code has inlined.
struct source_position {
	int64_t source_offset; // -1 if it is not known.
	uint32_t inlining; // From 1; 0 in the code's own function.
};
struct source_position source_position_unpack(uint64_t bits);

// One of V8's tables from offsets in code, or in bytecode, to source positions.
struct position_reader {
	struct cursor bytes;
	int64_t code_offset;
	uint64_t position_bits;
};
struct position_reader position_reader_make(const struct buffer *table);
bool position_reader_next(struct position_reader *reader);

// It holds from its offset to that of the next.
struct code_line {
	int32_t code_offset;
	uint32_t line, inlining;
};
typedef VECTOR(struct code_line) line_table;

void line_table_add(line_table *table, int64_t code_offset, uint32_t line, uint32_t inlining);
struct code_line line_table_find(const line_table *table, int64_t code_offset);
