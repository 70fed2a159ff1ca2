#include "capture/heap/blocks.h"

#include "base/containers/search.h"
#include "format/heap.h"

struct heap_block {
	uint64_t number, bytes;
};

// What is left of a mapping, or one piece of that.
struct heap_range {
	uint64_t start, end;
	struct heap_block block;
};

static void release(struct heap_blocks *blocks, struct heap_block block, bool at_exit)
{
	struct heap_release record = { block.number, blocks->outbox.time_ns, block.bytes, at_exit };
	heap_release_encode(&record, &blocks->outbox.encoded);
	outbox_send(&blocks->outbox, blocks->next);
}

static void process_destroy(struct heap_process *process)
{
	id_map_for_each(entry, &process->blocks)
		free(entry->pointer);
	id_map_deinit(&process->blocks);
	id_map_deinit(&process->threads);
	vector_deinit(&process->ranges);
	free(process);
}

void heap_blocks_deinit(struct heap_blocks *blocks)
{
	id_map_for_each(entry, &blocks->processes)
		process_destroy(entry->pointer);
	id_map_deinit(&blocks->processes);
}

static struct heap_process *get_process(struct heap_blocks *blocks, int32_t pid)
{
	struct id_entry *entry = id_map_put(&blocks->processes, pid);
	if (!entry->pointer)
		entry->pointer = NEW(struct heap_process);
	return entry->pointer;
}

static void end_process(struct heap_blocks *blocks, int32_t pid, bool at_exit)
{
	struct heap_process *process = id_map_get(&blocks->processes, pid);
	if (!process)
		return;
	id_map_for_each(entry, &process->blocks)
		release(blocks, *(struct heap_block *)entry->pointer, at_exit);
	vector_for_each(range, &process->ranges)
		release(blocks, range->block, at_exit);
	process_destroy(process);
	id_map_remove(&blocks->processes, pid);
}

static void take_exit(struct heap_blocks *blocks, const struct task_record *task)
{
	struct heap_process *process = id_map_get(&blocks->processes, task->pid);
	if (!process)
		return;
	id_map_remove(&process->threads, task->tid);
	if (!process->threads.count)
		end_process(blocks, task->pid, true);
}

void heap_blocks_follow(struct heap_blocks *blocks, const struct stage_item *item)
{
	const struct side_record *side = &item->side;
	uint32_t type = item->record.type;
	blocks->outbox.time_ns = MAX(blocks->outbox.time_ns, item->record.time_ns);
	if (type == PERF_RECORD_EXIT) {
		take_exit(blocks, &side->task);
	} else if (type == PERF_RECORD_FORK) {
		if (side->task.pid == side->task.tid && !side->task.synthesized)
			end_process(blocks, side->task.pid, false); // One whose exit was lost.
		id_map_put(&get_process(blocks, side->task.pid)->threads, side->task.tid);
	} else if (type == PERF_RECORD_COMM && side->comm.is_exec) {
		end_process(blocks, side->comm.pid, false);
		id_map_put(&get_process(blocks, side->comm.pid)->threads, side->comm.tid);
	}
}

// The position of the first range that ends after an address.
static size_t find_range(const struct heap_process *process, uint64_t address)
{
	return partition_point(i, process->ranges.count, process->ranges.items[i].end <= address);
}

static void insert_range(struct heap_process *process, size_t at, struct heap_range range)
{
	vector_reserve(&process->ranges, 1);
	struct heap_range *place = &process->ranges.items[at];
	memmove(place + 1, place, (process->ranges.count++ - at) * sizeof *place);
	*place = range;
}

// If a range spans the address, it becomes two that share its bytes. Returns the position of the
// first range from that address on.
static size_t split_at(struct heap_process *process, uint64_t address)
{
	size_t at = find_range(process, address);
	if (at == process->ranges.count || process->ranges.items[at].start >= address)
		return at;
	struct heap_range *low = &process->ranges.items[at], high = *low;
	high.start = low->end = address;
	low->block.bytes = (uint64_t)((unsigned __int128)high.block.bytes * (address - low->start) /
				      (high.end - low->start));
	high.block.bytes -= low->block.bytes;
	insert_range(process, at + 1, high);
	return at + 1;
}

static uint64_t page_end(uint64_t start, uint64_t size)
{
	uint64_t mask = (uint64_t)getpagesize() - 1, end;
	return __builtin_add_overflow(start, size | mask, &end) ? UINT64_MAX :
								  (start + size + mask) & ~mask;
}

void heap_blocks_unmap(struct heap_blocks *blocks, int32_t pid, uint64_t start, uint64_t size)
{
	struct heap_process *process = id_map_get(&blocks->processes, pid);
	if (!process || !process->ranges.count || !size || start % (uint64_t)getpagesize())
		return;
	size_t first = split_at(process, start), end = split_at(process, page_end(start, size));
	struct heap_range *ranges = process->ranges.items;
	for (size_t i = first; i < end; i++)
		release(blocks, ranges[i].block, false);
	memmove(ranges + first, ranges + end, (process->ranges.count - end) * sizeof *ranges);
	process->ranges.count -= end - first;
}

void heap_blocks_free(struct heap_blocks *blocks, int32_t pid, uint64_t address)
{
	struct heap_process *process = id_map_get(&blocks->processes, pid);
	SCOPED(memory_release)
	struct heap_block *block = process ? id_map_get(&process->blocks, address) : NULL;
	if (!block)
		return;
	release(blocks, *block, false);
	id_map_remove(&process->blocks, address);
}

void heap_blocks_add(struct heap_blocks *blocks, struct stage_item *sample, struct new_block block)
{
	struct sample_fields *fields = &sample->fields;
	struct heap_process *process = get_process(blocks, fields->pid);
	struct heap_block numbered = { ++blocks->last_number, block.bytes };
	if (block.is_mapping && block.address % (uint64_t)getpagesize() == 0) {
		heap_blocks_unmap(blocks, fields->pid, block.address, block.size);
		insert_range(process, find_range(process, block.address),
			     (struct heap_range){ block.address,
						  page_end(block.address, block.size), numbered });
	} else {
		heap_blocks_free(blocks, fields->pid, block.address);
		id_map_put(&process->blocks, block.address)->pointer =
			memory_copy(&numbered, sizeof numbered);
	}
	sample->record.time_ns = fields->time_ns = blocks->outbox.time_ns;
	sample->record.misc = fields->cpumode = PERF_RECORD_MISC_USER;
	fields->addr = numbered.number;
	fields->period = block.bytes;
	fields->weight = block.size;
	blocks->next->put(blocks->next, sample);
}
