#include "view/page/labels.h"

#include <ctype.h>

static uint32_t add_label(struct page_labels *labels, struct page_function function,
			  struct page_label label)
{
	label.function = intern_by_key(&labels->functions, function, kind);
	return intern(&labels->labels, label);
}

static uint32_t add_pseudo_label(struct page_labels *labels, const char *name, enum code_kind kind)
{
	return add_label(labels,
			 (struct page_function){ .name = name, .kind = kind, .plumbing = true },
			 (struct page_label){ 0 });
}

static enum code_kind kind_of(const struct collection_function *function,
			      const struct collection_binary *binary)
{
	if (function->in_kernel)
		return CODE_KERNEL;
	if (!function->binary)
		return CODE_UNKNOWN;
	if (binary->kind == BINARY_JIT)
		return CODE_GENERATED;
	return binary_is_program(binary) ? CODE_PROGRAM : CODE_LIBRARY;
}

static void label_sites(struct page_labels *labels, const struct collection *collection)
{
	for (size_t id = 1; id < collection->sites.count; id++) {
		const struct collection_site *site = &collection->sites.items[id];
		const struct collection_function *function =
			&collection->functions.items[site->function];
		const struct collection_binary *binary =
			&collection->binaries.items[function->binary];
		// Generated code is named after its process, which would keep equal functions
		// apart.
		const char *place =
			function->binary && binary->kind == BINARY_JIT ? "[JIT]" : binary->name;
		labels->of_site[id] =
			add_label(labels,
				  (struct page_function){
					  .name = function->name,
					  .binary = place,
					  .kind = kind_of(function, binary),
					  .plumbing = function->plumbing,
				  },
				  (struct page_label){
					  .line = hot_lines_find(&collection->hot_lines, site->file,
								 site->line),
					  .inlined = site->inlined_into != 0,
				  });
	}
}

// "worker-12" gives "worker-*".
static const char *pattern_of(struct page_labels *labels, const char *name)
{
	SCOPED(buffer_deinit) struct buffer pattern = { 0 };
	for (; *name; name++)
		if (!isdigit((uint8_t)name[0]))
			buffer_put_u8(&pattern, *name);
		else if (!isdigit((uint8_t)name[1]))
			buffer_put_u8(&pattern, '*');
	return string_table_intern(&labels->patterns, buffer_text(&pattern));
}

// Numbered threads share a root, or a pool would cut the flame graph into slivers.
static void label_threads(struct page_labels *labels, const struct collection *collection)
{
	const struct collection_thread *threads = collection->threads.items;
	SCOPED(id_map_deinit) struct id_map roots = { 0 }; // A pattern's only name, or else itself.
	for (size_t id = 1; id < collection->threads.count; id++) {
		uintptr_t pattern = (uintptr_t)pattern_of(labels, threads[id].comm);
		uintptr_t name = (uintptr_t)threads[id].comm;
		struct id_entry *root = id_map_put(&roots, pattern);
		root->number = !root->number || root->number == name ? name : pattern;
	}
	for (size_t id = 1; id < collection->threads.count; id++) {
		const char *root =
			id_map_get(&roots, (uintptr_t)pattern_of(labels, threads[id].comm));
		labels->of_thread[id] = add_pseudo_label(labels, root, CODE_THREAD);
	}
}

void page_labels_init(struct page_labels *labels, const struct collection *collection)
{
	*labels = (struct page_labels){
		.of_site = memory_alloc(collection->sites.count, sizeof(uint32_t)),
		.of_thread = memory_alloc(collection->threads.count, sizeof(uint32_t)),
	};
	add_pseudo_label(labels, "all", CODE_THREAD);
	labels->rare_calls = add_pseudo_label(labels, "[rare calls]", CODE_UNKNOWN);
	for (int kind = 0; kind < WAKER_KIND_COUNT; kind++)
		labels->of_waker_kind[kind] =
			add_pseudo_label(labels, waker_kind_name(kind), CODE_THREAD);
	label_sites(labels, collection);
	label_threads(labels, collection);
}

void page_labels_deinit(struct page_labels *labels)
{
	interned_deinit(&labels->functions);
	interned_deinit(&labels->labels);
	free(labels->of_site);
	free(labels->of_thread);
	string_table_deinit(&labels->patterns);
}
