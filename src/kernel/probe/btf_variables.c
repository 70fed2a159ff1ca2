#include "kernel/probe/btf_variables.h"

#include <bpf/btf.h>

#include "kernel/system/system.h"

static const struct type_reader btf_reader;

static struct type type_by_id(const struct btf *btf, uint32_t id)
{
	return (struct type){ .reader = id ? &btf_reader : NULL, .btf = btf, .btf_id = id };
}

static const struct btf_type *peel(const struct type *type)
{
	int id = btf__resolve_type(type->btf, type->btf_id);
	return btf__type_by_id(type->btf, MAX(id, 0));
}

static struct type_shape btf_shape(const struct type *type)
{
	const struct btf_type *plain = peel(type);
	int64_t size = btf__resolve_size(type->btf, type->btf_id);
	struct type_shape shape = { .size = MAX(size, 0) };
	if (btf_is_int(plain) || btf_is_any_enum(plain)) {
		shape.kind = TYPE_INTEGER;
		shape.is_signed = btf_is_int(plain) ? btf_int_encoding(plain) & BTF_INT_SIGNED :
						      btf_kflag(plain);
	} else if (btf_is_ptr(plain)) {
		shape.kind = TYPE_POINTER;
		shape.element = type_by_id(type->btf, plain->type);
	} else if (btf_is_array(plain)) {
		shape.kind = TYPE_ARRAY;
		shape.element = type_by_id(type->btf, btf_array(plain)->type);
	} else if (btf_is_composite(plain)) {
		shape.kind = TYPE_RECORD;
	}
	return shape;
}

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	const char *name = btf__name_by_offset(btf, offset);
	return name && *name ? name : NULL;
}

static void btf_list_members(const struct type *type, member_vector *out)
{
	const struct btf_type *record = peel(type);
	for (uint32_t i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *member = &btf_members(record)[i];
		vector_push(out, (struct type_member){
					 .name = name_at(type->btf, member->name_off),
					 .type = type_by_id(type->btf, member->type),
					 .bit_offset = btf_member_bit_offset(record, i),
					 .bit_size = btf_member_bitfield_size(record, i),
				 });
	}
}

static void btf_put_name(const struct type *type, struct buffer *out)
{
	const struct btf_type *named = btf__type_by_id(type->btf, type->btf_id);
	int pointers = 0;
	for (; btf_is_ptr(named) || btf_is_mod(named);
	     named = btf__type_by_id(type->btf, named->type))
		pointers += btf_is_ptr(named);
	const char *name = name_at(type->btf, named->name_off);
	buffer_printf(out, "%s%s",
		      btf_is_struct(named)   ? "struct " :
		      btf_is_union(named)    ? "union " :
		      btf_is_any_enum(named) ? "enum " :
					       "",
		      name		       ? name :
		      btf_is_func_proto(named) ? "(function)" :
						 "void");
	while (pointers--)
		buffer_put_u8(out, '*');
}

static const struct type_reader btf_reader = { btf_shape, btf_list_members, btf_put_name };

void kernel_types_deinit(struct kernel_types *types)
{
	btf__free(types->module);
	btf__free(types->core);
}

static const struct btf *load(struct kernel_types *types, const char *module)
{
	SCOPED(memory_release) char *core = string_printf("%s/kernel/btf/vmlinux", sysfs_root());
	if (!types->core)
		types->core = btf__parse_raw(core);
	if (!module || !types->core)
		return types->core;
	SCOPED(memory_release) char *own = string_printf("%s/kernel/btf/%s", sysfs_root(), module);
	btf__free(types->module);
	return types->module = btf__parse_raw_split(own, types->core);
}

// Where the calling convention has the nth word of the arguments.
static struct fetch argument_word(enum arch arch, uint32_t word)
{
	static const uint8_t x86_64_order[] = { 5, 4, 1, 2, 8, 9 };
	bool is_x86 = arch == ARCH_X86_64;
	uint32_t in_registers = is_x86 ? ARRAY_SIZE(x86_64_order) : 8;
	if (word >= in_registers) // On x86 the return address comes first.
		return (struct fetch){ FETCH_MEMORY, "%sp",
				       8 * (int64_t)(word - in_registers + is_x86) };
	return fetch_from_register(arch, FETCH_VALUE, is_x86 ? x86_64_order[word] : word, 0);
}

struct error *btf_variables_find(struct kernel_types *types, const struct image *image,
				 const struct probe_site *site, variable_vector *out)
{
	static const char remedy[] = "install the kernel's debug package, or name a register";
	if (!site->is_entry)
		return error_hint(
			error_create(0, "BTF knows parameters only at the entry of a function "
					"that the compiler left as declared"),
			remedy);
	const struct btf *btf = load(types, image_function_at(image, site->vaddr)->module);
	int id = btf ? btf__find_by_name_kind(btf, site->function, BTF_KIND_FUNC) : -1;
	if (id <= 0)
		return error_hint(error_create(0, "the kernel has no %s for %s",
					       btf ? "type" : "BTF or debug information",
					       site->function),
				  remedy);
	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	// After one that takes several words, the rest is not worked out.
	bool is_simple = btf__resolve_size(btf, prototype->type) <= 16;
	for (uint32_t i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		const char *name = name_at(btf, parameter->name_off);
		is_simple &= btf__resolve_size(btf, parameter->type) <= 8;
		struct variable variable = { .name = name,
					     .scope = SCOPE_PARAMETER,
					     .type = type_by_id(btf, parameter->type) };
		if (is_simple)
			variable.fetch = argument_word(image->arch, i);
		if (name)
			vector_push(out, variable);
	}
	return NULL;
}
