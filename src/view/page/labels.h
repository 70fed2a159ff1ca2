// What tells two calls apart on the page: the function's name and binary, whether it was inlined,
// and the line, where that is a hot one.
#pragma once

#include "view/export/collection.h"

// script/profile.js has the same list.
enum code_kind {
	CODE_PROGRAM,
	CODE_LIBRARY,
	CODE_KERNEL,
	CODE_GENERATED,
	CODE_UNKNOWN,
	CODE_THREAD, // No code: the name of the threads, or of another waker, at a stack's root.
};

struct page_function {
	const char *name, *binary;
	enum code_kind kind;
	bool plumbing;
};

struct page_label {
	uint32_t function;
	uint32_t line; // As hot_lines_find gives it.
	uint32_t inlined;
};

// Label 0 and function 0 stand for everything, above the roots.
struct page_labels {
	INTERNED(struct page_function) functions;
	INTERNED(struct page_label) labels;
	uint32_t *of_site, *of_thread;
	uint32_t of_waker_kind[WAKER_KIND_COUNT];
	uint32_t rare_calls;
	struct string_table patterns;
};

void page_labels_init(struct page_labels *labels, const struct collection *collection);
void page_labels_deinit(struct page_labels *labels); // Usable as a guard.
