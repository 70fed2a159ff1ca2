// The page's call tree, and what each thread spent in each of its nodes.
#pragma once

#include "view/export/label_tree.h"
#include "view/page/labels.h"

struct entry_nodes {
	uint32_t own, waker; // 0 for no waker.
};

struct page_stacks {
	const struct collection *collection;
	const struct page_labels *labels;
	struct label_tree tree;
	struct entry_nodes *nodes; // For each entry of the collection.
	// Set by page_stacks_put: for each entry of the collection, its row on the page, counted
	// from the first row of its track.
	uint32_t *rows;
	bool pruned;
};

void page_stacks_init(struct page_stacks *stacks, const struct collection *collection,
		      const struct page_labels *labels);
void page_stacks_deinit(struct page_stacks *stacks); // Usable as a guard.

// Keeps the `most` heaviest nodes. A stack that leads further keeps its leaf, under "[rare calls]",
// so that the time of threads and the self time of functions stay exact.
void page_stacks_prune(struct page_stacks *stacks, size_t most);

// Appends the columns of labels, nodes and entries.
void page_stacks_put(struct buffer *out, struct page_stacks *stacks);
