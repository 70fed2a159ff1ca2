// One machine instruction, as text and as far as it steers control.
#pragma once

#include "base/memory.h"

enum flow { FLOW_ON, FLOW_JUMP, FLOW_CALL, FLOW_RETURN };

struct instruction {
	uint8_t size;
	enum flow flow;
	// Where a direct jump or call leads, else 0. The operands then lack that last one.
	uint64_t target;
	uint64_t data_address; // What an operand relative to the instruction refers to, else 0.
	char mnemonic[32]; // With its prefixes.
	char operands[160];
};
