#include "view/page/calls.h"

#include <ctype.h>

#include "base/text.h"
#include "profile/own_function.h"
#include "view/export/prefix_tree.h"

enum { COMM_LETTERS = 15 }; // What the kernel keeps of a thread's name.

static uint32_t add_pseudo_call(struct page_calls *calls, const char *name, enum code_kind kind)
{
	struct page_function function = { .name = name, .kind = kind };
	struct page_call call = { intern_by_key(&calls->functions, function, inlined) };
	return intern(&calls->calls, call);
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
	if (binary->kind == BINARY_LANGUAGE)
		return CODE_LANGUAGE;
	return binary_is_program(binary) ? CODE_PROGRAM : CODE_LIBRARY;
}

static uint32_t add_function(struct page_calls *calls, const struct page_content *content,
			     const struct profile_site *site)
{
	const struct profile_function *from =
		&content->data->profile->functions.items[site->function];
	enum code_kind kind = kind_of(from);
	// Generated code is named after its process, which would keep equal functions apart.
	struct page_function function = {
		.name = from->name,
		.binary = kind == CODE_GENERATED ? "[JIT]" :
			  from->binary		 ? from->binary->name :
						   NULL,
		.start =
			content->data->parts.count == 1 && kind != CODE_GENERATED ? from->start : 0,
		.inlined = from->inlined,
		.kind = kind,
		.file = site->file,
	};
	return intern_by_key(&calls->functions, function, inlined);
}

static void add_sites(struct page_calls *calls, const struct page_content *content)
{
	const struct profile *profile = content->data->profile;
	SCOPED(id_map_deinit) struct id_map origins = { 0 }; // Plus one, by function and file.
	for (size_t id = 1; id < profile->sites.count; id++) {
		const struct profile_site *site = &profile->sites.items[id];
		const struct profile_function *from = &profile->functions.items[site->function];
		calls->of_site[id] = PREFIX_TREE_SKIP;
		if (from->inlined &&
		    id_map_find(&content->without_inlines, (uintptr_t)from->binary->name))
			continue;
		uint32_t *function = &calls->of_function[site->function];
		*function = *function ?: add_function(calls, content, site);
		struct id_entry *origin =
			id_map_put(&origins, hash_mix(site->function, (uintptr_t)site->file));
		origin->number = origin->number ?: 1 + function_origin(from, site->file);
		struct page_call call = {
			*function, hot_lines_find(&content->hot_lines, site->file, site->line),
			origin->number - 1
		};
		calls->of_site[id] = intern(&calls->calls, call);
		struct page_function *known = &calls->functions.items[*function];
		known->origin = MAX(known->origin, (enum code_origin)call.origin);
	}
	// Templates and statically linked libraries are in the program's binary, but are not its
	// code.
	vector_for_each(function, &calls->functions)
		if (function->kind == CODE_PROGRAM && function->origin != ORIGIN_OWN)
			function->kind = CODE_LIBRARY;
}

// A runtime may tell a thread's whole name only after some samples with the kernel's short one.
static const char *whole_name(const struct profile *profile, const struct profile_thread *thread)
{
	const char *last = profile->tracks.items[thread->track].comm;
	bool is_cut = strlen(thread->comm) == COMM_LETTERS && text_starts_with(last, thread->comm);
	return is_cut ? last : thread->comm;
}

// "worker-12" gives "worker-*". Digits that end a word stay in a program's name, as in "x264", and
// before further words, as in "C2 CompilerThread".
static const char *pattern_of(struct page_calls *calls, const struct profile *profile,
			      const struct profile_thread *thread)
{
	SCOPED(buffer_deinit) struct buffer pattern = { 0 };
	bool names_program = thread->tid == thread->pid ||
			     thread->comm == profile->processes.items[thread->process].comm;
	const char *name = whole_name(profile, thread);
	for (const char *at = name; *at;) {
		size_t digits = strspn(at, "0123456789");
		bool in_word = at > name && isalpha((uint8_t)at[-1]);
		if (digits && !(in_word && (names_program || at[digits] == ' ')))
			buffer_put_u8(&pattern, '*');
		else
			buffer_put(&pattern, at, MAX(digits, 1));
		at += MAX(digits, 1);
	}
	return string_table_intern(&calls->patterns, buffer_text(&pattern));
}

// Numbered threads share a root, or a pool would cut the flame graph into slivers.
static void add_threads(struct page_calls *calls, const struct profile *profile)
{
	const struct profile_thread *threads = profile->threads.items;
	SCOPED(id_map_deinit) struct id_map roots = { 0 }; // A pattern's only name, or else itself.
	for (size_t id = 1; id < profile->threads.count; id++) {
		uintptr_t pattern = (uintptr_t)pattern_of(calls, profile, &threads[id]);
		uintptr_t name = (uintptr_t)whole_name(profile, &threads[id]);
		struct id_entry *root = id_map_put(&roots, pattern);
		root->number = !root->number || root->number == name ? name : pattern;
	}
	for (size_t id = 1; id < profile->threads.count; id++) {
		const char *root =
			id_map_get(&roots, (uintptr_t)pattern_of(calls, profile, &threads[id]));
		calls->of_thread[id] = add_pseudo_call(calls, root, CODE_THREAD);
	}
}

void page_calls_init(struct page_calls *calls, const struct page_content *content)
{
	const struct profile *profile = content->data->profile;
	*calls = (struct page_calls){
		.of_site = memory_alloc(profile->sites.count, sizeof(uint32_t)),
		.of_function = memory_alloc(profile->functions.count, sizeof(uint32_t)),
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
	free(calls->of_function);
	free(calls->of_thread);
	string_table_deinit(&calls->patterns);
}
