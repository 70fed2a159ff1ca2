// Names for addresses of data.
#pragma once

#include "base/buffer.h"
#include "model/address_space.h"

// Appends the name of the static variable that holds a lock, as "accounts" or "table+0x40". False
// for any other address, such as one on the heap.
bool address_space_put_lock_name(const struct address_space *space, uint64_t address,
				 struct buffer *out);
