// The variables at a probe's site, from DWARF.
#pragma once

#include "kernel/probe/variables.h"

// Appends, outer scopes first. The site must have an instance.
void dwarf_variables_find(const struct image *image, const struct probe_site *site,
			  variable_vector *out);
