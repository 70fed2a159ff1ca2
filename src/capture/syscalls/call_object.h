// Names the file or the peer that a detail of a call stands for.
#pragma once

#include "format/syscalls/call_data.h"

// The name lies in `room`, whose contents it replaces. OBJECT_NONE for a detail that is not there.
struct object call_object(const struct call_detail *detail, struct buffer *room);

// Appends a struct sockaddr as "10.0.0.2:5432", "/run/db.sock" or "@abstract". Returns false, and
// appends nothing, for any other family.
bool socket_address_put(struct buffer *out, const uint8_t *bytes, size_t size);
