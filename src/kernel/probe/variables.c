#include "kernel/probe/variables.h"

#include <inttypes.h>

#include "base/text.h"

enum { MAX_MEMBERS = 1 << 16 }; // With those of anonymous members.

// tracefs's name for a register by its DWARF number, or NULL.
static const char *register_name(enum arch arch, uint64_t number)
{
	static const char *const x86_64[] = { "%ax",  "%dx",  "%cx",  "%bx", "%si",  "%di",
					      "%bp",  "%sp",  "%r8",  "%r9", "%r10", "%r11",
					      "%r12", "%r13", "%r14", "%r15" };
	static const char *const arm64[] = {
		"%x0",	"%x1",	"%x2",	"%x3",	"%x4",	"%x5",	"%x6",	"%x7",
		"%x8",	"%x9",	"%x10", "%x11", "%x12", "%x13", "%x14", "%x15",
		"%x16", "%x17", "%x18", "%x19", "%x20", "%x21", "%x22", "%x23",
		"%x24", "%x25", "%x26", "%x27", "%x28", "%x29", "%lr",	"%sp",
	};
	if (arch == ARCH_X86_64 && number < ARRAY_SIZE(x86_64))
		return x86_64[number];
	return arch == ARCH_ARM64 && number < ARRAY_SIZE(arm64) ? arm64[number] : NULL;
}

struct fetch fetch_from_register(enum arch arch, enum fetch_kind kind, uint64_t number,
				 uint64_t offset)
{
	const char *name = register_name(arch, number);
	struct fetch fetch = { name ? kind : FETCH_NONE, .offset = (int64_t)offset };
	text_copy(fetch.base, sizeof fetch.base, name ? name : "");
	return fetch;
}

bool fetch_load(struct fetch *fetch)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	if (fetch->kind == FETCH_MEMORY)
		buffer_printf(&text, "%+" PRId64 "(%s)", fetch->offset, fetch->base);
	else if (fetch->kind == FETCH_GLOBAL && !*fetch->base)
		buffer_printf(&text, "@+%#" PRIx64, (uint64_t)fetch->offset);
	else if (fetch->kind == FETCH_GLOBAL)
		buffer_printf(&text, "@%s%+" PRId64, fetch->base, fetch->offset);
	else
		return fetch->kind == FETCH_VALUE;
	*fetch = (struct fetch){ text.size < MAX_FETCH ? FETCH_VALUE : FETCH_NONE };
	text_copy(fetch->base, sizeof fetch->base, buffer_text(&text));
	return fetch->kind == FETCH_VALUE;
}

// A value on the way from a variable to what an argument names.
struct operand {
	struct fetch fetch;
	struct type type;
	uint32_t bit_offset, bit_size; // In a bit field; from the lowest bit of its container.
};

static struct type_shape shape_of(const struct type *type)
{
	return type->reader ? type->reader->shape(type) : (struct type_shape){ 0 };
}

static struct error *follow_pointer(struct operand *operand)
{
	if (!fetch_load(&operand->fetch))
		return error_create(0, "it goes through too many pointers");
	operand->fetch.kind = FETCH_MEMORY;
	operand->type = shape_of(&operand->type).element;
	return NULL;
}

static struct error *move_to(struct operand *operand, struct type type, uint64_t offset)
{
	if (offset && operand->fetch.kind == FETCH_VALUE)
		return error_create(0, "it is a part of a register, which the kernel cannot fetch");
	operand->fetch.offset = (int64_t)((uint64_t)operand->fetch.offset + offset);
	operand->type = type;
	return NULL;
}

static struct error *take_index(struct operand *operand, int64_t index)
{
	struct type_shape shape = shape_of(&operand->type);
	if (shape.kind != TYPE_POINTER && shape.kind != TYPE_ARRAY)
		return error_create(0, "[%" PRId64 "] follows neither an array nor a pointer",
				    index);
	struct error *err = shape.kind == TYPE_POINTER ? follow_pointer(operand) : NULL;
	return err ? err :
		     move_to(operand, shape.element,
			     (uint64_t)index * shape_of(&shape.element).size);
}

static struct error *enter_member(struct operand *operand, const struct type_member *member)
{
	uint64_t container_bits = member->bit_size ? 8 * shape_of(&member->type).size : 8;
	if (!container_bits ||
	    member->bit_offset % container_bits + member->bit_size > container_bits)
		return error_create(0, "the bit field '%s' straddles a word", member->name);
	operand->bit_size = member->bit_size;
	operand->bit_offset = member->bit_offset % container_bits;
	return move_to(operand, member->type, (member->bit_offset - operand->bit_offset) / 8);
}

static struct error *take_member(struct operand *operand, const struct probe_step *step)
{
	if (step->through_pointer != (shape_of(&operand->type).kind == TYPE_POINTER))
		return error_hint(error_create(0, "what precedes '%s' is %s pointer", step->member,
					       step->through_pointer ? "not a" : "a"),
				  "write %s%s", step->through_pointer ? "." : "->", step->member);
	struct error *err = step->through_pointer ? follow_pointer(operand) : NULL;
	if (err)
		return err;
	SCOPED(vector_release) member_vector members = { 0 };
	if (shape_of(&operand->type).kind == TYPE_RECORD)
		operand->type.reader->members(&operand->type, &members);
	struct spelling spelling = { .word = step->member };
	for (size_t i = 0; i < MIN(members.count, MAX_MEMBERS); i++) {
		struct type_member member = members.items[i];
		if (member.name && text_equal(member.name, step->member))
			return enter_member(operand, &member);
		size_t first_inner = members.count;
		if (member.name)
			spelling_offer(&spelling, member.name);
		else if (shape_of(&member.type).kind == TYPE_RECORD && members.count < MAX_MEMBERS)
			member.type.reader->members(&member.type, &members);
		for (size_t inner = first_inner; inner < members.count; inner++)
			members.items[inner].bit_offset += member.bit_offset;
	}
	err = error_create(0, "there is no member '%s'", step->member);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) : err;
}

static bool is_scalar(struct type_shape shape)
{
	return shape.kind != TYPE_ARRAY && shape.size && shape.size <= sizeof(uint64_t) &&
	       __builtin_popcountll(shape.size) == 1;
}

bool variable_is_readable(const struct variable *variable)
{
	return variable->fetch.kind != FETCH_NONE && is_scalar(shape_of(&variable->type));
}

// For a string the kernel wants the place of its first character.
static struct error *point_at_string(struct operand *operand)
{
	struct type_shape shape = shape_of(&operand->type);
	if ((shape.kind != TYPE_POINTER && shape.kind != TYPE_ARRAY) ||
	    shape_of(&shape.element).size > 1)
		return error_create(
			0, "only an array of characters, or a pointer to one, is a string");
	return shape.kind == TYPE_POINTER ? follow_pointer(operand) : NULL;
}

static struct error *put_type(struct buffer *out, const struct operand *operand, const char *asked)
{
	struct type_shape shape = shape_of(&operand->type);
	bool lacks_size = !asked || (*asked && !asked[1] && strchr("sux", *asked));
	if (!lacks_size) {
		buffer_put_text(out, asked);
		return NULL;
	}
	if (!is_scalar(shape))
		return error_hint(error_create(0, "it is too large to be fetched whole"),
				  "name a member or an element, or add :string");
	if (operand->bit_size)
		buffer_printf(out, "b%u@%u/%" PRIu64, operand->bit_size, operand->bit_offset,
			      8 * shape.size);
	else
		buffer_printf(out, "%c%" PRIu64,
			      asked			 ? *asked :
			      shape.kind != TYPE_INTEGER ? 'x' :
			      shape.is_signed		 ? 's' :
							   'u',
			      8 * shape.size);
	return NULL;
}

struct error *variable_put_argument(struct buffer *out, const struct variable *variable,
				    const struct probe_argument *argument)
{
	struct operand operand = { variable->fetch, variable->type };
	const char *name = variable->name;
	vector_for_each(step, &argument->steps) {
		struct error *err = step->member ? take_member(&operand, step) :
						   take_index(&operand, step->index);
		if (err)
			return err;
		name = step->member ? step->member : name;
	}
	bool is_string = argument->type && (text_equal(argument->type, "string") ||
					    text_equal(argument->type, "ustring"));
	struct error *err = is_string ? point_at_string(&operand) : NULL;
	if (err)
		return err;
	if (!fetch_load(&operand.fetch))
		return error_create(0, "it goes through too many pointers");
	SCOPED(memory_release)
	char *label = probe_name_from(argument->name ? argument->name : name);
	buffer_printf(out, "%s=%s:", label, operand.fetch.base);
	return put_type(out, &operand, argument->type);
}
