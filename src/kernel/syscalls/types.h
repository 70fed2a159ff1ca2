// The structs and enums that parameters name, from the running kernel's BTF.
#pragma once

#include "base/containers/id_map.h"
#include "format/syscalls/signature.h"

// A zeroed one loads the types when first asked. Without BTF it knows none.
struct type_index {
	bool is_loaded;
	struct btf *btf;
	struct id_map ids; // By the hash of a name.
};

void type_index_deinit(struct type_index *types);

// `type` is as C writes it: "const enum hrtimer_mode", "struct open_how *". Each adds nothing if
// that is not a known type of its kind.
void type_index_name_values(struct type_index *types, const char *type, struct parameter *out);
void type_index_list_members(struct type_index *types, const char *type, struct parameter *out);
