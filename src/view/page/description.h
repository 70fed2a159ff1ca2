// All that the page has in words, as JSON. script/profile.js describes its members.
#pragma once

#include "base/buffer.h"
#include "view/page/labels.h"

// Adds members to the JSON object that is open. `summary` may be NULL.
void page_description_put(struct buffer *out, const struct collection *collection,
			  const struct page_labels *labels, const string_vector *summary);
