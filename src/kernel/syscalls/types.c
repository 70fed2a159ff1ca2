#include "kernel/syscalls/types.h"

#include <bpf/btf.h>

#include "base/text.h"
#include "kernel/system/system.h"

enum { MAX_STRUCT_SIZE = 256 };

void type_index_deinit(struct type_index *types)
{
	btf__free(types->btf);
	id_map_deinit(&types->ids);
}

// libbpf's own search goes through all types for each name.
static void load(struct type_index *types)
{
	SCOPED(memory_release) char *path = string_printf("%s/kernel/btf/vmlinux", sysfs_root());
	types->is_loaded = true;
	types->btf = access(path, R_OK) == 0 ? btf__parse_raw(path) : NULL;
	for (uint32_t id = types->btf ? btf__type_cnt(types->btf) : 0; id-- > 1;) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);
		if (!btf_is_struct(type) && !btf_is_enum(type))
			continue;
		const char *name = btf__name_by_offset(types->btf, type->name_off);
		id_map_put(&types->ids, hash_bytes(name, strlen(name)))->number = id;
	}
}

static const struct btf_type *find(struct type_index *types, const char *type, const char *keyword)
{
	const char *name = strstr(type, keyword);
	if (!name)
		return NULL;
	name += strlen(keyword);
	if (!types->is_loaded)
		load(types);
	const struct id_entry *entry =
		id_map_find(&types->ids, hash_bytes(name, strcspn(name, " *")));
	return entry ? btf__type_by_id(types->btf, entry->number) : NULL;
}

void type_index_name_values(struct type_index *types, const char *type, struct parameter *out)
{
	const struct btf_type *found = find(types, type, "enum ");
	for (uint32_t i = 0; found && btf_is_enum(found) && i < btf_vlen(found); i++) {
		const struct btf_enum *each = &btf_enum(found)[i];
		const char *name = btf__name_by_offset(types->btf, each->name_off);
		vector_push(&out->names, (struct named_value){ string_copy(name), UINT32_MAX,
							       (uint32_t)each->val });
	}
}

// Bit fields and unions are left out, and so are arrays, unless they are one word as a sigset_t is.
static void add_members(const struct btf *btf, const struct btf_type *record, const char *prefix,
			uint32_t start, parameter_vector *out)
{
	for (uint32_t i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *member = &btf_members(record)[i];
		const struct btf_type *type =
			btf__type_by_id(btf, MAX(btf__resolve_type(btf, member->type), 0));
		const char *own_name = btf__name_by_offset(btf, member->name_off);
		SCOPED(memory_release)
		char *name =
			string_printf("%s%s%s", prefix, *prefix && *own_name ? "." : "", own_name);
		uint32_t offset = start + btf_member_bit_offset(record, i) / 8;
		int64_t size = btf__resolve_size(btf, member->type);
		bool is_number = btf_is_int(type) || btf_is_enum(type);
		if (btf_is_struct(type))
			add_members(btf, type, name, offset, out);
		else if (size > 0 && size <= 8 && !btf_is_union(type) &&
			 !btf_member_bitfield_size(record, i))
			vector_push(out,
				    (struct parameter){
					    .name = TAKE(name),
					    .role = is_number ? ROLE_NUMBER : ROLE_HEX,
					    .size = size,
					    .is_signed = btf_is_int(type) &&
							 btf_int_encoding(type) & BTF_INT_SIGNED,
					    .offset = offset,
				    });
	}
}

void type_index_list_members(struct type_index *types, const char *type, struct parameter *out)
{
	const struct btf_type *found = find(types, type, "struct ");
	if (found && btf_is_struct(found) && found->size <= MAX_STRUCT_SIZE)
		add_members(types->btf, found, "", 0, &out->members);
}
