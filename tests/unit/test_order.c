#include "unit.h"

#include "stream/order.h"
#include "stream/workers.h"

// Plays back a list of records, and counts how far it has been read.
struct script {
	struct source source;
	VECTOR(struct record) records;
	size_t read;
	struct chunk chunk;
};

static struct error *script_next(struct source *source, struct record *out)
{
	struct script *script = CONTAINER_OF(source, struct script, source);
	*out = script->read < script->records.count ? script->records.items[script->read++] :
						      (struct record){ RECORD_END };
	return NULL;
}

static void script_destroy(struct source *source)
{
	struct script *script = CONTAINER_OF(source, struct script, source);
	assert_int_equal(script->chunk.holders, 1);
	vector_deinit(&script->records);
}

#define SCRIPT                                                                                   \
	{                                                                                        \
		.source = { .next = script_next, .destroy = script_destroy }, .chunk.holders = 1 \
	}

static void add(struct script *script, uint32_t type, uint64_t time_ns, size_t size)
{
	struct record record = { type, .size = size, .chunk = &script->chunk, .time_ns = time_ns,
				 .file_offset = script->records.count };
	vector_push(&script->records, record);
}

static struct record next(struct source *source)
{
	struct record record;
	assert_succeeds(source->next(source, &record));
	return record;
}

static void rounds_of_rings_come_out_sorted_and_stable(void **state)
{
	enum { ROUNDS = 20, RINGS = 7, EACH = 30, SPAN = 100 };
	struct script script = SCRIPT;
	unsigned seed = 1;
	for (uint64_t round = 0; round < ROUNDS; round++) {
		for (uint64_t ring = 0; ring < RINGS; ring++)
			for (uint64_t i = 0, time_ns = 1 + round * SPAN + ring * 9; i < EACH; i++)
				add(&script, PERF_RECORD_SAMPLE, time_ns += rand_r(&seed) % 4, 8);
		add(&script, RECORD_FINISHED_ROUND, 0, 0);
	}
	SCOPED(source_release) struct source *ordered = order_create(&script.source);
	size_t count = 0;
	for (struct record last = { 0 }, record; (record = next(ordered)).type != RECORD_END;) {
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		assert_true(
			record.time_ns > last.time_ns ||
			(record.time_ns == last.time_ns && record.file_offset > last.file_offset));
		assert_in_range(script.read - count++, 0, 3 * RINGS * EACH);
		last = record;
	}
	assert_int_equal(count, ROUNDS * RINGS * EACH);
}

static void a_timed_round_releases_what_it_covers(void **state)
{
	struct script script = SCRIPT;
	add(&script, PERF_RECORD_SAMPLE, 30, 8);
	add(&script, PERF_RECORD_SAMPLE, 10, 8);
	add(&script, PERF_RECORD_COMM, 0, 8);
	add(&script, RECORD_FINISHED_ROUND, 20, 0);
	SCOPED(source_release) struct source *ordered = order_create(&script.source);
	assert_int_equal(next(ordered).type, PERF_RECORD_COMM);
	assert_int_equal(next(ordered).time_ns, 10);
	assert_int_equal(next(ordered).type, RECORD_FINISHED_ROUND);
}

static void memory_is_bounded_without_rounds(void **state)
{
	struct script script = SCRIPT;
	for (uint64_t time_ns = 1; time_ns <= 1000; time_ns++)
		add(&script, PERF_RECORD_SAMPLE, time_ns, 1 << 20);
	SCOPED(source_release) struct source *ordered = order_create(&script.source);
	for (uint64_t time_ns = 1; time_ns <= 1000; time_ns++) {
		assert_int_equal(next(ordered).time_ns, time_ns);
		assert_in_range(script.read - time_ns, 0, 256);
	}
}

static void square(void *context, unsigned worker, void *job)
{
	*(uint64_t *)job *= *(uint64_t *)job;
}

static void jobs_come_back_in_order(void **state)
{
	static uint64_t jobs[5000];
	struct workers *workers = workers_create(3, square, NULL);
	for (uint64_t given = 0, collected = 0; collected < ARRAY_SIZE(jobs); collected++) {
		for (; given < ARRAY_SIZE(jobs) && !workers_full(workers); given++) {
			jobs[given] = given;
			workers_give(workers, &jobs[given], given % 3);
		}
		assert_int_equal(*(uint64_t *)workers_collect(workers), collected * collected);
	}
	workers_destroy(workers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounds_of_rings_come_out_sorted_and_stable),
		cmocka_unit_test(a_timed_round_releases_what_it_covers),
		cmocka_unit_test(memory_is_bounded_without_rounds),
		cmocka_unit_test(jobs_come_back_in_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
