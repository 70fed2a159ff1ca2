// Records that the recorder makes up itself, on their way into a stage.
#pragma once

#include "capture/stages/stage.h"

// Zero it, and set `recording`. It holds no memory once it has been sent.
struct outbox {
	const struct recording *recording;
	uint64_t time_ns; // What new records are stamped with.
	struct buffer encoded;
};

// The record passes for one of the first event's, made by this thread.
void outbox_put(struct outbox *outbox, int32_t pid, int32_t tid, struct side_record side);
void outbox_send(struct outbox *outbox, struct stage *receiver);
