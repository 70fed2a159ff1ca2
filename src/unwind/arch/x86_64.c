#include "unwind/arch/x86_decode.h"
#include "unwind/architecture.h"

enum { WORD = 8, LONGEST_BRANCH = 7 }; // Prefixes aside.

enum opcode {
	ADD_TO_RM = 0x01,
	ADD_TO_REG = 0x03,
	AND_TO_RM = 0x21,
	AND_TO_REG = 0x23,
	SUB_TO_RM = 0x29,
	SUB_TO_REG = 0x2b,
	PUSH_REG = 0x50,
	POP_REG = 0x58,
	PUSH_IMM32 = 0x68,
	PUSH_IMM8 = 0x6a,
	JCC_SHORT = 0x70,
	ARITHMETIC_IMM32 = 0x81,
	ARITHMETIC_IMM8 = 0x83,
	XCHG = 0x87,
	MOV_TO_RM = 0x89,
	MOV_TO_REG = 0x8b,
	LEA = 0x8d,
	POP_RM = 0x8f,
	PUSHF = 0x9c,
	POPF = 0x9d,
	RET_IMM = 0xc2,
	RET = 0xc3,
	ENTER = 0xc8,
	LEAVE = 0xc9,
	INT3 = 0xcc,
	LOOPNE = 0xe0,
	JRCXZ = 0xe3,
	CALL = 0xe8,
	JMP = 0xe9,
	JMP_SHORT = 0xeb,
	HLT = 0xf4,
	INDIRECT = 0xff,
	UD2 = X86_AFTER_0F + 0x0b,
	JCC = X86_AFTER_0F + 0x80,
};

enum { ARITHMETIC_ADD = 0, ARITHMETIC_SUB = 5, ARITHMETIC_CMP = 7 };
enum { INDIRECT_CALL = 2, INDIRECT_JMP = 4, INDIRECT_PUSH = 6 };

// Whether the `size` bytes before an address are one instruction.
static bool decode_before(const struct unwind_bytes *code, uint64_t address, size_t size,
			  struct x86_instruction *out)
{
	struct cursor from = code_cursor(code, address - size), c = cursor_split(&from, size);
	return x86_decode(&c, out) && !c.left;
}

static bool follows_indirect(const struct unwind_bytes *code, uint64_t address, uint8_t operation)
{
	struct x86_instruction in;
	for (size_t size = 2; size <= LONGEST_BRANCH; size++)
		if (decode_before(code, address, size, &in) && in.opcode == INDIRECT &&
		    in.operation == operation)
			return true;
	return false;
}

static bool follows_call(const struct unwind_bytes *code, uint64_t address)
{
	struct x86_instruction in;
	return (decode_before(code, address, 5, &in) && in.opcode == CALL) ||
	       follows_indirect(code, address, INDIRECT_CALL);
}

static bool follows_jump(const struct unwind_bytes *code, uint64_t address)
{
	return follows_indirect(code, address, INDIRECT_JMP);
}

static bool starts_with(const struct unwind_bytes *code, uint64_t address, const char *bytes,
			size_t size)
{
	struct cursor c = code_cursor(code, address);
	const void *found = cursor_take(&c, size, 1);
	return found && memcmp(found, bytes, size) == 0;
}

static bool is_signal_return(const struct unwind_bytes *code, uint64_t address)
{
	// mov $SYS_rt_sigreturn, %rax (or %eax); syscall
	return starts_with(code, address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9) ||
	       starts_with(code, address, "\xb8\x0f\0\0\0\x0f\x05", 7);
}

static bool follows_clone(const struct unwind_bytes *code, uint64_t address)
{
	// mov $SYS_clone (or $SYS_clone3), %eax; syscall
	return starts_with(code, address - 7, "\xb8\x38\0\0\0\x0f\x05", 7) ||
	       starts_with(code, address - 7, "\xb8\xb3\x01\0\0\x0f\x05", 7);
}

static struct term get(const struct path *path, uint8_t reg)
{
	if (reg == X86_RSP)
		return path->sp;
	return reg == X86_RBP ? path->fp : (struct term){ TERM_UNKNOWN };
}

static void set(struct path *path, uint8_t reg, struct term value)
{
	if (reg == X86_RSP)
		path->sp = value;
	else if (reg == X86_RBP)
		path->fp = value;
}

static void push(struct path *path, struct term value)
{
	path->sp = term_add(path->sp, -WORD);
	path_store(path, path->sp, value);
}

static struct term pop(struct path *path)
{
	struct term value = path_load(path, path->sp);
	path->sp = term_add(path->sp, WORD);
	return value;
}

static void add_immediate(struct path *path, const struct x86_instruction *in)
{
	if (in->in_memory || in->operation == ARITHMETIC_CMP)
		return;
	struct term result = { TERM_UNKNOWN };
	if (in->wide && in->operation == ARITHMETIC_ADD)
		result = term_add(get(path, in->base), in->immediate);
	else if (in->wide && in->operation == ARITHMETIC_SUB)
		result = term_add(get(path, in->base), -in->immediate);
	set(path, in->base, result);
}

// Other instructions can write rbp too, but code that does so restores it with one of these.
static void move_data(struct path *path, const struct x86_instruction *in)
{
	const struct term unknown = { TERM_UNKNOWN };
	struct term reg = in->wide ? get(path, in->reg) : unknown;
	struct term base = in->wide ? get(path, in->base) : unknown;
	struct term slot = term_add(base, in->displacement);
	switch (in->opcode) {
	case PUSH_REG ... PUSH_REG + 7:
		push(path, get(path, in->reg));
		break;
	case PUSH_IMM8:
	case PUSH_IMM32:
	case PUSHF:
		push(path, unknown);
		break;
	case POP_REG ... POP_REG + 7:
		set(path, in->reg, pop(path));
		break;
	case POP_RM:
	case POPF:
		pop(path);
		break;
	case LEAVE:
		path->sp = path->fp;
		path->fp = pop(path);
		break;
	case ARITHMETIC_IMM8:
	case ARITHMETIC_IMM32:
		add_immediate(path, in);
		break;
	case LEA:
		set(path, in->reg, slot);
		break;
	case MOV_TO_REG:
		set(path, in->reg, in->in_memory ? path_load(path, slot) : base);
		break;
	case MOV_TO_RM:
		if (in->in_memory)
			path_store(path, slot, reg);
		else
			set(path, in->base, reg);
		break;
	case ADD_TO_REG:
	case AND_TO_REG:
	case SUB_TO_REG:
	case XCHG:
		set(path, in->reg, unknown);
		break;
	case ADD_TO_RM:
	case AND_TO_RM:
	case SUB_TO_RM:
		if (!in->in_memory)
			set(path, in->base, unknown);
		break;
	default:
		break;
	}
}

static enum flow execute_indirect(const struct unwind_bytes *code, struct path *path,
				  const struct x86_instruction *in, uint64_t address)
{
	if (in->operation == INDIRECT_CALL)
		return FLOW_CALL;
	if (in->operation == INDIRECT_PUSH)
		push(path, (struct term){ TERM_UNKNOWN });
	if (in->operation != INDIRECT_JMP)
		return FLOW_NEXT;
	if (in->base != X86_RIP)
		return FLOW_LOST;
	// The first entry of a PLT hands the resolver two words on top of the return address.
	if (starts_with(code, address - 6, "\xff\x35", 2))
		path->sp = term_add(path->sp, 2 * (int64_t)WORD);
	path->link = pop(path);
	return FLOW_RETURN;
}

// A PLT's retpoline jumps by replacing the return address of a call: mov %r11, (%rsp); ret
static bool is_retpoline(const struct unwind_bytes *code, uint64_t address)
{
	return starts_with(code, address, "\x4c\x89\x1c\x24\xc3", 5);
}

static enum flow execute(const struct unwind_bytes *code, struct path *path)
{
	uint64_t address = path->address;
	struct cursor c = code_cursor(code, address);
	struct x86_instruction in;
	if (!x86_decode(&c, &in))
		return FLOW_LOST;
	path->address = code->elf_vaddr + (code->size - c.left);
	path->target = path->address + in.immediate;
	bool in_retpoline = is_retpoline(code, in.opcode == RET ? address - 4 : address);
	if (in_retpoline || (in.opcode == CALL && is_retpoline(code, path->target))) {
		path->sp = term_add(path->sp, in_retpoline ? WORD : 0);
		path->link = pop(path);
		return FLOW_RETURN;
	}
	switch (in.opcode) {
	case RET:
	case RET_IMM:
		path->link = pop(path);
		path->sp = term_add(path->sp, in.immediate);
		return FLOW_RETURN;
	case CALL:
		return FLOW_CALL;
	case JMP:
	case JMP_SHORT:
		return FLOW_JUMP;
	case JCC ... JCC + 15:
	case JCC_SHORT ... JCC_SHORT + 15:
	case LOOPNE ... JRCXZ:
		return FLOW_BRANCH;
	case INDIRECT:
		return execute_indirect(code, path, &in, address);
	case ENTER:
	case HLT:
	case INT3:
	case UD2:
		return FLOW_LOST;
	default:
		move_data(path, &in);
		return FLOW_NEXT;
	}
}

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

static const uint8_t perf_to_dwarf[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, [16] = R8, R9, R10, R11, R12, R13, R14, R15,
};

static const uint8_t signal_registers[] = {
	R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP,
};

const struct architecture x86_64_architecture = {
	.arch = ARCH_X86_64,
	.sp = RSP,
	.fp = RBP,
	.pc = RIP,
	.link = RIP,
	.frame_record_is_on_top = true,
	.address_mask = UINT64_MAX,
	.perf_mask = 0xff01ff, // All but the flags and the segment registers.
	.perf_to_dwarf = perf_to_dwarf,
	.signal_registers = signal_registers,
	.signal_register_count = ARRAY_SIZE(signal_registers),
	.signal_offset = 40, // Of uc_mcontext in struct ucontext.
	.follows_call = follows_call,
	.follows_jump = follows_jump,
	.is_signal_return = is_signal_return,
	.follows_clone = follows_clone,
	.execute = execute,
};
