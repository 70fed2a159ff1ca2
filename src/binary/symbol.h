// What a binary calls a place in it.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct symbol {
	uint64_t start, size; // Offsets.
	const char *name; // As the file has it.
	// There is no symbol, but the unwind rules give the function's range. It is named by its
	// ELF address, as "gzip+0x4290".
	bool invented;
};

// One step of what the debug information says of an offset.
struct source_place {
	const char *function; // Demangled; NULL if not known.
	const char *file; // NULL if not known.
	uint32_t line;
	bool inlined; // Into the next place.
	uint32_t start_line; // Where the function is declared; 0 if not known. It comes with lines.
};
