#include "capture/stages/outbox.h"

void outbox_deinit(struct outbox *outbox)
{
	buffer_deinit(&outbox->encoded);
	chunk_drop(TAKE(outbox->chunk));
}

void outbox_put(struct outbox *outbox, int32_t pid, int32_t tid, struct side_record side)
{
	const struct event_desc *event = outbox->recording->events.items[0];
	side.id = (struct sample_id){ .pid = pid,
				      .tid = tid,
				      .time_ns = outbox->time_ns,
				      .id = event->ids.count ? event->ids.items[0] : 0 };
	side_record_encode(event, &side, &outbox->encoded);
}

bool outbox_take(struct outbox *outbox, struct record *out)
{
	if (!outbox->unread.left) {
		chunk_drop(TAKE(outbox->chunk));
		size_t size = outbox->encoded.size;
		if (!size)
			return false;
		uint8_t *bytes;
		outbox->chunk = chunk_create(size, &bytes);
		outbox->unread =
			cursor_make(memcpy(bytes, outbox->encoded.bytes, size), size, false);
		buffer_deinit(&outbox->encoded);
	}
	SCOPED(error_release)
	struct error *err = record_parse(outbox->recording, &outbox->unread, out);
	out->chunk = outbox->chunk;
	if (err)
		outbox->unread.left = 0;
	return !err;
}
