#include "capture/heap/reports.h"

#include <math.h>

#include "capture/heap/abi.h"
#include "capture/heap/blocks.h"
#include "format/heap.h"

// The target chooses its registers, and periods must not add up to more than 64 bits.
#define MAX_SAMPLE_BYTES 0x1p47

struct heap_reports {
	struct stage stage;
	struct heap_blocks blocks;
	struct notes *notes;
};

static bool read_report(const struct sample_regs *regs, struct heap_report *out)
{
	uint64_t values[HEAP_REPORT_REGISTER_COUNT];
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		uint64_t bit = UINT64_C(1) << HEAP_REPORT_REGISTERS[i];
		size_t index = __builtin_popcountll(regs->mask & (bit - 1));
		if (!(regs->mask & bit) || index >= regs->values.count)
			return false;
		values[i] = word_at(&regs->values, index);
	}
	*out = (struct heap_report){ values[0], values[1], values[2], values[3] };
	return true;
}

// A block's size over the chance that it had. The sum of that is, on average, the sum of all sizes.
static uint64_t bytes_it_stands_for(const struct heap_report *report)
{
	double size = (double)report->size;
	double interval = (double)(report->kind_and_interval >> REPORT_KIND_BITS);
	double thinning = MAX((double)report->thinning / THINNING_ONE, 1);
	return (uint64_t)MIN(size / -expm1(-size / MAX(interval, 1)) * thinning + 0.5,
			     MAX_SAMPLE_BYTES);
}

static void take_report(struct heap_reports *reports, struct stage_item *item)
{
	struct heap_blocks *blocks = &reports->blocks;
	int32_t pid = item->fields.pid;
	struct heap_report report;
	if (!read_report(&item->fields.stack.regs, &report))
		return;
	enum heap_report_kind kind = report.kind_and_interval % (1 << REPORT_KIND_BITS);
	if (kind == REPORT_FREE)
		heap_blocks_free(blocks, pid, report.address);
	else if (kind == REPORT_UNMAP)
		heap_blocks_unmap(blocks, pid, report.address, report.size);
	if (kind < REPORT_ALLOC || kind > REPORT_ALLOC_UNTRACKED || !report.size ||
	    (double)report.size > MAX_SAMPLE_BYTES ||
	    heap_event_kind(item->record.event) != HEAP_ALLOC)
		return;
	heap_blocks_add(blocks, item,
			(struct new_block){ report.address, report.size,
					    bytes_it_stands_for(&report), kind == REPORT_MAP });
	if (kind == REPORT_ALLOC_UNTRACKED) {
		heap_blocks_free(blocks, pid, report.address);
		notes_add(
			reports->notes,
			"a process holds more sampled blocks than can be followed, so heap-live is too low; sample fewer, as with --heap=4M");
	}
}

static void put(struct stage *stage, struct stage_item *item)
{
	struct heap_reports *reports = CONTAINER_OF(stage, struct heap_reports, stage);
	heap_blocks_follow(&reports->blocks, item);
	if (item->record.type == PERF_RECORD_SAMPLE && heap_event_kind(item->record.event))
		take_report(reports, item);
	else
		stage_pass(stage, item);
}

static void destroy(struct stage *stage)
{
	struct heap_reports *reports = CONTAINER_OF(stage, struct heap_reports, stage);
	heap_blocks_deinit(&reports->blocks);
	free(reports);
}

struct stage *heap_reports_create(const struct recording *recording, struct notes *notes,
				  struct stage *next)
{
	struct heap_reports *reports = NEW(struct heap_reports);
	*reports = (struct heap_reports){ { put, destroy, next }, { next, { recording } }, notes };
	return &reports->stage;
}
