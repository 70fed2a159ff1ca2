// Records that the recorder makes up itself, waiting to be handed out.
#pragma once

#include "format/records/side_records.h"

// Zero it, and set `recording`.
struct outbox {
	const struct recording *recording;
	uint64_t time_ns; // What new records are stamped with.
	struct buffer encoded;
	struct chunk *chunk; // Holds those that are being handed out.
	struct cursor unread;
};

void outbox_deinit(struct outbox *outbox);
// The record passes for one of the first event's, made by this thread.
void outbox_put(struct outbox *outbox, int32_t pid, int32_t tid, struct side_record side);
bool outbox_take(struct outbox *outbox, struct record *out); // Valid until the next call.
