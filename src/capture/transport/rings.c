#include "capture/transport/rings.h"

#include <errno.h>
#include <sys/mman.h>

#include "kernel/events/event_open.h"
#include "kernel/system/features.h"

enum { LEAST_SAMPLE_BYTES = 64 << 10, LEAST_SIDE_BYTES = 32 << 10 };

static struct error *open_owner(struct ring *ring, uint32_t cpu,
				const struct ring_settings *settings, struct notes *notes)
{
	SCOPED(events_deinit) event_vector events = { 0 };
	struct event *owner =
		events_add(&events, settings->event_name, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	owner->chosen = CHOSE_PRIVILEGE;
	struct perf_event_attr *attr = &owner->attr;
	attr->disabled = attr->exclude_kernel = attr->exclude_hv = true;
	attr->use_clockid = attr->watermark = true;
	attr->clockid = settings->clock;
	attr->wakeup_watermark = MIN(ring->size / 8, settings->wake_bytes);
	// An event on a task makes every context switch on the machine a little dearer.
	struct event_place place = EVENT_ANYWHERE;
	place.tid = kernel_has(FEATURE_CPU_WIDE) ? -1 : 0;
	place.cpu = (int)cpu;
	return event_open(owner, place, notes, &ring->fd);
}

static struct error *ring_init(struct ring *ring, uint32_t cpu, size_t size,
			       const struct ring_settings *settings, struct notes *notes)
{
	size_t page = getpagesize();
	ring->size = MAX(size, page);
	struct error *err = open_owner(ring, cpu, settings, notes);
	if (err)
		return err;
	uint8_t *memory =
		mmap(NULL, page + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (memory != MAP_FAILED) {
		ring->control = (void *)memory;
		ring->data = memory + page;
	}
	return NULL;
}

static void ring_deinit(struct ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	fd_release(&ring->fd);
}

void cpu_rings_deinit(ring_vector *rings)
{
	vector_for_each(pair, rings) {
		ring_deinit(&pair->samples);
		ring_deinit(&pair->side);
	}
	vector_deinit(rings);
}

// Sets *refusal to the errno value if memory was refused.
static struct error *map_all(ring_vector *rings, const u32_vector *cpus,
			     const struct ring_settings *settings, struct notes *notes,
			     int *refusal)
{
	*refusal = 0;
	vector_for_each(cpu, cpus) {
		vector_push(rings, (struct cpu_rings){ *cpu, { .fd = -1 }, { .fd = -1 } });
		struct cpu_rings *pair = vector_last(rings);
		struct error *err =
			ring_init(&pair->side, *cpu, settings->side_bytes, settings, notes);
		if (!err && pair->side.control)
			err = ring_init(&pair->samples, *cpu, settings->sample_bytes, settings,
					notes);
		if (err || !pair->samples.control) {
			*refusal = err ? 0 : errno;
			return err;
		}
	}
	return NULL;
}

struct error *cpu_rings_init(ring_vector *rings, const u32_vector *cpus,
			     struct ring_settings settings, struct notes *notes)
{
	for (;;) {
		int refusal;
		struct error *err = map_all(rings, cpus, &settings, notes, &refusal);
		if (!refusal)
			return err;
		cpu_rings_deinit(rings);
		bool side_can_shrink = settings.side_bytes > LEAST_SIDE_BYTES;
		bool samples_can_shrink =
			!settings.exact && settings.sample_bytes > LEAST_SAMPLE_BYTES;
		if (side_can_shrink &&
		    (!samples_can_shrink || settings.side_bytes > settings.sample_bytes / 4))
			settings.side_bytes /= 2;
		else if (samples_can_shrink)
			settings.sample_bytes /= 2;
		else
			return event_explain_ring_failure(refusal, settings.sample_bytes,
							  cpus->count);
	}
}

bool ring_begin(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	return ring->size - (ring->head - ring->tail) <=
	       MIN((size_t)RING_MAX_RECORD, ring->size / 2);
}

const uint8_t *ring_next(struct ring *ring, uint8_t scratch[RING_MAX_RECORD],
			 struct perf_event_header *header)
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (ring->tail == ring->head)
		return NULL;
	size_t offset = ring->tail & (ring->size - 1);
	const uint8_t *record = ring->data + offset;
	memcpy(header, record, sizeof *header);
	if (header->size < sizeof *header || header->size > ring->head - ring->tail) {
		ring->tail = ring->head;
		return NULL;
	}
	ring->tail += header->size;
	size_t before_end = ring->size - offset;
	if (header->size <= before_end)
		return record;
	memcpy(scratch, record, before_end);
	memcpy(scratch + before_end, ring->data, header->size - before_end);
	return scratch;
}
