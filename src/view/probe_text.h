// What `probe` prints.
#pragma once

#include "kernel/probe/registry.h"
#include "kernel/probe/variables.h"

// "  probe:open    (on do_open with flags)". The probe needs its place.
void probe_put_summary(struct buffer *out, const struct probe *probe);
// A line for each new event, and how to use it. `dry` says that they were not really added.
void probes_put_added(struct buffer *out, const probe_vector *probes, bool dry);

void source_listing_put(struct buffer *out, const struct source_listing *listing);

// The variables that can be read at a site and pass `filter`, which may be NULL.
void site_put_variables(struct buffer *out, const struct image *image,
			const struct probe_site *site, const variable_vector *variables,
			bool with_globals, const char *filter);
// The image's functions and markers that pass `filter`, sorted. Returns how many.
size_t image_put_functions(struct buffer *out, const struct image *image, const char *filter,
			   bool demangle);
