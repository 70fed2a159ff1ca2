#include "unwind/expression.h"

#include <dwarf.h>

// Any fault of the expression itself fails its cursor.
struct evaluation {
	struct cursor whole, code;
	struct thread_state *state;
	uint64_t stack[EXPRESSION_MAX_DEPTH];
	size_t depth;
};

static void push(struct evaluation *e, uint64_t value)
{
	e->code.failed |= e->depth == EXPRESSION_MAX_DEPTH;
	if (!e->code.failed)
		e->stack[e->depth++] = value;
}

static uint64_t peek(struct evaluation *e, size_t below_top)
{
	e->code.failed |= below_top >= e->depth;
	return e->code.failed ? 0 : e->stack[e->depth - 1 - below_top];
}

static uint64_t pop(struct evaluation *e)
{
	uint64_t value = peek(e, 0);
	e->depth -= !e->code.failed;
	return value;
}

// Moves the top of the stack below the next `count` values.
static void sink(struct evaluation *e, size_t count)
{
	uint64_t top = peek(e, 0);
	peek(e, count);
	if (e->code.failed)
		return;
	uint64_t *lowest = &e->stack[e->depth - 1 - count];
	memmove(lowest + 1, lowest, count * sizeof *lowest);
	*lowest = top;
}

static void branch(struct evaluation *e, bool taken)
{
	int16_t distance = (int16_t)cursor_u16(&e->code);
	if (!taken || e->code.failed)
		return;
	uint64_t target = e->whole.left - e->code.left + distance;
	e->code = e->whole;
	cursor_take(&e->code, target, 1);
}

static bool take_constant(struct cursor *c, uint8_t op, uint64_t *value)
{
	switch (op) {
	case DW_OP_lit0 ... DW_OP_lit31:
		*value = op - DW_OP_lit0;
		return true;
	case DW_OP_const1u:
	case DW_OP_const1s:
		*value = op == DW_OP_const1u ? cursor_u8(c) : (int8_t)cursor_u8(c);
		return true;
	case DW_OP_const2u:
	case DW_OP_const2s:
		*value = op == DW_OP_const2u ? cursor_u16(c) : (int16_t)cursor_u16(c);
		return true;
	case DW_OP_const4u:
	case DW_OP_const4s:
		*value = op == DW_OP_const4u ? (int64_t)cursor_u32(c) : (int32_t)cursor_u32(c);
		return true;
	case DW_OP_const8u:
	case DW_OP_const8s:
		*value = cursor_u64(c);
		return true;
	case DW_OP_constu:
	case DW_OP_consts:
		*value = op == DW_OP_constu ? cursor_uleb(c) : (uint64_t)cursor_sleb(c);
		return true;
	default:
		return false;
	}
}

static uint64_t combine(struct evaluation *e, uint8_t op, uint64_t a, uint64_t b)
{
	int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;
	switch (op) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
	case DW_OP_mod:
		if (!b || (signed_a == INT64_MIN && signed_b == -1))
			break;
		return op == DW_OP_div ? (uint64_t)(signed_a / signed_b) : a % b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> MIN(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return signed_a < signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	default:
		break;
	}
	e->code.failed = true;
	return 0;
}

static void compute(struct evaluation *e, uint8_t op)
{
	uint64_t value;
	switch (op) {
	case DW_OP_nop:
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(e, peek(e, op == DW_OP_over));
		break;
	case DW_OP_pick:
		push(e, peek(e, cursor_u8(&e->code)));
		break;
	case DW_OP_drop:
		pop(e);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink(e, op == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		branch(e, op == DW_OP_skip || pop(e));
		break;
	case DW_OP_abs:
		value = pop(e);
		push(e, (int64_t)value < 0 ? -value : value);
		break;
	case DW_OP_neg:
		push(e, -pop(e));
		break;
	case DW_OP_not:
		push(e, ~pop(e));
		break;
	case DW_OP_plus_uconst:
		value = cursor_uleb(&e->code);
		push(e, pop(e) + value);
		break;
	default:
		if (!take_constant(&e->code, op, &value)) {
			uint64_t second = pop(e);
			value = combine(e, op, pop(e), second);
		}
		push(e, value);
	}
}

// False if the operation needs a register or a word that the state lacks.
static bool execute(struct evaluation *e, uint8_t op)
{
	uint64_t value;
	if ((op >= DW_OP_breg0 && op <= DW_OP_breg31) || op == DW_OP_bregx) {
		uint64_t number = op == DW_OP_bregx ? cursor_uleb(&e->code) : op - 0U - DW_OP_breg0;
		if (!state_register(e->state, number, &value))
			return false;
		push(e, value + cursor_sleb(&e->code));
	} else if (op == DW_OP_deref || op == DW_OP_deref_size) {
		size_t size = op == DW_OP_deref ? sizeof value : cursor_u8(&e->code);
		if (!state_read(e->state, pop(e), &value))
			return false;
		push(e, size < sizeof value ? value & ~(UINT64_MAX << 8 * size) : value);
	} else {
		compute(e, op);
	}
	return true;
}

bool expression_evaluate(struct cursor code, struct thread_state *state, const uint64_t *cfa,
			 uint64_t *result)
{
	struct evaluation e = { .whole = code, .code = code, .state = state };
	if (cfa)
		push(&e, *cfa);
	for (size_t steps = 0; e.code.left && !e.code.failed; steps++) {
		e.code.failed = steps == EXPRESSION_MAX_STEPS;
		if (!execute(&e, cursor_u8(&e.code)) && !e.code.failed)
			return false;
	}
	*result = pop(&e);
	return !e.code.failed || state_fail(state, STACK_CUT_BAD_RULE);
}
