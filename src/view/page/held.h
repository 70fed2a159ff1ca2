// The page's table of what --heap found to be held when. script/profile.js reads it.
#pragma once

#include "view/page/stacks.h"

// The page knows what was held at the recording's start, and at the end of so many equal steps.
enum { PAGE_HELD_STEPS = 1000 };

// Appends the columns, after page_stacks_put has given the entries their rows.
void page_held_put(struct buffer *out, const struct page_stacks *stacks);
