#include "view/page/calls.h"

#include <ctype.h>

#include "profile/own_function.h"

static uint32_t add_call(struct page_calls *calls, struct page_function function,
			 struct page_call call)
{
	call.function = intern_by_key(&calls->functions, function, binary);
	return intern(&calls->calls, call);
}

static uint32_t add_pseudo_call(struct page_calls *calls, const char *name, enum code_kind kind)
{
	return add_call(calls,
			(struct page_function){ .name = name, .kind = kind, .plumbing = true },
			(struct page_call){ 0 });
}

static enum code_kind kind_of(const struct profile_function *function)
{
	const struct profile_binary *binary = function->binary;
	if (function_in_kernel(function))
		return CODE_KERNEL;
	if (!function->binary)
		return CODE_UNKNOWN;
	if (binary->kind == BINARY_JIT)
		return CODE_GENERATED;
	return binary_is_program(binary) ? CODE_PROGRAM : CODE_LIBRARY;
}

static void add_sites(struct page_calls *calls, const struct page_content *content)
{
	const struct profile *profile = content->data->profile;
	for (size_t id = 1; id < profile->sites.count; id++) {
		const struct profile_site *site = &profile->sites.items[id];
		const struct profile_function *function = &profile->functions.items[site->function];
		const struct profile_binary *binary = function->binary;
		// Generated code is named after its process, which would keep equal functions
		// apart.
		const char *place = !binary		       ? NULL :
				    binary->kind == BINARY_JIT ? "[JIT]" :
								 binary->name;
		calls->of_site[id] = add_call(
			calls,
			(struct page_function){
				.name = function->name,
				.binary = place,
				.kind = kind_of(function),
				.plumbing = function_is_plumbing(function),
			},
			(struct page_call){
				.line = hot_lines_find(&content->hot_lines, site->file, site->line),
				.inlined = function->inlined,
			});
	}
}

// "worker-12" gives "worker-*".
static const char *pattern_of(struct page_calls *calls, const char *name)
{
	SCOPED(buffer_deinit) struct buffer pattern = { 0 };
	for (; *name; name++)
		if (!isdigit((uint8_t)name[0]))
			buffer_put_u8(&pattern, *name);
		else if (!isdigit((uint8_t)name[1]))
			buffer_put_u8(&pattern, '*');
	return string_table_intern(&calls->patterns, buffer_text(&pattern));
}

// Numbered threads share a root, or a pool would cut the flame graph into slivers.
static void add_threads(struct page_calls *calls, const struct profile *profile)
{
	const struct profile_thread *threads = profile->threads.items;
	SCOPED(id_map_deinit) struct id_map roots = { 0 }; // A pattern's only name, or else itself.
	for (size_t id = 1; id < profile->threads.count; id++) {
		uintptr_t pattern = (uintptr_t)pattern_of(calls, threads[id].comm);
		uintptr_t name = (uintptr_t)threads[id].comm;
		struct id_entry *root = id_map_put(&roots, pattern);
		root->number = !root->number || root->number == name ? name : pattern;
	}
	for (size_t id = 1; id < profile->threads.count; id++) {
		const char *root =
			id_map_get(&roots, (uintptr_t)pattern_of(calls, threads[id].comm));
		calls->of_thread[id] = add_pseudo_call(calls, root, CODE_THREAD);
	}
}

void page_calls_init(struct page_calls *calls, const struct page_content *content)
{
	const struct profile *profile = content->data->profile;
	*calls = (struct page_calls){
		.of_site = memory_alloc(profile->sites.count, sizeof(uint32_t)),
		.of_thread = memory_alloc(profile->threads.count, sizeof(uint32_t)),
	};
	add_pseudo_call(calls, "all", CODE_THREAD);
	calls->rare_calls = add_pseudo_call(calls, "[rare calls]", CODE_UNKNOWN);
	for (int kind = 0; kind < WAKER_KIND_COUNT; kind++)
		calls->of_waker_kind[kind] =
			add_pseudo_call(calls, waker_kind_name(kind), CODE_THREAD);
	add_sites(calls, content);
	add_threads(calls, profile);
}

void page_calls_deinit(struct page_calls *calls)
{
	interned_deinit(&calls->functions);
	interned_deinit(&calls->calls);
	free(calls->of_site);
	free(calls->of_thread);
	string_table_deinit(&calls->patterns);
}
