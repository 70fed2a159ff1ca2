// What a language's runtime implements, and what it can use. A runtime is a folder beside this file
// and a row in table.c.
//
// Its functions are called only while recording, on the pipeline's thread and in time order, so
// they need no lock. They run some milliseconds after the sample was taken.
#pragma once

#include "binary/language.h"
#include "runtime/target_memory.h"
#include "runtime/walker_abi.h"

// A runtime in one process. A forked child gets one of its own, and exec ends it.
struct runtime_process {
	const struct runtime *runtime;
	int32_t pid;
	enum arch arch;
	struct binary *binary; // The file that the runtime recognized.
	uint64_t bias; // From that file's ELF addresses to the process's.
	struct target_memory memory;
	struct function_table *functions;
	struct id_map *symbols; // A cache for runtime_symbol.

	// For `attach` to fill.
	void *state;
	char version[32]; // Such as "3.15", for the note on a version that is not known.
	struct walker_config walker_config;
};

enum stack_owner { OWNER_RUNS, OWNER_WAITS, OWNER_WAKES };

// One thread's user stack in one sample.
struct runtime_stack {
	uint64_t time_ns;
	int32_t tid;
	enum stack_owner owner;
	const struct raw_stack *raw; // Registers, and the copy of the stack.
	struct native_frames native; // With stack pointers. In `step`, only those so far.
	enum stack_end native_end; // Not known yet in `step`.
	const struct walker_report *report; // Never NULL in a runtime that needs its walker.
	const struct raw_frame *raw_frames;

	// Results.
	u64_vector *frames; // Use runtime_stack_add.
	enum language_end end; // Use runtime_stack_fail.
	// Renames the thread, from this sample on: the kernel keeps only 15 bytes of a name. Set it
	// where `wants_name` is, which holds until it is set, and again if the thread renames
	// itself.
	bool wants_name;
	char thread_name[COMM_SIZE];
	bool waits_for_gil, holds_gil; // Or any other lock that lets one thread run at a time.
};

enum attach_result {
	ATTACH_DONE,
	ATTACH_LATER, // The runtime is still starting: ask again.
	ATTACH_UNKNOWN_VERSION,
	ATTACH_NOT_MINE, // The file only has a name like the runtime's.
};

struct runtime {
	const char *language; // "python". Its frames belong to the binary "[python]".
	const char *title; // "CPython"
	const char *own_switch; // Completes "to name its functions, ...".
	const char *walker; // The folder with its BPF walker, or NULL. Without BPF it is not used.
	bool sends_names; // The walker's snapshots have all that is read, so there is no hurry.
	bool walker_is_optional; // Then it is used all the same, and `report` may be NULL.

	// By the base name of a file that is mapped as code, or of the command. It has to be quick.
	bool (*recognizes)(const char *file_name);
	// Called as soon as the file is mapped, so the process may not have run yet, or be gone.
	// It is called anew in a forked child.
	enum attach_result (*attach)(struct runtime_process *process);
	void (*detach)(struct runtime_process *process); // If `state` is set, whatever the result.

	// Called by the unwinder for each frame in code that has no unwind rules, before it
	// guesses. It may add frames at step->index. May be NULL.
	enum step_result (*step)(struct runtime_process *process, struct runtime_stack *stack,
				 struct frame_step *step);
	// Called once the native stack is unwound. May be NULL.
	void (*add_frames)(struct runtime_process *process, struct runtime_stack *stack);
};

extern const struct runtime *const runtime_table[]; // Ends in NULL.

// Where a symbol of the recognized file lies in the process; 0 if it has none. Only in `attach`.
uint64_t runtime_symbol(struct runtime_process *process, const char *name);
// Reads the file's own bytes for an address in the process, which need not be alive. Likewise.
bool runtime_read_file(struct runtime_process *process, uint64_t address, void *out, size_t size);

enum { UNKNOWN_FUNCTION = 0 };

// The recording's number for a function, whose `language` may be left out. It copies the strings.
uint32_t runtime_function(struct runtime_process *process, struct language_function function);

// Adds a frame that the native frame at `native_index` called, or ran; with `native.count`, one
// beyond the last. Those at one index go innermost first. UNKNOWN_FUNCTION shows as "[unknown]",
// and counts as a failure, with the reason of the last failed read.
void runtime_stack_add(struct runtime_process *process, struct runtime_stack *stack,
		       size_t native_index, uint32_t function, uint32_t line);
// Leaves out a native frame wherever the language's frames are shown: the interpreter's loop,
// generated code, a trampoline.
void runtime_stack_hide(struct runtime_stack *stack, size_t native_index);
// Counts the stack as lacking frames. The first reason holds.
void runtime_stack_fail(struct runtime_stack *stack, enum language_end why);
// The index of the native frame whose locals include the address, looking from `first` on;
// `native.count` if it lies in none that was unwound.
size_t runtime_stack_find(const struct runtime_stack *stack, size_t first, uint64_t stack_address);
