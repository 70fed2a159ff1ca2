// What tells two calls apart on the page: the function, its origin, and the line if that is hot.
#pragma once

#include "model/code_origin.h"
#include "view/page/content.h"

// script/profile.js has the same list.
enum code_kind {
	CODE_PROGRAM,
	CODE_LIBRARY,
	CODE_KERNEL,
	CODE_GENERATED,
	CODE_LANGUAGE,
	CODE_UNKNOWN,
	CODE_THREAD, // No code: the name of the threads, or of another waker, at a stack's root.
};

// The same as a row of `report`. In several recordings, as in `diff`, namesakes are one function.
struct page_function {
	const char *name, *binary;
	uint64_t start;
	bool inlined; // The key ends here.
	enum code_kind kind;
	enum code_origin origin; // The highest among its calls.
	const char *file; // Or NULL.
};

struct page_call {
	uint32_t function;
	uint32_t line; // As hot_lines_find gives it.
	// An enum code_origin. Inlined functions of one name, such as "operator()", are one
	// function, whoever wrote them.
	uint32_t origin;
};

// Call 0 and function 0 stand for everything, above the roots.
struct page_calls {
	INTERNED(struct page_function) functions;
	INTERNED(struct page_call) calls;
	uint32_t *of_site, *of_function, *of_thread;
	uint32_t of_waker_kind[WAKER_KIND_COUNT];
	uint32_t rare_calls;
	struct string_table patterns;
};

void page_calls_init(struct page_calls *calls, const struct page_content *content);
void page_calls_deinit(struct page_calls *calls); // Usable as a guard.
