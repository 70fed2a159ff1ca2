// DWARF call frame information: the entries of .eh_frame and .debug_frame, and their programs.
#pragma once

#include "base/cursor.h"

// Both architectures are little-endian, whatever this machine is.
#define TARGET_SWAP (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum {
	CFI_REGISTERS = 33, // The general ones, by DWARF's numbers. Rules for others are dropped.
	CFI_MAX_SAVED_STATES = 16,
	CFI_MAX_COMMON_SIZE = 4096, // Of a CIE. Each of its functions reads it again.
};

// Bytes of an ELF file, and where they are loaded.
struct unwind_bytes {
	const uint8_t *bytes;
	size_t size;
	uint64_t elf_vaddr;
};

struct cfi_section {
	struct unwind_bytes data;
	bool is_debug_frame;
};

// An FDE, with what it needs from its CIE.
struct cfi_function {
	const struct cfi_section *section;
	uint64_t start, size; // ELF addresses.
	struct cursor common_program, program;
	uint64_t code_unit;
	int64_t data_unit;
	uint64_t return_column;
	uint8_t address_encoding;
	bool is_signal_frame;
};

enum cfi_kind {
	CFI_SAME,
	CFI_UNDEFINED,
	CFI_AT_OFFSET, // Saved at the CFA plus `value`.
	CFI_IS_OFFSET,
	CFI_REGISTER, // Register `base`, plus `value`.
	CFI_AT_EXPRESSION, // `value` is the expression's offset in the section.
	CFI_IS_EXPRESSION,
};

struct cfi_location {
	uint8_t kind, base;
	int32_t value;
};

// How to find the caller's registers at one address. The CFA is the caller's stack pointer.
struct cfi_row {
	const struct cfi_section *section;
	struct cfi_location cfa, registers[CFI_REGISTERS];
	uint8_t return_column;
	bool is_signal_frame;
};

// An address in one of the DW_EH_PE encodings, from a cursor that lies within `data`.
uint64_t cfi_read_address(struct cursor *c, uint8_t encoding, const struct unwind_bytes *data);

// Where the entry after the one at `offset` starts; 0 at the end of the section.
size_t cfi_next_entry(const struct cfi_section *section, size_t offset);
// False if the entry at `offset` is damaged, or is a CIE.
bool cfi_read_function(const struct cfi_section *section, size_t offset, struct cfi_function *out);
// Runs the function's program up to an address in it. False if the program is damaged.
bool cfi_find_row(const struct cfi_function *function, uint64_t elf_vaddr, struct cfi_row *out);
// The code of a location that is an expression.
struct cursor cfi_expression(const struct cfi_row *row, const struct cfi_location *location);
