#include "unwind/x86_decode.h"

enum { MAX_PREFIXES = 14, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };

// What follows each opcode:
//   .  nothing       m  ModRM            p  it is a prefix     x  it is invalid
//   b  a byte        B  ModRM, a byte    w  two bytes          e  three bytes
//   z  2 or 4 bytes  Z  ModRM, 2 or 4    d  four bytes         q  eight bytes
//   v  2, 4 or 8     t  ModRM, and for TEST an immediate
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
				     "mmmmbzxxmmmmbzxx"
				     "mmmmbzpxmmmmbzpx"
				     "mmmmbzpxmmmmbzpx"
				     "pppppppppppppppp"
				     "................"
				     "xxxmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZxBmmmmmmmmmmmm"
				     "..........x....."
				     "qqqq....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.xxBZe.w..bx."
				     "mmmmxxx.mmmmmmmm"
				     "bbbbbbbbddxb...."
				     "p.pp..tt......mm";

static const char two_byte_forms[] = "mmmmx.....x.xm.B"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmxxxxmmmmmmmm"
				     "......x.xxxxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmmmmmmm"
				     "dddddddddddddddd"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx...mBmmm"
				     "mmmmmmmmmmBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm";

static int64_t take_signed(struct cursor *c, size_t size)
{
	switch (size) {
	case 1:
		return (int8_t)cursor_u8(c);
	case 2:
		return (int16_t)cursor_u16(c);
	case 4:
		return (int32_t)cursor_u32(c);
	default: // No such value is ever added to the stack pointer.
		cursor_take(c, size, 1);
		return 0;
	}
}

static void take_modrm(struct cursor *c, uint8_t rex, struct x86_instruction *out)
{
	uint8_t modrm = cursor_u8(c), mode = modrm >> 6, base = modrm & 7;
	out->operation = modrm >> 3 & 7;
	out->reg = out->operation | (rex & REX_R ? 8 : 0);
	out->in_memory = mode != 3;
	bool has_sib = out->in_memory && base == X86_RSP, has_index = false;
	if (has_sib) {
		uint8_t sib = cursor_u8(c);
		has_index = (sib >> 3 & 7) != X86_RSP || rex & REX_X;
		base = sib & 7;
	}
	out->base = has_index ? X86_NO_BASE : base | (rex & REX_B ? 8 : 0);
	bool baseless = mode == 0 && base == X86_RBP;
	if (baseless)
		out->base = has_sib ? X86_NO_BASE : X86_RIP;
	out->displacement = take_signed(c, mode == 2 || baseless ? 4 : mode == 1);
}

// Reads the rest of an opcode that starts with `first`, and returns its form.
static char take_opcode(struct cursor *c, uint8_t first, struct x86_instruction *out)
{
	unsigned map = 1; // As VEX numbers them: 0F, 0F 38, 0F 3A.
	uint8_t last;
	switch (first) {
	case 0x0f:
		last = cursor_u8(c);
		if (last != 0x38 && last != 0x3a) {
			out->opcode = X86_MAP_0F + last;
			return two_byte_forms[last];
		}
		map = last == 0x38 ? 2 : 3;
		break;
	case 0xc5: // VEX, in two bytes.
		cursor_u8(c);
		break;
	case 0xc4: // VEX, in three.
	case 0x62: // EVEX, in four.
		map = cursor_u8(c) & 7;
		cursor_take(c, first == 0xc4 ? 1 : 2, 1);
		break;
	default:
		out->opcode = first;
		return one_byte_forms[first];
	}
	last = cursor_u8(c);
	out->opcode = X86_MAP_OTHER + last;
	if (map == 1)
		return two_byte_forms[last];
	return map == 3 ? 'B' : 'm';
}

static size_t immediate_size(char form, const struct x86_instruction *in, bool short_operand)
{
	size_t operand_size = short_operand && !in->wide ? 2 : 4;
	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'q':
		return 8;
	case 'z':
	case 'Z':
		return operand_size;
	case 'v':
		return in->wide ? 8 : operand_size;
	case 't':
		if (in->operation >= 2)
			return 0;
		return in->opcode & 1 ? operand_size : 1;
	default:
		return 0;
	}
}

bool x86_decode(struct cursor *c, struct x86_instruction *out)
{
	uint8_t byte = cursor_u8(c), rex = 0;
	bool short_operand = false;
	for (size_t i = 0; i < MAX_PREFIXES && one_byte_forms[byte] == 'p'; i++) {
		short_operand |= byte == 0x66;
		rex = byte >> 4 == 4 ? byte : 0;
		byte = cursor_u8(c);
	}
	*out = (struct x86_instruction){ .wide = rex & REX_W,
					 .reg = (byte & 7) | (rex & REX_B ? 8 : 0) };
	char form = take_opcode(c, byte, out);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		take_modrm(c, rex, out);
	out->immediate = take_signed(c, immediate_size(form, out, short_operand));
	return !c->failed && form != 'x' && form != 'p';
}
