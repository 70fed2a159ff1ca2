// The terms in which a language's own frames are stored.
#pragma once

#include "base/memory.h"

// Whether a stack has all the frames of its language. The values are stored in files: add to the
// end.
enum language_end {
	LANGUAGE_NONE, // The process has no runtime that dwell knows.
	LANGUAGE_WHOLE,
	LANGUAGE_TOO_EARLY, // The runtime had not been found yet, or was still starting.
	LANGUAGE_UNKNOWN_VERSION,
	LANGUAGE_NO_BPF,
	LANGUAGE_TOO_DEEP,
	LANGUAGE_UNREADABLE, // The runtime's memory was changing, paged out, or damaged.
	LANGUAGE_GONE, // The process, or the function, was gone before its name could be read.
	LANGUAGE_NO_ACCESS, // The recorder may not read the process's memory.
	LANGUAGE_END_COUNT,
};

enum { LINE_BITS = 22, FUNCTION_BITS = 28, MAX_LINE = (1 << LINE_BITS) - 1 };

// A function as its runtime describes it.
struct language_function {
	const char *language; // "python"
	const char *name; // Qualified.
	const char *file; // "" if it is not known.
	uint32_t start_line; // 0 if it is not known.
	bool is_library; // It belongs to the language or to an installed package.
};

// A language's frame, and its place among the native frames of the user stack. Stored as one word.
struct language_frame {
	uint32_t native_index; // Of its nearest native caller, from 0 at the user stack's leaf.
	bool hides_native; // That frame is the interpreter, or generated code, which this stands
			   // for.
	uint32_t function; // Counts from 1 in its recording. With 0, the word only hides.
	uint32_t line;
};

static inline uint64_t language_frame_pack(struct language_frame frame)
{
	uint64_t place = (uint64_t)frame.native_index << 1 | frame.hides_native;
	return (place << FUNCTION_BITS | frame.function) << LINE_BITS | frame.line;
}

static inline struct language_frame language_frame_unpack(uint64_t word)
{
	uint64_t place = word >> (FUNCTION_BITS + LINE_BITS);
	return (struct language_frame){ .native_index = place >> 1,
					.hides_native = place & 1,
					.function = word >> LINE_BITS & ((1 << FUNCTION_BITS) - 1),
					.line = word & MAX_LINE };
}
