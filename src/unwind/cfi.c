#include "unwind/cfi.h"

#include <dwarf.h>

static struct cursor cursor_at(const struct unwind_bytes *data, uint64_t offset)
{
	struct cursor c = cursor_make(data->bytes, data->size, TARGET_SWAP);
	cursor_take(&c, offset, 1);
	return c;
}

static uint64_t read_number(struct cursor *c, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(c);
	case DW_EH_PE_uleb128:
		return cursor_uleb(c);
	case DW_EH_PE_sleb128:
		return cursor_sleb(c);
	case DW_EH_PE_udata2:
		return cursor_u16(c);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(c);
	case DW_EH_PE_udata4:
		return cursor_u32(c);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(c);
	default:
		c->failed = true;
		return 0;
	}
}

uint64_t cfi_read_address(struct cursor *c, uint8_t encoding, const struct unwind_bytes *data)
{
	uint64_t here = data->elf_vaddr + (uint64_t)(c->next - data->bytes);
	uint64_t number = read_number(c, encoding);
	switch (encoding & 0xf0) {
	case DW_EH_PE_absptr:
		return number;
	case DW_EH_PE_pcrel:
		return here + number;
	case DW_EH_PE_datarel:
		return data->elf_vaddr + number;
	default:
		c->failed = true;
		return 0;
	}
}

struct entry {
	struct cursor body; // What follows the CIE pointer.
	bool is_common;
	uint64_t common_offset;
};

static struct entry read_entry(const struct cfi_section *section, uint64_t offset)
{
	struct cursor c = cursor_at(&section->data, offset);
	uint64_t size = cursor_u32(&c);
	bool wide = size == UINT32_MAX;
	if (wide)
		size = cursor_u64(&c);
	uint64_t pointer_offset = section->data.size - c.left;
	struct entry entry = { .body = cursor_split(&c, size) };
	if (section->is_debug_frame) {
		entry.common_offset = wide ? cursor_u64(&entry.body) : cursor_u32(&entry.body);
		entry.is_common = entry.common_offset == (wide ? UINT64_MAX : UINT32_MAX);
	} else {
		uint32_t distance = cursor_u32(&entry.body);
		entry.common_offset = pointer_offset - distance;
		entry.is_common = distance == 0;
	}
	return entry;
}

size_t cfi_next_entry(const struct cfi_section *section, size_t offset)
{
	struct cursor c = cursor_at(&section->data, offset);
	uint64_t size = cursor_u32(&c);
	cursor_take(&c, size == UINT32_MAX ? cursor_u64(&c) : size, 1);
	return c.failed || !c.left ? 0 : section->data.size - c.left;
}

static void read_augmentation(const char *letters, struct cursor data, struct cfi_function *out)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			out->address_encoding = cursor_u8(&data);
		else if (*letters == 'P')
			read_number(&data, cursor_u8(&data));
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'S')
			out->is_signal_frame = true;
	}
}

bool cfi_read_function(const struct cfi_section *section, size_t offset, struct cfi_function *out)
{
	struct entry own = read_entry(section, offset);
	if (own.body.failed || own.is_common)
		return false;
	struct entry common = read_entry(section, own.common_offset);
	struct cursor *c = &common.body;
	if (!common.is_common || c->left > CFI_MAX_COMMON_SIZE)
		return false;

	*out = (struct cfi_function){ .section = section };
	uint8_t version = cursor_u8(c);
	const char *augmentation = cursor_string(c);
	bool has_data = *augmentation == 'z';
	if (version >= 4) // The sizes of an address and of a segment selector.
		c->failed |= cursor_u16(c) != sizeof(uint64_t);
	out->code_unit = cursor_uleb(c);
	out->data_unit = cursor_sleb(c);
	out->return_column = version == 1 ? cursor_u8(c) : cursor_uleb(c);
	read_augmentation(augmentation, cursor_split(c, has_data ? cursor_uleb(c) : 0), out);
	out->common_program = *c;

	out->start = cfi_read_address(&own.body, out->address_encoding, &section->data);
	out->size = read_number(&own.body, out->address_encoding);
	if (has_data)
		cursor_take(&own.body, cursor_uleb(&own.body), 1);
	out->program = own.body;
	return !c->failed && !own.body.failed && out->return_column < CFI_REGISTERS;
}

struct interpreter {
	const struct cfi_function *function;
	struct cursor code;
	uint64_t address;
	struct cfi_row *row;
	struct cfi_row initial, saved[CFI_MAX_SAVED_STATES];
	size_t saved_count;
};

static int32_t narrow(struct interpreter *in, uint64_t value)
{
	in->code.failed |= (int64_t)value != (int32_t)value;
	return (int32_t)value;
}

static int32_t scaled(struct interpreter *in, uint64_t units)
{
	return narrow(in, units * (uint64_t)in->function->data_unit);
}

// Steps over an expression, and returns its offset in the section.
static int32_t take_expression(struct interpreter *in)
{
	int32_t offset = narrow(in, in->code.next - in->function->section->data.bytes);
	cursor_take(&in->code, cursor_uleb(&in->code), 1);
	return offset;
}

static uint8_t take_base(struct interpreter *in)
{
	uint64_t number = cursor_uleb(&in->code);
	return MIN(number, CFI_REGISTERS);
}

// The operations whose first operand is the register that they describe.
static struct cfi_location take_location(struct interpreter *in, uint8_t op, uint64_t column)
{
	struct cursor *c = &in->code;
	switch (op) {
	case DW_CFA_offset_extended:
		return (struct cfi_location){ CFI_AT_OFFSET, 0, scaled(in, cursor_uleb(c)) };
	case DW_CFA_offset_extended_sf:
		return (struct cfi_location){ CFI_AT_OFFSET, 0, scaled(in, cursor_sleb(c)) };
	case DW_CFA_GNU_negative_offset_extended:
		return (struct cfi_location){ CFI_AT_OFFSET, 0, scaled(in, -cursor_uleb(c)) };
	case DW_CFA_val_offset:
		return (struct cfi_location){ CFI_IS_OFFSET, 0, scaled(in, cursor_uleb(c)) };
	case DW_CFA_val_offset_sf:
		return (struct cfi_location){ CFI_IS_OFFSET, 0, scaled(in, cursor_sleb(c)) };
	case DW_CFA_register:
		return (struct cfi_location){ CFI_REGISTER, take_base(in), 0 };
	case DW_CFA_expression:
		return (struct cfi_location){ CFI_AT_EXPRESSION, 0, take_expression(in) };
	case DW_CFA_val_expression:
		return (struct cfi_location){ CFI_IS_EXPRESSION, 0, take_expression(in) };
	case DW_CFA_undefined:
		return (struct cfi_location){ CFI_UNDEFINED };
	case DW_CFA_same_value:
		return (struct cfi_location){ CFI_SAME };
	case DW_CFA_restore_extended:
		return in->initial.registers[column < CFI_REGISTERS ? column : 0];
	default:
		c->failed = true;
		return (struct cfi_location){ CFI_UNDEFINED };
	}
}

static void describe_register(struct interpreter *in, uint8_t op, uint64_t column)
{
	struct cfi_location location = take_location(in, op, column);
	if (column < CFI_REGISTERS)
		in->row->registers[column] = location;
}

static void execute_extended(struct interpreter *in, uint8_t op)
{
	const struct cfi_function *function = in->function;
	struct cursor *c = &in->code;
	struct cfi_location *cfa = &in->row->cfa;
	switch (op) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: // Return addresses are stripped, signed or not.
	case DW_CFA_AARCH64_negate_ra_state - 1: // The same, where the signature covers the pc.
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(c);
		break;
	case DW_CFA_set_loc:
		in->address =
			cfi_read_address(c, function->address_encoding, &function->section->data);
		break;
	case DW_CFA_advance_loc1:
		in->address += cursor_u8(c) * function->code_unit;
		break;
	case DW_CFA_advance_loc2:
		in->address += cursor_u16(c) * function->code_unit;
		break;
	case DW_CFA_advance_loc4:
		in->address += cursor_u32(c) * function->code_unit;
		break;
	case DW_CFA_remember_state:
		c->failed |= in->saved_count == CFI_MAX_SAVED_STATES;
		if (!c->failed)
			in->saved[in->saved_count++] = *in->row;
		break;
	case DW_CFA_restore_state:
		c->failed |= !in->saved_count;
		if (!c->failed)
			*in->row = in->saved[--in->saved_count];
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		cfa->kind = CFI_REGISTER;
		cfa->base = take_base(in);
		if (op == DW_CFA_def_cfa)
			cfa->value = narrow(in, cursor_uleb(c));
		else if (op == DW_CFA_def_cfa_sf)
			cfa->value = scaled(in, cursor_sleb(c));
		break;
	case DW_CFA_def_cfa_offset:
		cfa->value = narrow(in, cursor_uleb(c));
		break;
	case DW_CFA_def_cfa_offset_sf:
		cfa->value = scaled(in, cursor_sleb(c));
		break;
	case DW_CFA_def_cfa_expression:
		*cfa = (struct cfi_location){ CFI_IS_EXPRESSION, 0, take_expression(in) };
		break;
	default:
		describe_register(in, op, cursor_uleb(c));
	}
}

static bool execute(struct interpreter *in, struct cursor program, uint64_t elf_vaddr)
{
	in->code = program;
	while (in->code.left && !in->code.failed && in->address <= elf_vaddr) {
		uint8_t op = cursor_u8(&in->code), operand = op & 0x3f;
		switch (op & 0xc0) {
		case DW_CFA_advance_loc:
			in->address += operand * in->function->code_unit;
			break;
		case DW_CFA_offset:
			describe_register(in, DW_CFA_offset_extended, operand);
			break;
		case DW_CFA_restore:
			describe_register(in, DW_CFA_restore_extended, operand);
			break;
		default:
			execute_extended(in, op);
		}
	}
	return !in->code.failed;
}

bool cfi_find_row(const struct cfi_function *function, uint64_t elf_vaddr, struct cfi_row *out)
{
	*out = (struct cfi_row){
		.section = function->section,
		.cfa.kind = CFI_UNDEFINED,
		.return_column = function->return_column,
		.is_signal_frame = function->is_signal_frame,
	};
	struct interpreter in; // Mostly room for saved states, which need no clearing.
	in.function = function;
	in.address = function->start;
	in.row = out;
	in.initial = *out;
	in.saved_count = 0;
	if (!execute(&in, function->common_program, elf_vaddr))
		return false;
	in.initial = *out;
	return execute(&in, function->program, elf_vaddr);
}

struct cursor cfi_expression(const struct cfi_row *row, const struct cfi_location *location)
{
	struct cursor c = cursor_at(&row->section->data, (uint32_t)location->value);
	return cursor_split(&c, cursor_uleb(&c));
}
