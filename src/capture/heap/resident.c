#include "capture/heap/resident.h"

#include <fcntl.h>

#include "base/units.h"
#include "capture/heap/blocks.h"
#include "format/heap.h"

#define PAGE_IS_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
enum {
	POLL_COST_DIVISOR = 50, // Polling gets this share of a CPU at most.
	// A fault that has not ended by then was a bad one, or had to read from a disk.
	LONGEST_FAULT_MS = 200,
};

struct faulting_thread {
	// Of small pages and of huge ones, since the last sample of that kind. Kept apart, as one
	// huge page would outweigh all else that the thread did.
	uint64_t unsampled_bytes[2];
	struct stage_item *sample; // Of the fault that it is in, or NULL.
};

struct heap_resident {
	struct stage stage;
	struct heap_blocks blocks;
	struct id_map threads;
	uint64_t page_size;
	uint64_t next_poll_ns;
};

static void drop_sample(struct faulting_thread *thread)
{
	if (thread->sample)
		item_drop(thread->sample);
	free(TAKE(thread->sample));
}

static void thread_destroy(struct faulting_thread *thread)
{
	if (thread)
		drop_sample(thread);
	free(thread);
}

static void end_fault(struct heap_resident *resident, struct faulting_thread *thread,
		      const struct sample_fields *fault)
{
	uint64_t size = MAX(fault->data_page_size, resident->page_size);
	uint64_t page = fault->addr / size * size;
	uint64_t *bytes = &thread->unsampled_bytes[size > resident->page_size];
	*bytes += size;
	if (thread->sample && thread->sample->fields.addr == fault->addr) {
		heap_blocks_add(&resident->blocks, thread->sample,
				(struct new_block){ page, size, *bytes });
		*bytes = 0;
	} else {
		heap_blocks_free(&resident->blocks, fault->pid, page);
	}
}

static void take_fault(struct heap_resident *resident, const struct stage_item *item)
{
	struct id_entry *entry = id_map_put(&resident->threads, item->fields.tid);
	struct faulting_thread *thread = entry->pointer =
		entry->pointer ?: NEW(struct faulting_thread);
	bool begins = heap_event_kind(item->record.event) == HEAP_ALLOC;
	if (!begins)
		end_fault(resident, thread, &item->fields);
	drop_sample(thread);
	if (begins) {
		item_hold(item);
		thread->sample = memory_copy(item, sizeof *item);
	}
}

// A process that has exited reads as empty, and keeps what it had at the last poll.
static void poll_process(struct heap_resident *resident, int32_t pid,
			 const struct heap_process *process)
{
	SCOPED(memory_release) char *path = string_printf("/proc/%d/pagemap", pid);
	SCOPED(fd_release) int fd = open(path, O_RDONLY | O_CLOEXEC);
	SCOPED(vector_release) u64_vector gone = { 0 };
	id_map_for_each(block, &process->blocks) {
		uint64_t flags;
		off_t offset = (off_t)(block->key / resident->page_size * sizeof flags);
		if (fd < 0 || pread(fd, &flags, sizeof flags, offset) != sizeof flags)
			break;
		if (!(flags & PAGE_IS_PRESENT_OR_SWAPPED))
			vector_push(&gone, block->key);
	}
	vector_for_each(page, &gone)
		heap_blocks_free(&resident->blocks, pid, *page);
}

static void poll_pages(struct heap_resident *resident)
{
	uint64_t began_ns = monotonic_ns();
	id_map_for_each(entry, &resident->blocks.processes) {
		const struct heap_process *process = entry->pointer;
		if (process->blocks.count)
			poll_process(resident, (int32_t)entry->key, process);
	}
	resident->next_poll_ns = began_ns + POLL_COST_DIVISOR * (monotonic_ns() - began_ns);
}

// A sample that is held keeps its part of a ring from being used again.
static void drop_stale_samples(struct heap_resident *resident, uint64_t now_ns)
{
	id_map_for_each(entry, &resident->threads) {
		struct faulting_thread *thread = entry->pointer;
		if (thread->sample &&
		    thread->sample->record.time_ns + LONGEST_FAULT_MS * NS_PER_MS < now_ns)
			drop_sample(thread);
	}
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct heap_resident *resident = CONTAINER_OF(stage, struct heap_resident, stage);
	uint32_t type = item->record.type;
	heap_blocks_follow(&resident->blocks, item);
	if (type == PERF_RECORD_SAMPLE && heap_event_kind(item->record.event)) {
		take_fault(resident, item);
		return;
	}
	if (type == PERF_RECORD_EXIT) {
		thread_destroy(id_map_get(&resident->threads, item->side.task.tid));
		id_map_remove(&resident->threads, item->side.task.tid);
	} else if (type == RECORD_FINISHED_ROUND || type == RECORD_END) {
		drop_stale_samples(resident, item->record.time_ns);
		if (type == RECORD_END || monotonic_ns() >= resident->next_poll_ns)
			poll_pages(resident);
	}
	stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct heap_resident *resident = CONTAINER_OF(stage, struct heap_resident, stage);
	id_map_for_each(entry, &resident->threads)
		thread_destroy(entry->pointer);
	id_map_deinit(&resident->threads);
	heap_blocks_deinit(&resident->blocks);
	free(resident);
}

struct stage *heap_resident_create(const struct recording *recording, struct stage *next)
{
	struct heap_resident *resident = NEW(struct heap_resident);
	*resident = (struct heap_resident){ { put, destroy, next },
					    { next, { recording } },
					    .page_size = (uint64_t)getpagesize() };
	return &resident->stage;
}
