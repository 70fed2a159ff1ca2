// The blobs of the code cache: the interpreter, compiled methods ("nmethods") and stubs.
#pragma once

#include "runtime/hotspot/vm.h"

enum blob_kind {
	BLOB_INTERPRETER,
	BLOB_NMETHOD,
	BLOB_TRAMPOLINE, // Adapters and dispatch stubs, which jump on and never have a frame.
	BLOB_STUB,
};

struct blob {
	enum blob_kind kind;
	bool has_return_barrier; // It is the stubs for virtual threads.
	uint64_t start, end, code; // Its header, its end, and its first instruction.
	uint64_t frame_complete; // The first instruction past the prologue.
	int32_t frame_size; // In bytes, with the return address; 0 if the blob does not say.
	uint32_t function; // Its own name, or an nmethod's outermost method.

	// Of an nmethod.
	uint32_t start_line;
	uint64_t stubs; // From here on lie trampolines and handlers.
	uint64_t deopt_handlers[2]; // Take the place of a deoptimized frame's return address.
	int32_t original_pc_offset; // Where such a frame keeps the true one.
	uint64_t pc_descs, pc_desc_count, scopes, metadata;

	uint64_t identity, epoch;
	bool is_freed;
};

bool code_cache_holds(const struct vm *vm, uint64_t address);
// NULL if the address lies in no blob, or that can no longer be read.
struct blob *blob_at(struct vm *vm, uint64_t address);
// Code is freed and its address used again, so a cached blob is checked once in each epoch.
bool blob_is_current(struct vm *vm, struct blob *blob);
