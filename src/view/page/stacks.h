// The page's call tree, and what each thread spent in each of its nodes.
#pragma once

#include "view/export/prefix_tree.h"
#include "view/page/calls.h"

struct entry_nodes {
	uint32_t own, waker; // 0 for no waker.
	uint32_t own_function, waker_function; // For a wait: the program's own in each, or 0.
};

struct page_stacks {
	const struct profile *profile;
	const struct page_calls *calls;
	struct prefix_tree tree;
	struct entry_nodes *nodes; // For each entry of the profile.
	// Set by page_stacks_put: for each entry of the profile, its row on the page, counted
	// from the first row of its track.
	uint32_t *rows;
	bool with_errors; // Only a comparison needs the sampling error.
	bool pruned;
};

void page_stacks_init(struct page_stacks *stacks, const struct profile *profile,
		      const struct page_calls *calls);
void page_stacks_deinit(struct page_stacks *stacks); // Usable as a guard.

// Keeps the `most` heaviest nodes. A stack that leads further keeps its leaf, under "[rare calls]",
// so that the time of threads and the self time of functions stay exact.
void page_stacks_prune(struct page_stacks *stacks, size_t most);

// Appends the columns of calls, nodes and entries.
void page_stacks_put(struct buffer *out, struct page_stacks *stacks);
