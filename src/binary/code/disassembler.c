#include "binary/code/disassembler.h"

#include <capstone/capstone.h>

#include "base/cursor.h"
#include "base/library.h"
#include "base/text.h"
#include "binary/code/recent.h"

struct capstone {
	LIBRARY_FUNCTION(cs_open);
	LIBRARY_FUNCTION(cs_close);
	LIBRARY_FUNCTION(cs_option);
	LIBRARY_FUNCTION(cs_malloc);
	LIBRARY_FUNCTION(cs_free);
	LIBRARY_FUNCTION(cs_disasm_iter);
	LIBRARY_FUNCTION(cs_insn_name);
};

struct disassembler {
	struct capstone library;
	csh handle;
	cs_insn *decoded;
	enum arch arch;
	bool intel_syntax;
};

static struct error *load_capstone(struct capstone *library)
{
	static const struct library_symbol symbols[] = {
		LIBRARY_SYMBOL(struct capstone, cs_open),
		LIBRARY_SYMBOL(struct capstone, cs_close),
		LIBRARY_SYMBOL(struct capstone, cs_option),
		LIBRARY_SYMBOL(struct capstone, cs_malloc),
		LIBRARY_SYMBOL(struct capstone, cs_free),
		LIBRARY_SYMBOL(struct capstone, cs_disasm_iter),
		LIBRARY_SYMBOL(struct capstone, cs_insn_name),
		{ 0 },
	};
	// Its structures change with each major version, so only that of the headers will do.
	SCOPED(memory_release) char *soname = string_printf("libcapstone.so.%d", CS_API_MAJOR);
	SCOPED(memory_release) char *package = string_printf("libcapstone%d", CS_API_MAJOR);
	return library_load(soname, package, symbols, library);
}

struct error *disassembler_create(enum arch arch, bool intel_syntax, struct disassembler **out)
{
	if (arch != ARCH_X86_64 && arch != ARCH_X86 && arch != ARCH_ARM64)
		return error_create(0, "only x86 and arm64 code can be disassembled");
	SCOPED(disassembler_release) struct disassembler *self = NEW(struct disassembler);
	self->arch = arch;
	self->intel_syntax = intel_syntax;
	struct error *err = load_capstone(&self->library);
	if (err)
		return err;
	cs_mode mode = arch == ARCH_X86_64 ? CS_MODE_64 :
		       arch == ARCH_X86	   ? CS_MODE_32 :
					     CS_MODE_ARM;
	if (self->library.cs_open(arch == ARCH_ARM64 ? CS_ARCH_ARM64 : CS_ARCH_X86, mode,
				  &self->handle) != CS_ERR_OK)
		return error_create(0, "this build of capstone lacks the architecture");
	if (arch != ARCH_ARM64 && !intel_syntax)
		self->library.cs_option(self->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	self->decoded = self->library.cs_malloc(self->handle);
	*out = TAKE(self);
	return NULL;
}

void disassembler_destroy(struct disassembler *self)
{
	if (self && self->decoded)
		self->library.cs_free(self->decoded, 1);
	if (self && self->handle)
		self->library.cs_close(&self->handle);
	free(self);
}

static bool ask_capstone(struct disassembler *self, const uint8_t *bytes, size_t size,
			 uint64_t address, struct instruction *out)
{
	if (!self->library.cs_disasm_iter(self->handle, &bytes, &size, &address, self->decoded))
		return false;
	out->size = (uint8_t)self->decoded->size;
	text_copy(out->mnemonic, sizeof out->mnemonic, self->decoded->mnemonic);
	text_copy(out->operands, sizeof out->operands, self->decoded->op_str);
	return true;
}

static void show_as_bytes(const uint8_t *bytes, size_t size, struct instruction *out)
{
	*out = (struct instruction){ .size = (uint8_t)size, .mnemonic = ".byte" };
	for (size_t i = 0, used = 0; i < size; i++)
		used += (size_t)snprintf(out->operands + used, sizeof out->operands - used,
					 "%s0x%02x", i ? "," : "", bytes[i]);
}

static bool is_one_of(const char *word, const char *const *list)
{
	while (*list && !text_equal(word, *list))
		list++;
	return *list;
}

// Moves a number that ends the operands into `target`.
static void take_target(struct instruction *out, char *number)
{
	char *end;
	uint64_t target = strtoull(number + (*number == '#'), &end, 0);
	if (*end || !target)
		return;
	out->target = target;
	*number = '\0';
}

static char *after_last(char *text, char separator)
{
	char *found = strrchr(text, separator);
	return found ? found + 1 : text;
}

static void drop_blanks_between_operands(char *operands)
{
	char *kept = operands;
	for (const char *next = operands; *next; next++)
		if (*next != ' ' || next == operands || (kept[-1] != ',' && next[1] != '{'))
			*kept++ = *next;
	*kept = '\0';
}

// Whether an operand is a register, outside an address and not the count of a shift.
static bool has_sizing_register(const char *operands)
{
	const char *first = text_starts_with(operands, "%cl,") ? operands + 3 : operands;
	for (int depth = 0; *first; first++) {
		depth += (*first == '(') - (*first == ')');
		if (*first == '%' && depth == 0 && first[strcspn(first, ":,")] != ':')
			return true;
	}
	return false;
}

// capstone always spells out the operand size: "movl %eax, %edx" where objdump has "mov".
static void drop_needless_suffix(struct disassembler *self, struct instruction *out)
{
	static const char *const always_wide[] = { "call", "jmp", "ret", "push", "pop", NULL };
	const char *name = self->library.cs_insn_name(self->handle, self->decoded->id);
	char *spelt = after_last(out->mnemonic, ' ');
	if (!name || !text_starts_with(spelt, name) || strlen(spelt) != strlen(name) + 1)
		return;
	bool converts = strstr(name, "cvt") || text_equal(name, "crc32");
	if (strchr("bwlq", spelt[strlen(name)]) &&
	    (is_one_of(name, always_wide) || (has_sizing_register(out->operands) && !converts)))
		spelt[strlen(name)] = '\0';
}

static void finish_x86(struct disassembler *self, struct instruction *out)
{
	drop_blanks_between_operands(out->operands);
	if (!self->intel_syntax)
		drop_needless_suffix(self, out);
	const char *name = after_last(out->mnemonic, ' ');
	if (name[0] == 'j' || text_starts_with(name, "loop") || text_equal(name, "xbegin"))
		out->flow = FLOW_JUMP;
	else if (text_starts_with(name, "call"))
		out->flow = FLOW_CALL;
	else if (text_starts_with(name, "ret"))
		out->flow = FLOW_RETURN;
	if (out->flow == FLOW_JUMP || out->flow == FLOW_CALL)
		take_target(out, out->operands);
}

static void decode_x86_64(struct disassembler *self, const uint8_t *bytes, size_t size,
			  uint64_t address, struct instruction *out)
{
	struct x86_fields fields;
	if (!x86_fields_parse(bytes, size, &fields)) {
		show_as_bytes(bytes, 1, out);
		return;
	}
	if (recent_x86_decode(&fields, self->intel_syntax, out))
		out->size = fields.size;
	else if (ask_capstone(self, bytes, fields.size, address, out) && out->size == fields.size)
		finish_x86(self, out);
	else
		show_as_bytes(bytes, fields.size, out);
	if (fields.in_memory && fields.base == X86_RIP)
		out->data_address = address + fields.size + (uint64_t)(int64_t)fields.displacement;
}

static void decode_arm64(struct disassembler *self, const uint8_t *bytes, size_t size,
			 uint64_t address, struct instruction *out)
{
	static const char *const jumps[] = { "b", "br", "cbz", "cbnz", "tbz", "tbnz", NULL };
	struct cursor in = cursor_make(bytes, size, false);
	uint32_t word = cursor_u32(&in);
	if (in.failed) {
		show_as_bytes(bytes, size, out);
		return;
	}
	if (!recent_arm64_decode(word, out) && !ask_capstone(self, bytes, size, address, out)) {
		text_copy(out->mnemonic, sizeof out->mnemonic, ".inst");
		snprintf(out->operands, sizeof out->operands, "0x%08x", word);
	}
	out->size = sizeof word;
	if (is_one_of(out->mnemonic, jumps) || text_starts_with(out->mnemonic, "b."))
		out->flow = FLOW_JUMP;
	else if (text_equal(out->mnemonic, "bl") || text_equal(out->mnemonic, "blr"))
		out->flow = FLOW_CALL;
	else if (text_starts_with(out->mnemonic, "ret"))
		out->flow = FLOW_RETURN;
	if (out->flow == FLOW_JUMP || out->flow == FLOW_CALL)
		take_target(out, after_last(out->operands, ' '));
}

void disassembler_decode(struct disassembler *self, const uint8_t *bytes, size_t size,
			 uint64_t address, struct instruction *out)
{
	*out = (struct instruction){ 0 };
	if (self->arch == ARCH_ARM64)
		decode_arm64(self, bytes, size, address, out);
	else if (self->arch == ARCH_X86_64)
		decode_x86_64(self, bytes, size, address, out);
	else if (ask_capstone(self, bytes, size, address, out))
		finish_x86(self, out);
	else
		show_as_bytes(bytes, 1, out);
}
