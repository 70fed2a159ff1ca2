// A cursor in a list that is longer and wider than its window.
#pragma once

#include "base/memory.h"

struct scroller {
	size_t cursor, top;
	int left; // Cells that are scrolled out of sight.
	size_t count, height; // As last fitted.
};

// Keeps the cursor in the list and in sight. Call it before drawing.
void scroller_fit(struct scroller *scroller, size_t count, int height);
// Returns whether the key was one that moves.
bool scroller_press(struct scroller *scroller, int key);
// Moves the cursor, and puts it in the middle if it was out of sight or near an edge.
void scroller_jump(struct scroller *scroller, size_t position);
