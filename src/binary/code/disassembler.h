// Turns x86 and arm64 machine code into text in objdump's style, with capstone.
#pragma once

#include "base/error.h"
#include "binary/code/instruction.h"
#include "format/recording.h"

struct disassembler;

// Loads capstone. `intel_syntax` matters on x86 only.
struct error *disassembler_create(enum arch arch, bool intel_syntax, struct disassembler **out);
void disassembler_destroy(struct disassembler *disassembler);
DEFINE_RELEASE(disassembler)

// Decodes the instruction that starts `bytes`, which lie at `address`. It always takes from 1 to
// `size` bytes: an unknown instruction is shown as its bytes, and the next is found all the same.
void disassembler_decode(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
			 uint64_t address, struct instruction *out);
