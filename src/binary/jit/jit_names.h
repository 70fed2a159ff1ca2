// What a process says of the code that it generates: lines of a perf map, and records of a jitdump.
// Both grow while it runs, so the parsers take what is there and say how much they have used.
#pragma once

#include "binary/symbol_log.h"

enum { MAX_JIT_RECORD_SIZE = 64 << 20 };

struct jit_line {
	uint64_t distance; // From the start of the function.
	const char *file;
	uint32_t line;
};

// The `detail` of a symbol from a jitdump.
struct jit_function {
	const struct symbol *symbol;
	uint64_t code_position; // In the jitdump.
	const struct jit_line *lines;
	size_t line_count;
};

// In order of trust: a map has no times, and may have been added to after the recording.
enum jit_source { JIT_DUMP, JIT_RECORDING, JIT_MAP, JIT_SOURCE_COUNT };

struct jit_arrival {
	const struct logged_symbol *logged;
	uint64_t time_ns; // Never less than the one before.
};

// What one source has told, in order.
struct jit_history {
	struct symbol_log log;
	VECTOR(struct jit_arrival) arrivals;
};

// A zeroed one is empty.
struct jit_names {
	struct jit_history sources[JIT_SOURCE_COUNT];
	bool has_header, swap, cycle_times;
	uint64_t line_bias; // What the writer has added to the addresses of lines.
	struct id_map by_code_index;
	struct jit_pending_lines {
		uint64_t address;
		const struct jit_line *items;
		size_t count;
	} pending; // They precede their function.
};

void jit_names_deinit(struct jit_names *names);

void jit_names_add_recorded(struct jit_names *names, const struct symbol *symbol, uint64_t time_ns);
// Adds every line of the text, which it changes.
void jit_names_read_map(struct jit_names *names, struct buffer *text);
// Adds the whole records of a jitdump from *position on, and moves that past them.
struct error *jit_names_read_dump(struct jit_names *names, const uint8_t *bytes, size_t size,
				  uint64_t *position);

// Functions may follow one another at an address, so an offset is a function's number and a
// distance from its start. This gives the offset of what was there at a time, as far as is known
// now; or the address again, if nothing is.
uint64_t jit_names_offset(const struct jit_names *names, uint64_t address, uint64_t time_ns);
uint64_t jit_names_address(const struct jit_names *names, uint64_t offset);

// For a plain address, these give the latest. They return NULL if nothing is known.
const struct jit_function *jit_names_function(const struct jit_names *names, uint64_t offset);
const struct symbol *jit_names_symbol(const struct jit_names *names, uint64_t offset);
const struct jit_line *jit_names_line(const struct jit_names *names, uint64_t offset);
