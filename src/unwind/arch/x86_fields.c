#include "unwind/arch/x86_fields.h"

#include "base/cursor.h"

// What follows each opcode, sixteen to a row:
//   .  nothing       m  ModRM             x  not an instruction in 64-bit mode
//   b  8 bits        B  ModRM, 8 bits     w  16 bits      e  24 bits      d  32 bits
//   z  16 or 32      Z  ModRM, 16 or 32   v  16, 32 or 64 bits            a  an address
//   t  ModRM, and in a TEST an immediate
static const char base_map[] = "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "mmmmbzxxmmmmbzxx"
			       "xxxxxxxxxxxxxxxx"
			       "................"
			       "xxxmxxxxzZbB...."
			       "bbbbbbbbbbbbbbbb"
			       "BZxBmmmmmmmmmmmm"
			       "..........x....."
			       "aaaa....bz......"
			       "bbbbbbbbvvvvvvvv"
			       "BBw.xxBZe.w..bx."
			       "mmmmxxx.mmmmmmmm"
			       "bbbbbbbbddxb...."
			       "x.xx..tt......mm";

static const char map_0f[] = "mmmmx.....x.xm.B"
			     "mmmmmmmmmmmmmmmm"
			     "mmmmxxxxmmmmmmmm"
			     "......x.xxxxxxxx"
			     "mmmmmmmmmmmmmmmm"
			     "mmmmmmmmmmmmmmmm"
			     "mmmmmmmmmmmmmmmm"
			     "BBBBmmm.mmmmmmmm"
			     "dddddddddddddddd"
			     "mmmmmmmmmmmmmmmm"
			     "...mBmmm...mBmmm"
			     "mmmmmmmmmmBmmmmm"
			     "mmBmBBBm........"
			     "mmmmmmmmmmmmmmmm"
			     "mmmmmmmmmmmmmmmm"
			     "mmmmmmmmmmmmmmmm";

// The bits that prefixes add to the fields that follow.
struct extensions {
	uint8_t reg, index, base;
	bool short_operand, short_address;
};

static void take_rxb(struct extensions *extend, unsigned rxb)
{
	extend->reg = rxb & 4 ? 8 : 0;
	extend->index = rxb & 2 ? 8 : 0;
	extend->base = rxb & 1 ? 8 : 0;
}

// Returns the first byte that is no prefix.
static uint8_t read_prefixes(struct cursor *in, struct extensions *extend, struct x86_fields *out)
{
	static const uint8_t others[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0xf0 };
	uint8_t rex = 0;
	for (;;) {
		uint8_t byte = cursor_u8(in);
		if (byte == 0x66) {
			extend->short_operand = true;
			out->prefix = out->prefix ? out->prefix : X86_66;
		} else if (byte == 0x67) {
			extend->short_address = true;
		} else if (byte == 0xf2 || byte == 0xf3) {
			out->prefix = byte == 0xf2 ? X86_F2 : X86_F3;
		} else if (byte >> 4 != 4 && !memchr(others, byte, sizeof others)) {
			out->wide = rex & 8;
			take_rxb(extend, rex);
			return byte;
		}
		rex = byte >> 4 == 4 ? byte : 0; // It counts only right before the opcode.
	}
}

// VEX and EVEX store register bits inverted.
static void read_vector_prefix(struct cursor *in, uint8_t escape, struct extensions *extend,
			       struct x86_fields *out)
{
	bool two_bytes = escape == 0xc5;
	uint8_t first = cursor_u8(in);
	uint8_t second = two_bytes ? first : cursor_u8(in);
	take_rxb(extend, (uint8_t)~first >> 5 & (two_bytes ? 4 : 7));
	out->form = X86_VEX;
	out->map = two_bytes ? X86_MAP_0F : first & 0x1f;
	out->wide = !two_bytes && second & 0x80;
	out->extra = (uint8_t)~second >> 3 & 15;
	out->vector_bytes = second & 4 ? 32 : 16;
	out->prefix = second & 3;
	if (escape != 0x62)
		return;
	uint8_t third = cursor_u8(in);
	extend->reg |= ~first & 0x10;
	out->form = X86_EVEX;
	out->map = first & 7;
	out->extra |= third & 8 ? 0 : 16;
	out->vector_bytes = 16 << (third >> 5 & 3);
	out->mask = third & 7;
	out->broadcast = third & 0x10;
	out->zeroing = third & 0x80;
}

static void read_opcode(struct cursor *in, struct extensions *extend, struct x86_fields *out)
{
	uint8_t byte = read_prefixes(in, extend, out);
	bool is_xop = byte == 0x8f && in->left && (*in->next & 0x1f) >= 8;
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62 || is_xop) {
		read_vector_prefix(in, byte, extend, out);
		byte = cursor_u8(in);
	} else if (byte == 0x0f) {
		byte = cursor_u8(in);
		out->map = byte == 0x38 ? X86_MAP_0F38 : byte == 0x3a ? X86_MAP_0F3A : X86_MAP_0F;
		if (out->map != X86_MAP_0F)
			byte = cursor_u8(in);
	}
	out->opcode = byte;
}

static char operand_shape(const struct x86_fields *fields)
{
	enum { XOP_WITH_BYTE = 8, XOP_WITH_WORD = 10 };
	switch (fields->map) {
	case X86_MAP_BASE:
		return (char)(fields->form == X86_LEGACY ? base_map[fields->opcode] : 'x');
	case X86_MAP_0F:
		return map_0f[fields->opcode];
	case X86_MAP_0F3A:
	case XOP_WITH_BYTE:
		return 'B';
	case XOP_WITH_WORD:
		return 'Z';
	default:
		return 'm';
	}
}

static int32_t read_signed(struct cursor *in, size_t size)
{
	switch (size) {
	case 1:
		return (cursor_u8(in) ^ 0x80) - 0x80;
	case 2:
		return (int16_t)cursor_u16(in);
	case 4:
		return (int32_t)cursor_u32(in);
	default:
		cursor_take(in, size, 1);
		return 0;
	}
}

static void read_modrm(struct cursor *in, const struct extensions *extend, struct x86_fields *out)
{
	uint8_t modrm = cursor_u8(in);
	unsigned mode = modrm >> 6, base = modrm & 7;
	out->reg = (modrm >> 3 & 7) | extend->reg;
	out->rm = base | extend->base | (out->form == X86_EVEX ? extend->index << 1 : 0);
	out->in_memory = mode != 3;
	if (!out->in_memory)
		return;
	bool has_sib = base == 4;
	out->index = X86_NO_REGISTER;
	if (has_sib) {
		uint8_t sib = cursor_u8(in);
		unsigned index = (sib >> 3 & 7) | extend->index;
		out->index = index == 4 ? X86_NO_REGISTER : index;
		out->scale = 1 << (sib >> 6);
		base = sib & 7;
	}
	bool no_base = mode == 0 && base == 5;
	out->base = !no_base ? base | extend->base : has_sib ? X86_NO_REGISTER : X86_RIP;
	out->short_displacement = mode == 1;
	out->displacement = read_signed(in, mode == 2 || no_base ? 4 : mode == 1);
}

static size_t immediate_size(char shape, const struct extensions *extend,
			     const struct x86_fields *fields)
{
	size_t operand_size = extend->short_operand && !fields->wide ? 2 : 4;
	switch (shape) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'd':
		return 4;
	case 'z':
	case 'Z':
		return operand_size;
	case 'v':
		return fields->wide ? 8 : operand_size;
	case 'a':
		return extend->short_address ? 4 : 8;
	case 't':
		return (fields->reg & 7) > 1 ? 0 : fields->opcode & 1 ? operand_size : 1;
	default:
		return 0;
	}
}

bool x86_fields_parse(const uint8_t *bytes, size_t size, struct x86_fields *out)
{
	struct cursor in = cursor_make(bytes, MIN(size, X86_MAX_SIZE), false);
	struct extensions extend = { 0 };
	*out = (struct x86_fields){ 0 };
	read_opcode(&in, &extend, out);
	char shape = operand_shape(out);
	if (strchr("mBZt", shape))
		read_modrm(&in, &extend, out);
	else
		out->reg = (out->opcode & 7) | extend.base;
	out->immediate = read_signed(&in, immediate_size(shape, &extend, out));
	out->size = (uint8_t)(in.next - bytes);
	return shape != 'x' && !in.failed;
}
