#include "unit.h"

#include "base/thread.h"
#include "capture/transport/queue.h"

enum { MB = 1 << 20, LANES = 3, ENTRIES_PER_LANE = 20000 };

static void add(struct queue *queue, unsigned lane, uint32_t size, uint64_t number)
{
	void *bytes = queue_add(queue, lane, (struct queue_entry){ .size = size, .cpu = lane });
	memcpy(memset(bytes, 0, size), &number, sizeof number);
}

static size_t consume_batch(struct queue *queue)
{
	uint64_t watermark_ns;
	assert_true(queue_begin_batch(queue, &watermark_ns));
	size_t count = 0;
	for (struct chunk *chunk; queue_next(queue, &chunk);)
		count++;
	return count;
}

static void room_goes_by_stages_and_comes_back(void **state)
{
	struct queue *queue;
	assert_succeeds(queue_create(8 * (uint64_t)MB, 1, false, &queue));
	assert_int_equal(queue_room(queue, 8 * (size_t)MB), ROOM_FOR_ALL);
	size_t count = 0;
	for (int room = ROOM_FOR_ALL; room > ROOM_FOR_NOTHING; room--) {
		assert_int_equal(queue_room(queue, 1000), room);
		for (; (int)queue_room(queue, 1000) == room; count++)
			add(queue, 0, 1000, 0);
	}
	assert_in_range(count * 1000, 7 * MB, 9 * MB);
	queue_publish(queue, 0, 1);
	assert_false(queue_is_under_pressure(queue));
	assert_int_equal(consume_batch(queue), count);
	assert_int_equal(queue_room(queue, 1000), ROOM_FOR_ALL);
	queue_destroy(queue);
}

static void a_lossless_queue_presses_long_before_it_refuses(void **state)
{
	struct queue *queue;
	assert_succeeds(queue_create(MB, 1, true, &queue));
	add(queue, 0, MB / 4, 0);
	queue_publish(queue, 0, 1);
	assert_false(queue_is_under_pressure(queue));
	add(queue, 0, 8 * MB, 0);
	queue_publish(queue, 0, 2);
	assert_true(queue_is_under_pressure(queue));
	assert_int_equal(queue_room(queue, 8 * (size_t)MB), ROOM_FOR_ALL);
	assert_int_equal(consume_batch(queue), 2);
	assert_false(queue_is_under_pressure(queue));
	queue_destroy(queue);
}

struct producer {
	struct queue *queue;
	unsigned lane;
	pthread_t thread;
};

static void *produce(void *context)
{
	const struct producer *producer = context;
	for (uint64_t number = 1; number <= ENTRIES_PER_LANE; number++) {
		add(producer->queue, producer->lane, 8 + number * 7 % 500, number);
		if (number % 100 == 0)
			queue_publish(producer->queue, producer->lane, number);
	}
	return NULL;
}

static void lanes_arrive_whole_and_ahead_of_the_watermark(void **state)
{
	struct queue *queue;
	assert_succeeds(queue_create(64 * (uint64_t)MB, LANES, false, &queue));
	struct producer producers[LANES];
	for (unsigned lane = 0; lane < LANES; lane++) {
		producers[lane] = (struct producer){ queue, lane };
		assert_succeeds(thread_start("producer", produce, &producers[lane],
					     &producers[lane].thread));
	}
	uint64_t seen[LANES] = { 0 };
	for (uint64_t watermark_ns = 0; watermark_ns < ENTRIES_PER_LANE;) {
		assert_true(queue_begin_batch(queue, &watermark_ns));
		struct chunk *chunk;
		for (const struct queue_entry *entry; (entry = queue_next(queue, &chunk));)
			assert_memory_equal(entry + 1, &(uint64_t){ ++seen[entry->cpu] }, 8);
		for (unsigned lane = 0; lane < LANES; lane++)
			assert_true(seen[lane] >= watermark_ns);
	}
	for (unsigned lane = 0; lane < LANES; lane++)
		pthread_join(producers[lane].thread, NULL);
	queue_close(queue, UINT64_MAX);
	assert_int_equal(consume_batch(queue), 0);
	assert_false(queue_begin_batch(queue, &(uint64_t){ 0 }));
	queue_destroy(queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(room_goes_by_stages_and_comes_back),
		cmocka_unit_test(a_lossless_queue_presses_long_before_it_refuses),
		cmocka_unit_test(lanes_arrive_whole_and_ahead_of_the_watermark),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
