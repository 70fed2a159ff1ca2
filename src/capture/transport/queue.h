// The bounded memory between the threads that drain the kernel's rings and the thread that drives
// the pipeline. Each producer has a lane of its own, and takes a lock once for many entries.
#pragma once

#include "base/error.h"
#include "format/chunk.h"

enum entry_origin { FROM_SAMPLE_RING, FROM_SIDE_RING, FROM_TRACER, FROM_SUPERVISOR };

// Its bytes follow it.
struct queue_entry {
	uint32_t size;
	uint16_t cpu;
	uint8_t origin;
	bool stack_was_cut;
};

struct queue;

// With `lossless`, passing `size` raises the pressure long before any entry is refused.
struct error *queue_create(uint64_t size, unsigned lane_count, bool lossless, struct queue **out);
void queue_destroy(struct queue *queue); // Once every chunk has been dropped. Accepts NULL.

// For a lane's producer.

// What an entry of `size` bytes can expect. Stacks give way first, then samples, and last the
// records that later samples depend on.
enum queue_room { ROOM_FOR_NOTHING, ROOM_FOR_SIDE_RECORDS, ROOM_FOR_CUT_SAMPLES, ROOM_FOR_ALL };
enum queue_room queue_room(const struct queue *queue, size_t size);
// Returns the entry's bytes, aligned to 8, for the caller to fill.
void *queue_add(struct queue *queue, unsigned lane, struct queue_entry entry);
// Hands over what was added, and promises that nothing older than `watermark_ns` will follow.
// Returns how far that is past the first watermark that the consumer has not yet taken.
uint64_t queue_publish(struct queue *queue, unsigned lane, uint64_t watermark_ns);

// Once all producers have published their last.
void queue_close(struct queue *queue, uint64_t end_ns);

// Whether the consumer is so far behind that the target should be held. The descriptor is readable
// when the answer may have changed.
bool queue_is_under_pressure(struct queue *queue);
int queue_pressure_fd(const struct queue *queue);

// For the consumer.

// Waits for a batch: all that has been published. Returns false after the last.
bool queue_begin_batch(struct queue *queue, uint64_t *watermark_ns);
// The batch's next entry, or NULL. It is valid until the next call, unless *chunk is held.
const struct queue_entry *queue_next(struct queue *queue, struct chunk **chunk);
