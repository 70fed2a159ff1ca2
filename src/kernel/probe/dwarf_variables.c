#include "kernel/probe/dwarf_variables.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/text.h"

enum { MAX_NESTING = 64 };

static const struct type_reader dwarf_reader;

// Without a reader if the DIE has no type: void.
static struct type type_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct type type = { 0 };
	if (dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type.die))
		type.reader = &dwarf_reader;
	return type;
}

// One DIE describes all dimensions of an array, so only those with one can be indexed.
static bool has_one_dimension(Dwarf_Die *array)
{
	Dwarf_Die dimension;
	return dwarf_child(array, &dimension) != 0 || dwarf_siblingof(&dimension, &dimension) != 0;
}

static struct type_shape dwarf_shape(const struct type *type)
{
	Dwarf_Die die = type->die;
	struct type_shape shape = { 0 };
	Dwarf_Word size = 0;
	if (dwarf_peel_type(&die, &die) != 0)
		return shape;
	shape.size = dwarf_aggregate_size(&die, &size) == 0 ? size : 0;
	shape.element = type_of(&die);
	uint64_t encoding = die_number(&die, DW_AT_encoding);
	switch (dwarf_tag(&die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		shape.kind = encoding == DW_ATE_float ? TYPE_OTHER : TYPE_INTEGER;
		shape.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		shape.kind = TYPE_POINTER;
		break;
	case DW_TAG_array_type:
		shape.kind = has_one_dimension(&die) ? TYPE_ARRAY : TYPE_OTHER;
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		shape.kind = TYPE_RECORD;
		break;
	default:
		break;
	}
	return shape;
}

static uint64_t member_bit_offset(Dwarf_Die *member, uint64_t bit_size)
{
	uint64_t offset = 8 * die_number(member, DW_AT_data_member_location) +
			  die_number(member, DW_AT_data_bit_offset);
	// Before DWARF 5, bits were counted from the top of the container.
	if (dwarf_hasattr(member, DW_AT_bit_offset))
		offset += 8 * die_number(member, DW_AT_byte_size) -
			  die_number(member, DW_AT_bit_offset) - bit_size;
	return offset;
}

static void dwarf_members(const struct type *type, member_vector *out)
{
	Dwarf_Die record = type->die, die;
	if (dwarf_peel_type(&record, &record) != 0 || dwarf_child(&record, &die) != 0)
		return;
	do {
		uint64_t bit_size = die_number(&die, DW_AT_bit_size);
		if ((dwarf_tag(&die) == DW_TAG_member || dwarf_tag(&die) == DW_TAG_inheritance) &&
		    !dwarf_hasattr(&die, DW_AT_declaration))
			vector_push(out, (struct type_member){
						 .name = dwarf_diename(&die),
						 .type = type_of(&die),
						 .bit_offset = member_bit_offset(&die, bit_size),
						 .bit_size = bit_size,
					 });
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void dwarf_put_name(const struct type *named, struct buffer *out)
{
	SCOPED(buffer_deinit) struct buffer suffix = { 0 };
	struct type type = *named;
	for (int depth = 0; type.reader && !dwarf_diename(&type.die) && depth < MAX_NESTING;
	     depth++) {
		int tag = dwarf_tag(&type.die);
		if (tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
		    tag == DW_TAG_subroutine_type)
			break;
		buffer_put_text(&suffix, tag == DW_TAG_pointer_type   ? "*" :
					 tag == DW_TAG_reference_type ? "&" :
					 tag == DW_TAG_array_type     ? "[]" :
									"");
		type = type_of(&type.die);
	}
	int tag = type.reader ? dwarf_tag(&type.die) : 0;
	const char *name = type.reader ? dwarf_diename(&type.die) : "void";
	buffer_printf(out, "%s%s%s",
		      tag == DW_TAG_structure_type   ? "struct " :
		      tag == DW_TAG_union_type	     ? "union " :
		      tag == DW_TAG_enumeration_type ? "enum " :
						       "",
		      name			    ? name :
		      tag == DW_TAG_subroutine_type ? "(function)" :
						      "{...}",
		      buffer_text(&suffix));
}

static const struct type_reader dwarf_reader = { dwarf_shape, dwarf_members, dwarf_put_name };

struct scope {
	const struct image *image;
	uint64_t vaddr;
	bool is_return;
	struct fetch frame_base; // The memory at it.
	variable_vector *out;
};

static struct fetch from_constant(uint64_t value)
{
	struct fetch fetch = { FETCH_VALUE };
	snprintf(fetch.base, sizeof fetch.base, "\\%#" PRIx64, value);
	return fetch;
}

static struct fetch from_address(const struct scope *scope, uint64_t vaddr)
{
	const struct image *image = scope->image;
	struct fetch fetch = { FETCH_GLOBAL };
	uint64_t site_offset = 0;
	if (!image->path) {
		text_copy(fetch.base, sizeof fetch.base, "_stext");
		fetch.offset = (int64_t)(vaddr - image->text_start);
	} else if (!scope->is_return) {
		// Kernels before 2026 add a file offset twice, so the program counter serves.
		fetch = (struct fetch){ FETCH_MEMORY, .offset = (int64_t)(vaddr - scope->vaddr) };
		text_copy(fetch.base, sizeof fetch.base, image->arch == ARCH_ARM64 ? "%pc" : "%ip");
	} else if (image_file_offset(image, scope->vaddr, &site_offset)) {
		// The kernel takes the whole file to be mapped as the probed instruction is.
		fetch.offset = (int64_t)(vaddr - scope->vaddr + site_offset);
	}
	return fetch;
}

// What the first operation of an expression yields, taken as a location.
static struct fetch from_operation(const struct scope *scope, Dwarf_Attribute *attribute,
				   Dwarf_Op *op)
{
	enum arch arch = scope->image->arch;
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return fetch_from_register(arch, FETCH_VALUE, op->atom - DW_OP_reg0, 0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return fetch_from_register(arch, FETCH_MEMORY, op->atom - DW_OP_breg0, op->number);
	struct fetch fetch = scope->frame_base;
	Dwarf_Attribute entry;
	Dwarf_Addr vaddr;
	switch (op->atom) {
	case DW_OP_regx:
		return fetch_from_register(arch, FETCH_VALUE, op->number, 0);
	case DW_OP_bregx:
		return fetch_from_register(arch, FETCH_MEMORY, op->number, op->number2);
	case DW_OP_fbreg:
		fetch.offset = (int64_t)((uint64_t)fetch.offset + op->number);
		return fetch;
	case DW_OP_addr:
		return from_address(scope, op->number);
	case DW_OP_addrx:
		if (dwarf_getlocation_attr(attribute, op, &entry) == 0 &&
		    dwarf_formaddr(&entry, &vaddr) == 0)
			return from_address(scope, vaddr);
		break;
	default:
		break;
	}
	return (struct fetch){ FETCH_NONE };
}

// The kernel can follow pointers and add offsets on the way, and do no other arithmetic.
static struct fetch evaluate(const struct scope *scope, Dwarf_Attribute *attribute, Dwarf_Op *ops,
			     size_t count)
{
	if (count == 2 && ops[1].atom == DW_OP_stack_value) {
		if (ops->atom >= DW_OP_lit0 && ops->atom <= DW_OP_lit31)
			return from_constant(ops->atom - DW_OP_lit0);
		if (ops->atom >= DW_OP_const1u && ops->atom <= DW_OP_consts)
			return from_constant(ops->number);
	}
	struct fetch fetch =
		count ? from_operation(scope, attribute, ops) : (struct fetch){ FETCH_NONE };
	for (size_t i = 1; i < count && fetch.kind != FETCH_NONE; i++) {
		bool is_address = fetch.kind != FETCH_VALUE;
		if (is_address && ops[i].atom == DW_OP_plus_uconst)
			fetch.offset = (int64_t)((uint64_t)fetch.offset + ops[i].number);
		else if (is_address && ops[i].atom == DW_OP_deref)
			fetch.kind = fetch_load(&fetch) ? FETCH_MEMORY : FETCH_NONE;
		else if (fetch.kind == FETCH_MEMORY && !fetch.offset &&
			 ops[i].atom == DW_OP_stack_value)
			fetch.kind = FETCH_VALUE;
		else
			fetch.kind = FETCH_NONE;
	}
	return fetch;
}

static struct fetch from_call_frame(const struct scope *scope, Dwarf_CFI *rules)
{
	SCOPED(memory_release) Dwarf_Frame *frame = NULL;
	Dwarf_Op *ops;
	size_t count = 0;
	if (!rules || dwarf_cfi_addrframe(rules, scope->vaddr, &frame) != 0 ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0)
		return (struct fetch){ FETCH_NONE };
	return evaluate(scope, NULL, ops, count);
}

static struct fetch find_frame_base(const struct scope *scope, Dwarf_Die function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count = 0;
	if (dwarf_getlocation_addr(dwarf_attr(&function, DW_AT_frame_base, &attribute),
				   scope->vaddr, &ops, &count, 1) <= 0 ||
	    !count)
		return (struct fetch){ FETCH_NONE };
	if (ops->atom != DW_OP_call_frame_cfa) {
		struct fetch base = evaluate(scope, &attribute, ops, count);
		base.kind = base.kind == FETCH_VALUE ? FETCH_MEMORY : base.kind;
		return base;
	}
	Dwarf_CFI *rules = dwarf_getcfi_elf(scope->image->file->elf);
	struct fetch base = from_call_frame(scope, rules);
	dwarf_cfi_end(rules);
	return base.kind != FETCH_NONE ? base :
					 from_call_frame(scope, dwarf_getcfi(scope->image->dwarf));
}

static struct fetch locate(const struct scope *scope, Dwarf_Die *die, const char *name)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Sword constant;
	if (dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &attribute), scope->vaddr, &ops,
				   &count, 1) > 0)
		return evaluate(scope, &attribute, ops, count);
	if (dwarf_formsdata(dwarf_attr_integrate(die, DW_AT_const_value, &attribute), &constant) ==
	    0) {
		// The fixed-size forms have no sign; compilers use them only for what is not
		// negative.
		Dwarf_Word positive;
		bool has_sign =
			attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const;
		return from_constant(has_sign || dwarf_formudata(&attribute, &positive) != 0 ?
					     (uint64_t)constant :
					     positive);
	}
	const struct image_symbol *symbol = dwarf_hasattr(die, DW_AT_declaration) ?
						    image_find_symbol(scope->image, name) :
						    NULL;
	return symbol ? from_address(scope, symbol->vaddr) : (struct fetch){ FETCH_NONE };
}

// NOLINTNEXTLINE(misc-no-recursion): it is bounded by MAX_NESTING.
static void add_children(const struct scope *scope, Dwarf_Die parent, enum variable_scope kind,
			 int depth, uintptr_t *furthest)
{
	Dwarf_Die die;
	if (depth > MAX_NESTING || dwarf_child(&parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		const char *name = dwarf_diename(&die);
		if (name && (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable))
			vector_push(
				scope->out,
				(struct variable){
					.name = name,
					.scope = tag == DW_TAG_variable ? kind : SCOPE_PARAMETER,
					.type = type_of(&die),
					.fetch = locate(scope, &die, name),
				});
		else if (tag == DW_TAG_lexical_block && dwarf_haspc(&die, scope->vaddr) > 0)
			add_children(scope, die, kind, depth + 1, furthest);
	} while (die_next_sibling(&die, furthest));
}

static void add_variables(const struct scope *scope, Dwarf_Die parent, enum variable_scope kind)
{
	uintptr_t furthest = 0;
	add_children(scope, parent, kind, 0, &furthest);
}

void dwarf_variables_find(const struct image *image, const struct probe_site *site,
			  variable_vector *out)
{
	struct scope scope = { image, site->vaddr, site->is_return, .out = out };
	scope.frame_base = find_frame_base(&scope, site->instance.frame);
	Dwarf_Die function = site->instance.die, unit;
	if (dwarf_diecu(&function, &unit, NULL, NULL))
		add_variables(&scope, unit, SCOPE_GLOBAL);
	// A copy may not mention the variables that it has optimized away.
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	if (dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute), &origin))
		add_variables(&scope, origin, SCOPE_LOCAL);
	add_variables(&scope, function, SCOPE_LOCAL);
}
