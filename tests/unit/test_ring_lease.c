#include "unit.h"

#include "base/containers/hash_index.h"
#include "capture/bpf/ring_lease.h"

enum { RING_SIZE = 64 << 10, SECRET = 12345, MOST_HELD = 24 };

struct fixture {
	struct ring state;
	_Alignas(ENTRY_ALIGNMENT) uint8_t bytes[RING_SIZE + ARENA_SLACK];
	struct ring_lease lease;
};

static struct fixture *fixture_create(void)
{
	struct fixture *fixture = aligned_alloc(_Alignof(struct fixture), sizeof *fixture);
	memset(fixture, 0, sizeof *fixture);
	ring_lease_init(&fixture->lease, (struct ring_view){ .state = &fixture->state,
							     .bytes = fixture->bytes,
							     .size = RING_SIZE,
							     .secret = SECRET });
	return fixture;
}

static struct entry *put(struct fixture *fixture, enum entry_kind kind, uint32_t size)
{
	struct entry *entry = memset(fixture->bytes + fixture->state.head % RING_SIZE, 0, size);
	entry->seal = fixture->state.head ^ SECRET;
	entry->size = size;
	entry->kind = kind;
	fixture->state.head += size;
	return entry;
}

// As BPF does. Returns NULL if the ring is full.
static struct entry *write_sample(struct fixture *fixture, uint32_t size, uint64_t number)
{
	uint32_t to_end = RING_SIZE - fixture->state.head % RING_SIZE;
	uint32_t padding = size > to_end ? to_end : 0;
	if (fixture->state.head + padding + size - fixture->state.tail > RING_SIZE)
		return NULL;
	if (padding)
		put(fixture, ENTRY_PADDING, padding);
	struct entry *entry = put(fixture, ENTRY_SAMPLE, size);
	entry->time_ns = number;
	return entry;
}

static void an_entry_that_is_being_written_holds_up_the_rest(void **state)
{
	SCOPED(memory_release) struct fixture *fixture = fixture_create();
	struct chunk *chunk;
	struct entry *first = write_sample(fixture, 512, 1);
	write_sample(fixture, 512, 2);
	first->seal ^= 1;
	ring_lease_begin(&fixture->lease);
	assert_null(ring_lease_next(&fixture->lease, &chunk));
	first->seal ^= 1;
	write_sample(fixture, 512, 3); // For the next batch.
	assert_int_equal(ring_lease_next(&fixture->lease, &chunk)->time_ns, 1);
	assert_int_equal(ring_lease_next(&fixture->lease, &chunk)->time_ns, 2);
	assert_null(ring_lease_next(&fixture->lease, &chunk));
}

static void held_entries_stay_whole_and_all_room_comes_back(void **state)
{
	SCOPED(memory_release) struct fixture *fixture = fixture_create();
	struct held {
		const struct entry *entry;
		struct chunk *chunk;
		uint64_t number;
	} held[MOST_HELD] = { 0 };
	uint64_t random = 1, written = 0, taken = 0, refused = 0;
	while (taken < 100000) {
		random = hash_mix(random, taken + refused);
		uint32_t size = 512 + ENTRY_ALIGNMENT * (random >> 32) % (RING_SIZE / 8 - 512);
		*(write_sample(fixture, size, written) ? &written : &refused) += 1;
		struct held *place = &held[random % MOST_HELD];
		if (place->chunk) {
			assert_int_equal(place->entry->time_ns, place->number);
			chunk_drop(TAKE(place->chunk));
		}
		ring_lease_begin(&fixture->lease);
		if ((place->entry = ring_lease_next(&fixture->lease, &place->chunk)))
			place->number = taken++;
	}
	assert_true(refused > 0);
	assert_int_equal(written, taken);
	for (size_t i = 0; i < MOST_HELD; i++)
		chunk_drop(held[i].chunk);
	assert_int_equal(fixture->state.tail, fixture->state.head);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_that_is_being_written_holds_up_the_rest),
		cmocka_unit_test(held_entries_stay_whole_and_all_room_comes_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
