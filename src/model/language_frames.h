// Which frames a stack shows: a language's among the native ones, or only the program's own.
#pragma once

#include "binary/language.h"
#include "model/call_stack.h"

enum frame_choice {
	FRAMES_ALL,
	FRAMES_NATIVE, // As perf shows them.
	FRAMES_OWN, // Libraries, runtimes and the kernel count for the function that called them.
};

// A zeroed one is empty.
struct frame_chooser {
	enum frame_choice choice;
	const struct function_table *functions;
	struct id_map own_symbols; // Whether each is the program's own, by binary and start.
};

void frame_chooser_deinit(struct frame_chooser *chooser);
// Takes a stack of native frames, and its words of language_frame_pack. The result lies in `room`,
// or is the stack itself.
struct stack frames_choose(struct frame_chooser *chooser, struct stack native,
			   const struct word_array *language_frames, frame_vector *room);
