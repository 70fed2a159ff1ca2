#include "capture/transport/readers.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/thread.h"

enum {
	CPUS_PER_READER = 8,
	// A record gets its time a moment before it is in a ring. One that takes longer comes late,
	// but never after anything that it caused. More lag would let the stacks fall out of the
	// cache.
	WATERMARK_LAG_MS = 1,
	CUT_STACK_BYTES = 128, // Enough for the leaf's caller, more often than not.
};

struct reader {
	const struct reader_settings *settings;
	unsigned lane;
	struct cpu_rings *rings;
	size_t ring_count;
	uint32_t cpu; // The one that is being drained.
	VECTOR(struct pollfd) polled; // The first is the request to stop.
	pthread_t thread;
	bool running;
	atomic_uint_least64_t dropped_samples, dropped_side_records;
	atomic_bool ring_was_full;
	uint8_t scratch[RING_MAX_RECORD];
};

struct readers {
	struct reader_settings settings;
	int stop_fd;
	unsigned count;
	struct reader each[];
};

static void *add_entry(struct reader *reader, enum entry_origin origin, size_t size, bool cut)
{
	return queue_add(reader->settings->queue, reader->lane,
			 (struct queue_entry){ size, reader->cpu, origin, cut });
}

static void *room_for_tracer(void *context, size_t *size, size_t cut_size)
{
	struct reader *reader = context;
	enum queue_room room = queue_room(reader->settings->queue, *size);
	if (room < ROOM_FOR_CUT_SAMPLES) {
		reader->dropped_samples++;
		return NULL;
	}
	if (room == ROOM_FOR_CUT_SAMPLES)
		*size = cut_size;
	return add_entry(reader, FROM_TRACER, *size, false);
}

// The part of the kernel's fixed-size stack copy that it filled; empty if there is none.
static struct stack_segment find_stack(const struct recording *recording, const uint8_t *bytes,
				       size_t size)
{
	struct cursor cursor = cursor_make(bytes, size, false);
	struct record record;
	struct sample_fields fields;
	SCOPED(error_release) struct error *err = record_parse(recording, &cursor, &record);
	if (err || !record.event || !(record.event->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
	    (err = sample_fields_decode(recording, &record, &fields)) ||
	    !fields.stack.segment_count)
		return (struct stack_segment){ 0 };
	return fields.stack.segments[0];
}

// The copy lies between its size and the number of bytes that were filled. Most of it is unused,
// and is left behind.
static void copy_trimmed(struct reader *reader, struct perf_event_header header,
			 const uint8_t *record, struct stack_segment stack, bool must_cut)
{
	uint64_t offered;
	memcpy(&offered, stack.bytes - sizeof offered, sizeof offered);
	uint64_t filled = must_cut ? MIN(stack.size, (size_t)CUT_STACK_BYTES) : stack.size;
	uint64_t kept = (filled + 7) & ~(uint64_t)7;
	size_t before = stack.bytes - record;
	size_t after = header.size - before - offered - sizeof filled;
	header.size -= offered - kept;
	uint8_t *out = add_entry(reader, FROM_SAMPLE_RING, header.size, filled < stack.size);
	memcpy(out, record, before + kept);
	memcpy(out, &header, sizeof header);
	memcpy(out + before - sizeof kept, &kept, sizeof kept);
	memcpy(out + before + kept, &filled, sizeof filled);
	memcpy(out + before + kept + sizeof filled, stack.bytes + offered + sizeof filled, after);
}

static void copy_record(struct reader *reader, enum entry_origin origin,
			struct perf_event_header header, const uint8_t *record)
{
	enum queue_room room = queue_room(reader->settings->queue, header.size);
	bool is_plentiful = header.type == PERF_RECORD_SAMPLE ||
			    header.type == PERF_RECORD_SWITCH ||
			    header.type == PERF_RECORD_SWITCH_CPU_WIDE;
	if (room < (is_plentiful ? ROOM_FOR_CUT_SAMPLES : ROOM_FOR_SIDE_RECORDS)) {
		(*(is_plentiful ? &reader->dropped_samples : &reader->dropped_side_records))++;
		return;
	}
	struct stack_segment stack = { 0 };
	if (header.type == PERF_RECORD_SAMPLE && header.size > 4 * CUT_STACK_BYTES)
		stack = find_stack(reader->settings->recording, record, header.size);
	if (stack.size)
		copy_trimmed(reader, header, record, stack, room < ROOM_FOR_ALL);
	else
		memcpy(add_entry(reader, origin, header.size, false), record, header.size);
}

static void drain_ring(struct reader *reader, struct ring *ring, enum entry_origin origin)
{
	struct perf_event_header header;
	if (ring_begin(ring))
		reader->ring_was_full = true;
	for (const uint8_t *record; (record = ring_next(ring, reader->scratch, &header));)
		copy_record(reader, origin, header, record);
}

static void drain(struct reader *reader)
{
	const struct reader_settings *settings = reader->settings;
	uint64_t began_ns = stamp_now_ns(settings->transport->host.clock);
	for (size_t i = 0; i < reader->ring_count; i++) {
		struct cpu_rings *rings = &reader->rings[i];
		reader->cpu = rings->cpu;
		drain_ring(reader, &rings->side, FROM_SIDE_RING);
		drain_ring(reader, &rings->samples, FROM_SAMPLE_RING);
	}
	if (settings->transport->tracer)
		tracer_drain(settings->transport->tracer, room_for_tracer, reader);
	uint64_t lag_ns = queue_publish(settings->queue, reader->lane,
					began_ns - WATERMARK_LAG_MS * NS_PER_MS);
	if (reader->lane == 0)
		priority_follow_lag(settings->priority, began_ns, lag_ns);
}

static void *read_rings(void *context)
{
	struct reader *reader = context;
	priority_make_urgent();
	uint64_t drains = 0;
	do {
		poll(reader->polled.items, reader->polled.count,
		     drains++ < reader->settings->eager_drains ? 1 : reader->settings->interval_ms);
		drain(reader);
		// A ring hangs up when its CPU goes offline, and would wake the reader for ever.
		vector_for_each(polled, &reader->polled)
			if (polled->revents & (POLLHUP | POLLERR))
				polled->fd = -1;
	} while (!reader->polled.items[0].revents);
	return NULL;
}

static void poll_also(struct reader *reader, int fd)
{
	vector_push(&reader->polled, (struct pollfd){ .fd = fd, .events = POLLIN });
}

static struct error *start_reader(struct readers *readers, unsigned index)
{
	const struct reader_settings *settings = &readers->settings;
	struct reader *reader = &readers->each[index];
	size_t first = (size_t)index * CPUS_PER_READER;
	reader->settings = settings;
	reader->lane = index;
	reader->rings = settings->transport->rings.items + first;
	reader->ring_count = MIN(settings->transport->rings.count - first, (size_t)CPUS_PER_READER);
	poll_also(reader, readers->stop_fd);
	for (size_t i = 0; i < reader->ring_count; i++) {
		const struct cpu_rings *rings = &reader->rings[i];
		poll_also(reader, rings->samples.fd);
		poll_also(reader, rings->side.fd);
		if (settings->transport->tracer &&
		    plan_samples_cpu(&settings->transport->plan, rings->cpu))
			poll_also(reader,
				  tracer_poll_fd(settings->transport->tracer, (int)rings->cpu));
	}
	struct error *err = thread_start("dwell-reader", read_rings, reader, &reader->thread);
	reader->running = !err;
	return err;
}

unsigned readers_needed(size_t cpu_count)
{
	return (cpu_count + CPUS_PER_READER - 1) / CPUS_PER_READER;
}

struct error *readers_start(const struct reader_settings *settings, struct readers **out)
{
	unsigned count = readers_needed(settings->transport->rings.count);
	struct readers *readers = memory_alloc(1, sizeof *readers + count * sizeof(struct reader));
	readers->settings = *settings;
	readers->count = count;
	readers->stop_fd = eventfd(0, EFD_CLOEXEC);
	struct error *err = NULL;
	if (readers->stop_fd < 0)
		err = error_create(errno, "cannot start the readers");
	for (unsigned i = 0; !err && i < count; i++)
		err = start_reader(readers, i);
	if (err)
		readers_destroy(readers);
	else
		*out = readers;
	return err;
}

void readers_limit_interval(struct readers *readers, int interval_ms)
{
	readers->settings.interval_ms = MIN(readers->settings.interval_ms, interval_ms);
	readers->settings.eager_drains = 0;
}

void readers_stop(struct readers *readers)
{
	eventfd_write(readers->stop_fd, 1);
	for (struct reader *reader = readers->each; reader < readers->each + readers->count;
	     reader++) {
		if (reader->running)
			pthread_join(reader->thread, NULL);
		reader->running = false;
	}
}

void readers_destroy(struct readers *readers)
{
	if (!readers)
		return;
	readers_stop(readers);
	for (unsigned i = 0; i < readers->count; i++)
		vector_deinit(&readers->each[i].polled);
	fd_release(&readers->stop_fd);
	free(readers);
}

struct dropped readers_dropped(const struct readers *readers)
{
	struct dropped dropped = { 0 };
	for (unsigned i = 0; i < readers->count; i++) {
		dropped.samples += readers->each[i].dropped_samples;
		dropped.ring_was_full |= readers->each[i].ring_was_full;
		dropped.side_records += readers->each[i].dropped_side_records;
	}
	return dropped;
}
