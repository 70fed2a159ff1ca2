// Turns a probe's text into the kernel's definitions, and those back into places.
#pragma once

#include "kernel/probe/btf_variables.h"
#include "kernel/probe/registry.h"

struct define_settings {
	bool no_inlines;
	bool force; // Give a name that is taken a number, in place of refusing it.
	int max_sites;
};

// Appends a probe for each site. Their names clash with none in `existing` or already in `out`.
struct error *probes_define(const struct image *image, const struct probe_spec *spec,
			    const struct define_settings *settings, const probe_vector *existing,
			    probe_vector *out);

// Sets the place of each, whoever defined it. `settings` says where debug information is.
void probes_describe(probe_vector *probes, const struct image_settings *settings);

// Appends the variables at a site, from DWARF or BTF, whichever knows it.
struct error *variables_find(struct kernel_types *types, const struct image *image,
			     const struct probe_site *site, variable_vector *out);
