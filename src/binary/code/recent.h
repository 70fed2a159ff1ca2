// Instructions that are newer than capstone 4, and hot in the C library: AVX-512's masks and
// comparisons, and arm64's atomics and pointer authentication.
#pragma once

#include "binary/code/instruction.h"
#include "unwind/arch/x86_fields.h"

// Each sets the mnemonic and operands, or returns false.
bool recent_x86_decode(const struct x86_fields *fields, bool intel_syntax, struct instruction *out);
bool recent_arm64_decode(uint32_t word, struct instruction *out);
