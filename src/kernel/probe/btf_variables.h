// The parameters of a kernel function, from BTF.
#pragma once

#include "kernel/probe/variables.h"

// The kernel's BTF and one module's, loaded when first needed. A zeroed one is closed.
struct kernel_types {
	struct btf *core, *module;
};
void kernel_types_deinit(struct kernel_types *types); // Usable as a guard.
// Appends. The variables last until the next call.
struct error *btf_variables_find(struct kernel_types *types, const struct image *image,
				 const struct probe_site *site, variable_vector *out);
