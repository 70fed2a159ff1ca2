// Splits an x86-64 instruction into its fields. The encoding tells an instruction's length without
// its meaning, so this keeps step through extensions that the disassembler has never heard of.
#pragma once

#include "base/memory.h"

enum { X86_MAX_SIZE = 15, X86_NO_REGISTER = 0xff, X86_RIP = 16 };

enum x86_form { X86_LEGACY, X86_VEX, X86_EVEX };
enum x86_map { X86_MAP_BASE, X86_MAP_0F, X86_MAP_0F38, X86_MAP_0F3A };
enum x86_selector { X86_NO_PREFIX, X86_66, X86_F3, X86_F2 }; // The one that selects the operation.

struct x86_fields {
	uint8_t size;
	enum x86_form form;
	enum x86_selector prefix;
	uint8_t map, opcode;
	bool wide; // The W bit.
	uint8_t vector_bytes;
	uint8_t reg, rm, extra; // Register numbers: ModRM's two, or the opcode's; and VEX's vvvv.
	bool in_memory; // In place of `rm`: base + index * scale + displacement.
	uint8_t base, index, scale;
	int32_t displacement;
	bool short_displacement; // EVEX counts such a one in operands, not bytes.
	uint8_t mask;
	bool zeroing, broadcast;
	int32_t immediate; // With its sign; 0 unless it has 8, 16 or 32 bits.
};

// False if the bytes cannot be an instruction, or end before it does.
bool x86_fields_parse(const uint8_t *bytes, size_t size, struct x86_fields *out);
