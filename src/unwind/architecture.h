// All that unwinding knows about one instruction set.
#pragma once

#include "format/recording.h"
#include "unwind/arch/path.h"
#include "unwind/cfi.h"

struct architecture {
	enum arch arch;
	// DWARF's numbers. `link` is the column of the return address.
	uint8_t sp, fp, pc, link;
	bool has_link_register;
	// After a frame-pointer step, the caller's stack pointer is just above the frame record.
	bool frame_record_is_on_top;
	uint64_t address_mask; // Takes the signature off a return address.

	uint64_t perf_mask; // The registers that rules may need, by perf's numbers.
	const uint8_t *perf_to_dwarf;

	// The registers in a signal frame: DWARF's numbers in the order of their words, which start
	// this far above the stack pointer when the handler has returned.
	const uint8_t *signal_registers;
	size_t signal_register_count, signal_offset;

	bool (*follows_call)(const struct unwind_bytes *code, uint64_t address);
	// Whether an indirect jump precedes it, so that it is only reached as a label.
	bool (*follows_jump)(const struct unwind_bytes *code, uint64_t address);
	bool (*is_signal_return)(const struct unwind_bytes *code, uint64_t address);
	// Whether the system call that makes a thread precedes it.
	bool (*follows_clone)(const struct unwind_bytes *code, uint64_t address);
	// Applies the path's next instruction to it.
	enum flow (*execute)(const struct unwind_bytes *code, struct path *path);
};

extern const struct architecture x86_64_architecture, arm64_architecture;

// The code from an address on. It has failed if the address lies outside.
static inline struct cursor code_cursor(const struct unwind_bytes *code, uint64_t address)
{
	struct cursor c = cursor_make(code->bytes, code->size, TARGET_SWAP);
	cursor_take(&c, address - code->elf_vaddr, 1);
	return c;
}
