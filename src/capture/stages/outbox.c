#include "capture/stages/outbox.h"

void outbox_put(struct outbox *outbox, int32_t pid, int32_t tid, struct side_record side)
{
	const struct event_desc *event = outbox->recording->events.items[0];
	side.id = (struct sample_id){ .pid = pid,
				      .tid = tid,
				      .time_ns = outbox->time_ns,
				      .id = event->ids.count ? event->ids.items[0] : 0 };
	side_record_encode(event, &side, &outbox->encoded);
}

void outbox_send(struct outbox *outbox, struct stage *receiver)
{
	size_t size = outbox->encoded.size;
	if (!size)
		return;
	uint8_t *bytes;
	struct chunk *chunk = chunk_create(size, &bytes);
	struct cursor unread = cursor_make(memcpy(bytes, outbox->encoded.bytes, size), size, false);
	buffer_deinit(&outbox->encoded);
	SCOPED(error_release) struct error *err = NULL;
	for (struct stage_item item; unread.left;) {
		if ((err = record_parse(outbox->recording, &unread, &item.record)) ||
		    (err = side_record_decode(&item.record, &item.side)))
			break;
		item.record.chunk = chunk;
		receiver->put(receiver, &item);
	}
	chunk_drop(chunk);
}
