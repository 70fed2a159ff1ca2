#include "binary/code/recent.h"

#include "base/text.h"

struct operation {
	enum x86_form form;
	enum x86_map map;
	enum x86_selector prefix;
	uint8_t opcode;
	const char *names[2]; // By the W bit. "%s" stands for the comparison in the immediate.
	// Destination first, two letters each.
	// The field: r reg, x extra, m rm or memory, i immediate.
	// What it holds: v vector, h xmm, k mask, g general register, b byte.
	const char *operands;
	size_t memory_bytes; // Of a memory operand that is no whole vector; twice that with W.
};

#define MASK(opcode, name, operands)                                                      \
	{ X86_VEX, X86_MAP_0F, X86_NO_PREFIX, opcode, { name "w", name "q" }, operands }, \
	{                                                                                 \
		X86_VEX, X86_MAP_0F, X86_66, opcode, { name "b", name "d" }, operands     \
	}

static const struct operation operations[] = {
	MASK(0x41, "kand", "rkxkmk"),
	MASK(0x42, "kandn", "rkxkmk"),
	MASK(0x44, "knot", "rkmk"),
	MASK(0x45, "kor", "rkxkmk"),
	MASK(0x46, "kxnor", "rkxkmk"),
	MASK(0x47, "kxor", "rkxkmk"),
	MASK(0x4a, "kadd", "rkxkmk"),
	MASK(0x90, "kmov", "rkmk"),
	MASK(0x91, "kmov", "mkrk"),
	MASK(0x92, "kmov", "rkmg"),
	MASK(0x93, "kmov", "rgmk"),
	MASK(0x98, "kortest", "rkmk"),
	MASK(0x99, "ktest", "rkmk"),
	{ X86_VEX, X86_MAP_0F, X86_F2, 0x92, { "kmovd", "kmovq" }, "rkmg" },
	{ X86_VEX, X86_MAP_0F, X86_F2, 0x93, { "kmovd", "kmovq" }, "rgmk" },
	{ X86_VEX, X86_MAP_0F, X86_NO_PREFIX, 0x4b, { "kunpckwd", "kunpckdq" }, "rkxkmk" },
	{ X86_VEX, X86_MAP_0F38, X86_66, 0x5a, { "vbroadcasti128" }, "rvmh", 16 },
	{ X86_EVEX, X86_MAP_0F, X86_66, 0x74, { "vpcmpeqb", "vpcmpeqb" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F, X86_66, 0x76, { "vpcmpeqd" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0x26, { "vptestmb", "vptestmw" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0x27, { "vptestmd", "vptestmq" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_F3, 0x26, { "vptestnmb", "vptestnmw" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_F3, 0x27, { "vptestnmd", "vptestnmq" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0x36, { "vpermd", "vpermq" }, "rvxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0x50, { "vpdpbusd" }, "rvxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0x78, { "vpbroadcastb" }, "rvmh", 1 },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0x8d, { "vpermb", "vpermw" }, "rvxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0xb4, { NULL, "vpmadd52luq" }, "rvxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0xb5, { NULL, "vpmadd52huq" }, "rvxvmv" },
	{ X86_EVEX, X86_MAP_0F38, X86_66, 0xdc, { "vaesenc", "vaesenc" }, "rvxvmv" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x03, { "valignd", "valignq" }, "rvxvmvib" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x1e, { "vpcmp%sud", "vpcmp%suq" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x1f, { "vpcmp%sd", "vpcmp%sq" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x25, { "vpternlogd", "vpternlogq" }, "rvxvmvib" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x3e, { "vpcmp%sub", "vpcmp%suw" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x3f, { "vpcmp%sb", "vpcmp%sw" }, "rkxvmv" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x43, { "vshufi32x4", "vshufi64x2" }, "rvxvmvib" },
	{ X86_EVEX, X86_MAP_0F3A, X86_66, 0x44, { "vpclmulqdq", "vpclmulqdq" }, "rvxvmvib" },
};

struct printer {
	const struct x86_fields *fields;
	const struct operation *operation;
	bool intel;
	const char *sigil; // Before a register.
	struct buffer text;
};

static void put_general(struct printer *out, unsigned number, bool wide)
{
	static const char *const names[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };
	if (number == X86_RIP)
		buffer_printf(&out->text, "%srip", out->sigil);
	else if (number < ARRAY_SIZE(names))
		buffer_printf(&out->text, "%s%c%s", out->sigil, wide ? 'r' : 'e', names[number]);
	else
		buffer_printf(&out->text, "%sr%u%s", out->sigil, number, wide ? "" : "d");
}

static void put_displacement(struct printer *out, const char *plus)
{
	const struct x86_fields *fields = out->fields;
	int64_t bytes = fields->displacement;
	if (fields->form == X86_EVEX && fields->short_displacement) {
		int element = fields->broadcast ? 4 : (int)out->operation->memory_bytes;
		bytes *= element ? element << fields->wide : fields->vector_bytes;
	}
	if (bytes)
		buffer_printf(&out->text, "%s%#llx", bytes < 0 ? "-" : plus,
			      (unsigned long long)llabs(bytes));
}

static void put_memory(struct printer *out)
{
	const struct x86_fields *fields = out->fields;
	if (!out->intel)
		put_displacement(out, "");
	buffer_put_u8(&out->text, out->intel ? '[' : '(');
	if (fields->base != X86_NO_REGISTER)
		put_general(out, fields->base, true);
	if (fields->index != X86_NO_REGISTER) {
		buffer_put_u8(&out->text, out->intel ? '+' : ',');
		put_general(out, fields->index, true);
		buffer_printf(&out->text, "%c%u", out->intel ? '*' : ',', fields->scale);
	}
	if (out->intel)
		put_displacement(out, "+");
	buffer_put_u8(&out->text, out->intel ? ']' : ')');
	if (fields->broadcast)
		buffer_printf(&out->text, "{1to%u}", fields->vector_bytes / (4U << fields->wide));
}

static void put_operand(struct printer *out, char field, char holds)
{
	const struct x86_fields *fields = out->fields;
	unsigned number = field == 'r' ? fields->reg : field == 'x' ? fields->extra : fields->rm;
	unsigned bytes = holds == 'h' ? 16 : fields->vector_bytes;
	if (field == 'i')
		buffer_printf(&out->text, "%s0x%x", out->intel ? "" : "$",
			      (uint8_t)fields->immediate);
	else if (field == 'm' && fields->in_memory)
		put_memory(out);
	else if (holds == 'g')
		put_general(out, number, fields->wide);
	else if (holds == 'k')
		buffer_printf(&out->text, "%sk%u", out->sigil, number & 7);
	else
		buffer_printf(&out->text, "%s%cmm%u", out->sigil, 'x' + (bytes > 16) + (bytes > 32),
			      number);
}

static void put_operands(struct printer *out)
{
	const char *operands = out->operation->operands;
	size_t count = strlen(operands) / 2;
	for (size_t i = 0; i < count; i++) {
		size_t which = out->intel ? i : count - 1 - i;
		if (i)
			buffer_put_u8(&out->text, ',');
		put_operand(out, operands[2 * which], operands[2 * which + 1]);
		if (which == 0 && out->fields->mask)
			buffer_printf(&out->text, "{%sk%u}%s", out->sigil, out->fields->mask,
				      out->fields->zeroing ? "{z}" : "");
	}
}

bool recent_x86_decode(const struct x86_fields *fields, bool intel_syntax, struct instruction *out)
{
	static const char *const comparisons[] = { "eq",  "lt",	 "le",	"false",
						   "neq", "nlt", "nle", "true" };
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		const struct operation *operation = &operations[i];
		const char *name = operation->names[fields->wide];
		if (operation->opcode != fields->opcode || operation->form != fields->form ||
		    operation->map != fields->map || operation->prefix != fields->prefix || !name)
			continue;
		struct printer printer = { fields, operation, .intel = intel_syntax,
					   .sigil = intel_syntax ? "" : "%" };
		put_operands(&printer);
		snprintf(out->mnemonic, sizeof out->mnemonic, name,
			 comparisons[fields->immediate & 7]);
		text_copy(out->operands, sizeof out->operands, buffer_text(&printer.text));
		buffer_deinit(&printer.text);
		return true;
	}
	return false;
}
