// An x86-64 instruction, as much of it as following the stack pointer needs.
#pragma once

#include "base/cursor.h"
#include "unwind/arch/x86_fields.h"

enum { X86_RSP = 4, X86_RBP = 5, X86_NO_BASE = X86_RIP + 1 }; // As instructions number them.

// Added to an opcode's last byte.
enum { X86_AFTER_0F = 0x100, X86_OTHER_MAP = 0x200 };

struct x86_instruction {
	uint16_t opcode;
	bool wide; // It works on 64 bits.
	uint8_t reg; // ModRM's register, or the one in the opcode's low bits.
	uint8_t operation; // ModRM's middle bits, where they extend the opcode.
	bool in_memory; // ModRM's other operand is at base + displacement, not the register `base`.
	uint8_t base; // X86_NO_BASE for an address with an index, too.
	int64_t displacement, immediate;
};

// False if the bytes are not an instruction, or end too early.
bool x86_decode(struct cursor *c, struct x86_instruction *out);
