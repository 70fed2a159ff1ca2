// Finds the instructions that a probe's text stands for.
#pragma once

#include "kernel/probe/instances.h"
#include "kernel/probe/syntax.h"

struct probe_site {
	uint64_t vaddr;
	char *function; // As the source names it.
	bool is_entry; // Of a function that is called as its declaration says.
	bool has_instance;
	struct instance instance;
	bool is_return; // The probe fires when the function that begins here returns.
};
typedef VECTOR(struct probe_site) site_vector;
void sites_deinit(site_vector *sites); // Usable as a guard.

struct site_settings {
	bool no_inlines;
	bool for_variables; // Step over a prologue that has yet to store the parameters.
};

// Appends at least one, by address.
struct error *sites_find(const struct image *image, const struct probe_spec *spec,
			 struct site_settings settings, site_vector *sites);

// "sell", "sell+8" or, with debug information, "sell:3@shop.c"; NULL if no function is there. The
// caller frees it.
char *site_describe(const struct image *image, uint64_t vaddr);

// The lines that `probe -L` shows.
struct source_listing {
	char *path;
	const char *function; // Or NULL.
	const struct source_text *text;
	uint32_t origin; // The line that has the number 0.
	uint32_t first, last;
	u32_vector probed_lines; // Those that take a probe; sorted.
};
struct error *source_listing_init(struct source_listing *listing, const struct image *image,
				  const struct line_range *range);
void source_listing_deinit(struct source_listing *listing); // Usable as a guard.
