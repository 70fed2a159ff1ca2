// A function's instructions, with their targets named and their places in the source.
#pragma once

#include "base/buffer.h"
#include "base/containers/arena.h"
#include "base/error.h"
#include "binary/binary.h"
#include "binary/code/instruction.h"

enum { LISTING_MAX_BYTES = 16 << 20 };
#define NO_INSTRUCTION UINT32_MAX

struct listed_instruction {
	uint64_t offset, address; // The latter as objdump shows it.
	const uint8_t *bytes;
	uint8_t size;
	enum flow flow;
	const char *mnemonic, *operands;
	uint64_t target; // The address of a direct jump or call, which `operands` leave out; or 0.
	const struct symbol *target_symbol; // Or NULL.
	const char *target_name; // "main+0x18", or NULL.
	uint32_t target_index; // Within this listing, or NO_INSTRUCTION.
	uint32_t jumps_here;
	uint64_t data_address; // Or 0.
	const char *data_name; // Or NULL.
	const struct source_place *places; // Innermost first.
	uint32_t place_count;
};

// It does not change once it is made. Its binary must outlive it.
struct listing {
	struct binary *binary;
	const struct symbol *symbol;
	const char *name;
	bool is_source_only; // A language's function, in which an "instruction" is a sampled line.
	VECTOR(struct listed_instruction) instructions; // By offset; never empty.
	struct buffer code;
	struct arena arena;
};

// `starts` are sorted offsets at which an instruction is known to begin, as those that were
// sampled. They bring the decoding back in step after data in the midst of code.
struct error *listing_create(struct binary *binary, const struct symbol *symbol,
			     const u64_vector *starts, bool intel_syntax, struct listing **out);
void listing_destroy(struct listing *listing);
DEFINE_RELEASE(listing)

// The index of the instruction that covers an offset, or NO_INSTRUCTION.
uint32_t listing_find(const struct listing *listing, uint64_t offset);
