#include "capture/transport/queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

enum {
	BLOCK_BYTES = 256 << 10,
	SPARE_BLOCKS_PER_LANE = 32,
	// What may still arrive from the rings, and from a target that is not yet held.
	LOSSLESS_HEADROOM = 96 << 20,
};

struct block {
	struct chunk chunk;
	struct queue *queue;
	struct block *next;
	size_t capacity;
	size_t used; // The producer's until `next` is set.
	uint8_t bytes[];
};

struct position {
	struct block *block;
	size_t offset;
};

// Each block of a lane has one holder until the consumer has read past it.
struct lane {
	struct block *tail; // The producer's.
	size_t unpublished_bytes;
	struct position published; // Under the lock.
	uint64_t watermark_ns;
	uint64_t first_untaken_ns; // Of its watermarks; 0 if the consumer has taken all.
	struct position read, batch_end; // The consumer's.
} __attribute__((aligned(64)));

struct queue {
	uint64_t size, limit;
	bool lossless;
	atomic_size_t bytes_in_use;
	int pressure_fd;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct block *spares;
	size_t spare_count;
	size_t backlog_bytes; // Published, and not yet in a batch.
	bool has_news, closed;

	struct lane *lanes;
	unsigned lane_count, reading_lane;
};

// Blocks bypass malloc, which would keep the memory of a burst for good.
static void free_block(struct block *block)
{
	munmap(block, sizeof *block + block->capacity);
}

static void recycle_block(struct chunk *chunk)
{
	struct block *block = CONTAINER_OF(chunk, struct block, chunk);
	struct queue *queue = block->queue;
	queue->bytes_in_use -= block->capacity;
	size_t weight = block->capacity / BLOCK_BYTES;
	pthread_mutex_lock(&queue->lock);
	bool kept =
		queue->spare_count + weight <= (size_t)SPARE_BLOCKS_PER_LANE * queue->lane_count;
	if (kept) {
		block->next = queue->spares;
		queue->spares = block;
		queue->spare_count += weight;
	}
	pthread_mutex_unlock(&queue->lock);
	if (!kept)
		free_block(block);
}

static struct block *take_spare(struct queue *queue, size_t capacity)
{
	pthread_mutex_lock(&queue->lock);
	struct block **link = &queue->spares;
	while (*link && (*link)->capacity != capacity)
		link = &(*link)->next;
	struct block *block = *link;
	if (block) {
		*link = block->next;
		queue->spare_count -= capacity / BLOCK_BYTES;
	}
	pthread_mutex_unlock(&queue->lock);
	return block;
}

static struct block *new_block(struct queue *queue, size_t entry_size)
{
	size_t capacity = BLOCK_BYTES;
	// Room for two at least, or half of each block could go to waste.
	while (capacity < MIN(4 * entry_size, MAX(entry_size, 8 * (size_t)BLOCK_BYTES)))
		capacity *= 2;
	struct block *block = take_spare(queue, capacity);
	if (!block)
		block = mmap(NULL, sizeof *block + capacity, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (block == MAP_FAILED)
		memory_exhausted();
	*block = (struct block){ { 1, recycle_block }, queue, .capacity = capacity };
	queue->bytes_in_use += capacity;
	return block;
}

// The pipeline's thread is easily preempted, and must not hold up a reader then.
static void init_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(lock, &attributes)) // The kernel lacks such futexes.
		pthread_mutex_init(lock, NULL);
	pthread_mutexattr_destroy(&attributes);
}

struct error *queue_create(uint64_t size, unsigned lane_count, bool lossless, struct queue **out)
{
	int pressure_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (pressure_fd < 0)
		return error_create(errno, "cannot make the queue");
	// Even an empty lane has a block, and the stages behind the queue hold a few more.
	uint64_t least = 4 * (uint64_t)BLOCK_BYTES * lane_count;
	struct queue *queue = *out = NEW(struct queue);
	*queue = (struct queue){
		.size = size,
		.limit = MAX(size, least) + (lossless ? size + LOSSLESS_HEADROOM : 0),
		.lossless = lossless,
		.pressure_fd = pressure_fd,
		.changed = PTHREAD_COND_INITIALIZER,
		.lanes = aligned_alloc(_Alignof(struct lane), lane_count * sizeof(struct lane)),
		.lane_count = lane_count,
	};
	init_lock(&queue->lock);
	for (unsigned i = 0; i < lane_count; i++) {
		struct position start = { new_block(queue, 0), 0 };
		queue->lanes[i] = (struct lane){
			.tail = start.block, .published = start, .read = start, .batch_end = start
		};
	}
	return NULL;
}

static void free_blocks(struct block *block)
{
	for (struct block *next; block; block = next) {
		next = block->next;
		free_block(block);
	}
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	for (unsigned i = 0; i < queue->lane_count; i++)
		free_blocks(queue->lanes[i].read.block);
	free_blocks(queue->spares);
	close(queue->pressure_fd);
	free(queue->lanes);
	free(queue);
}

enum queue_room queue_room(const struct queue *queue, size_t size)
{
	size_t in_use = atomic_load_explicit(&queue->bytes_in_use, memory_order_relaxed);
	uint64_t eighth = queue->limit / 8;
	// However large an entry is, it fits in a queue that is nearly empty.
	if (in_use + size <= 6 * eighth || in_use <= 3 * eighth)
		return ROOM_FOR_ALL;
	return in_use <= 7 * eighth ? ROOM_FOR_CUT_SAMPLES :
	       in_use <= 8 * eighth ? ROOM_FOR_SIDE_RECORDS :
				      ROOM_FOR_NOTHING;
}

static size_t footprint(const struct queue_entry *entry)
{
	return sizeof *entry + ((entry->size + (size_t)7) & ~(size_t)7);
}

void *queue_add(struct queue *queue, unsigned lane_index, struct queue_entry entry)
{
	struct lane *lane = &queue->lanes[lane_index];
	size_t size = footprint(&entry);
	if (lane->tail->used + size > lane->tail->capacity) {
		lane->tail->next = new_block(queue, size);
		lane->tail = lane->tail->next;
	}
	uint8_t *bytes = lane->tail->bytes + lane->tail->used;
	lane->tail->used += size;
	lane->unpublished_bytes += size;
	memcpy(bytes, &entry, sizeof entry);
	return bytes + sizeof entry;
}

// The consumer may be working through one batch of this size while the next builds up.
static bool backlog_is_high(const struct queue *queue)
{
	return queue->lossless && queue->backlog_bytes >= queue->size / 2;
}

static void set_backlog(struct queue *queue, size_t bytes)
{
	bool was_high = backlog_is_high(queue);
	queue->backlog_bytes = bytes;
	if (backlog_is_high(queue) != was_high)
		eventfd_write(queue->pressure_fd, 1);
}

uint64_t queue_publish(struct queue *queue, unsigned lane_index, uint64_t watermark_ns)
{
	struct lane *lane = &queue->lanes[lane_index];
	pthread_mutex_lock(&queue->lock);
	lane->published = (struct position){ lane->tail, lane->tail->used };
	lane->watermark_ns = MAX(lane->watermark_ns, watermark_ns);
	set_backlog(queue, queue->backlog_bytes + lane->unpublished_bytes);
	lane->unpublished_bytes = 0;
	lane->first_untaken_ns = lane->first_untaken_ns ?: lane->watermark_ns;
	uint64_t lag_ns = lane->watermark_ns - lane->first_untaken_ns;
	queue->has_news = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	return lag_ns;
}

void queue_close(struct queue *queue, uint64_t end_ns)
{
	pthread_mutex_lock(&queue->lock);
	for (unsigned i = 0; i < queue->lane_count; i++)
		queue->lanes[i].watermark_ns = end_ns;
	queue->has_news = queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
}

bool queue_is_under_pressure(struct queue *queue)
{
	eventfd_t changes;
	eventfd_read(queue->pressure_fd, &changes);
	pthread_mutex_lock(&queue->lock);
	bool high = backlog_is_high(queue);
	pthread_mutex_unlock(&queue->lock);
	return high;
}

int queue_pressure_fd(const struct queue *queue)
{
	return queue->pressure_fd;
}

bool queue_begin_batch(struct queue *queue, uint64_t *watermark_ns)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->has_news && !queue->closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	bool has_batch = queue->has_news;
	queue->has_news = false;
	*watermark_ns = UINT64_MAX;
	for (struct lane *lane = queue->lanes; lane < queue->lanes + queue->lane_count; lane++) {
		lane->batch_end = lane->published;
		lane->first_untaken_ns = 0;
		*watermark_ns = MIN(*watermark_ns, lane->watermark_ns);
	}
	set_backlog(queue, 0);
	pthread_mutex_unlock(&queue->lock);
	queue->reading_lane = 0;
	return has_batch;
}

static const struct queue_entry *read_lane(struct lane *lane, struct chunk **chunk)
{
	struct position *read = &lane->read;
	while (read->block != lane->batch_end.block && read->offset == read->block->used) {
		struct block *finished = read->block;
		*read = (struct position){ finished->next, 0 };
		chunk_drop(&finished->chunk);
	}
	if (read->block == lane->batch_end.block && read->offset == lane->batch_end.offset)
		return NULL;
	const struct queue_entry *entry = (const void *)(read->block->bytes + read->offset);
	read->offset += footprint(entry);
	*chunk = &read->block->chunk;
	return entry;
}

const struct queue_entry *queue_next(struct queue *queue, struct chunk **chunk)
{
	for (; queue->reading_lane < queue->lane_count; queue->reading_lane++) {
		const struct queue_entry *entry =
			read_lane(&queue->lanes[queue->reading_lane], chunk);
		if (entry)
			return entry;
	}
	return NULL;
}
