// All that the page has in words, as JSON. script/profile.js describes its members.
#pragma once

#include "base/buffer.h"
#include "view/page/calls.h"

// Adds members to the JSON object that is open.
void page_description_put(struct buffer *out, const struct page_content *content,
			  const struct page_calls *calls);
