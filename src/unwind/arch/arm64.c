#include "unwind/architecture.h"

enum { X16 = 16, X17, FP = 29, LR, SP, PC, WORD = 8, INSTRUCTION = 4 };

static uint32_t instruction_at(const struct unwind_bytes *code, uint64_t address)
{
	struct cursor c = code_cursor(code, address);
	return cursor_u32(&c);
}

static uint32_t bits(uint32_t word, unsigned lowest, unsigned count)
{
	return word >> lowest & ((UINT32_C(1) << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
	return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

// BL, or BLR with or without authentication.
static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static bool is_indirect_jump(uint32_t word)
{
	return (word & 0xfefff000) == 0xd61f0000;
}

static bool is_return(uint32_t word)
{
	return (word & 0xfffff000) == 0xd65f0000;
}

static bool follows_call(const struct unwind_bytes *code, uint64_t address)
{
	return address % INSTRUCTION == 0 && is_call(instruction_at(code, address - INSTRUCTION));
}

static bool follows_jump(const struct unwind_bytes *code, uint64_t address)
{
	uint32_t word = instruction_at(code, address - INSTRUCTION);
	return address % INSTRUCTION == 0 && (is_indirect_jump(word) || is_return(word));
}

static bool is_signal_return(const struct unwind_bytes *code, uint64_t address)
{
	// mov x8, #SYS_rt_sigreturn; svc #0
	return instruction_at(code, address) == 0xd2801168 &&
	       instruction_at(code, address + INSTRUCTION) == 0xd4000001;
}

static bool follows_clone(const struct unwind_bytes *code, uint64_t address)
{
	// mov x8, #SYS_clone (or #SYS_clone3); svc #0
	uint32_t number = instruction_at(code, address - 2 * INSTRUCTION);
	return (number == 0xd2801b88 || number == 0xd2803668) &&
	       instruction_at(code, address - INSTRUCTION) == 0xd4000001;
}

static struct term get(const struct path *path, uint32_t reg)
{
	if (reg == SP)
		return path->sp;
	if (reg == FP)
		return path->fp;
	return reg == LR ? path->link : (struct term){ TERM_UNKNOWN };
}

static void set(struct path *path, uint32_t reg, struct term value)
{
	if (reg == SP)
		path->sp = value;
	else if (reg == FP)
		path->fp = value;
	else if (reg == LR)
		path->link = value;
}

struct transfer {
	uint32_t base, registers[2];
	size_t count; // Zero for registers that do not matter here.
	int64_t offset;
	bool loads, writes_back, indexes_after;
};

static void apply_transfer(struct path *path, const struct transfer *transfer)
{
	struct term base = get(path, transfer->base), moved = term_add(base, transfer->offset);
	for (size_t i = 0; i < transfer->count; i++) {
		uint32_t reg = transfer->registers[i];
		struct term slot =
			term_add(transfer->indexes_after ? base : moved, (int64_t)i * WORD);
		if (reg != FP && reg != LR)
			continue;
		if (transfer->loads)
			set(path, reg, path_load(path, slot));
		else
			path_store(path, slot, get(path, reg));
	}
	if (transfer->writes_back)
		set(path, transfer->base, moved);
}

static void move_data(struct path *path, uint32_t word)
{
	uint32_t target = bits(word, 0, 5), source = bits(word, 5, 5);
	bool is_vector = bits(word, 26, 1);
	struct transfer transfer = { .base = source,
				     .registers = { target, bits(word, 10, 5) },
				     .loads = bits(word, 22, 1) };
	if ((word & 0xbf800000) == 0x91000000) { // ADD or SUB with an immediate.
		int64_t amount = (int64_t)bits(word, 10, 12) << 12 * bits(word, 22, 1);
		set(path, target,
		    term_add(get(path, source), bits(word, 30, 1) ? -amount : amount));
	} else if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000) {
		set(path, target, (struct term){ TERM_UNKNOWN }); // With a register, or AND.
	} else if ((word & 0x3a000000) == 0x28000000) { // LDP or STP.
		uint32_t size = is_vector ? 4 << bits(word, 30, 2) : 4 << bits(word, 31, 1);
		transfer.count = !is_vector && size == WORD ? 2 : 0;
		transfer.offset = signed_bits(word, 15, 7) * size;
		transfer.writes_back = bits(word, 23, 1);
		transfer.indexes_after = bits(word, 23, 2) == 1;
	} else if ((word & 0x3b200000) == 0x38000000) { // LDR or STR with a signed offset.
		transfer.count = !is_vector && bits(word, 30, 2) == 3;
		transfer.offset = signed_bits(word, 12, 9);
		transfer.writes_back = bits(word, 10, 1);
		transfer.indexes_after = bits(word, 10, 2) == 1;
	} else if ((word & 0xff800000) == 0xf9000000) { // With a scaled one.
		transfer.count = 1;
		transfer.offset = (int64_t)bits(word, 10, 12) * WORD;
	}
	apply_transfer(path, &transfer);
}

// Linkers keep x16 and x17 for PLT entries and veneers.
static enum flow execute_indirect_jump(const struct unwind_bytes *code, struct path *path,
				       uint32_t word)
{
	if (bits(word, 5, 5) != X16 && bits(word, 5, 5) != X17)
		return FLOW_LOST;
	// The first entry of a PLT starts with "stp x16, x30, [sp, #-16]!", for the resolver.
	if (instruction_at(code, path->address - 5 * (uint64_t)INSTRUCTION) == 0xa9bf7bf0)
		path->sp = term_add(path->sp, 2 * (int64_t)WORD);
	return FLOW_RETURN;
}

static enum flow execute(const struct unwind_bytes *code, struct path *path)
{
	uint64_t address = path->address;
	uint32_t word = instruction_at(code, address);
	path->address += INSTRUCTION;
	if (word >> 16 == 0 || (word & 0xffe00000) == 0xd4200000) // UDF or BRK.
		return FLOW_LOST;
	if (is_call(word))
		return FLOW_CALL;
	if (is_return(word))
		return FLOW_RETURN;
	if (is_indirect_jump(word))
		return execute_indirect_jump(code, path, word);
	if ((word & 0xfc000000) == 0x14000000) { // B
		path->target = address + signed_bits(word, 0, 26) * INSTRUCTION;
		return FLOW_JUMP;
	}
	bool tests_bit = (word & 0x7e000000) == 0x36000000;
	if (tests_bit || (word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) { // CBZ, B.cond
		path->target = address + signed_bits(word, 5, tests_bit ? 14 : 19) * INSTRUCTION;
		return FLOW_BRANCH;
	}
	move_data(path, word);
	return FLOW_NEXT;
}

// perf, DWARF and signal frames all count x0 to x30, sp, pc.
static const uint8_t in_order[] = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10,
				    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				    22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC };

const struct architecture arm64_architecture = {
	.arch = ARCH_ARM64,
	.sp = SP,
	.fp = FP,
	.pc = PC,
	.link = LR,
	.has_link_register = true,
	.address_mask = (UINT64_C(1) << 48) - 1,
	.perf_mask = (UINT64_C(1) << ARRAY_SIZE(in_order)) - 1,
	.perf_to_dwarf = in_order,
	.signal_registers = in_order,
	.signal_register_count = ARRAY_SIZE(in_order),
	.signal_offset = 312, // Past a siginfo, the start of a ucontext and the fault address.
	.follows_call = follows_call,
	.follows_jump = follows_jump,
	.is_signal_return = is_signal_return,
	.follows_clone = follows_clone,
	.execute = execute,
};
