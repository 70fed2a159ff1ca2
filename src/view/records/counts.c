#include "view/records/counts.h"

#include <inttypes.h>

#include "base/units.h"
#include "view/records/records.h"
#include "view/text/put.h"

struct event_counts {
	uint64_t samples, lost_samples;
};

void record_counts_deinit(struct record_counts *counts)
{
	vector_deinit(&counts->by_event);
}

static struct event_counts *counts_of(struct record_counts *counts, const struct event_desc *event)
{
	while (counts->by_event.count <= event->index)
		vector_add(&counts->by_event);
	return &counts->by_event.items[event->index];
}

void record_counts_add(struct record_counts *counts, const struct record *record)
{
	if (record->type >= RECORD_COMMAND_LINE)
		return; // It is part of another record.
	counts->total++;
	if (record->type < ARRAY_SIZE(counts->by_type) && record_type_name(record->type))
		counts->by_type[record->type]++;
	else
		counts->unknown++;
	struct cursor body = record_cursor(record);
	if (record->event && record->type == PERF_RECORD_SAMPLE)
		counts_of(counts, record->event)->samples++;
	else if (record->event && record->type == PERF_RECORD_LOST_SAMPLES)
		counts_of(counts, record->event)->lost_samples += cursor_u64(&body);
}

static void put_count(struct buffer *out, const char *name, uint64_t count, uint64_t total)
{
	if (!count)
		return;
	buffer_printf(out, "%16s events: %10" PRIu64, name, count);
	if (total)
		buffer_printf(out, "  (%4.1f%%)", percent_of(count, total));
	buffer_put_u8(out, '\n');
}

void record_counts_put(struct buffer *out, const struct record_counts *counts,
		       const struct recording *recording)
{
	buffer_printf(out, "\nAggregated stats:\n%16s events: %10" PRIu64 "\n", "TOTAL",
		      counts->total);
	for (uint32_t type = 1; type < ARRAY_SIZE(counts->by_type); type++)
		put_count(out, record_type_name(type), counts->by_type[type], counts->total);
	put_count(out, "UNKNOWN", counts->unknown, counts->total);
	for (size_t i = 0; i < counts->by_event.count; i++) {
		const struct event_counts *event = &counts->by_event.items[i];
		if (!event->samples && !event->lost_samples)
			continue;
		put_printable_line(out, "%s stats:", recording->events.items[i]->name);
		put_count(out, "SAMPLE", event->samples, 0);
		put_count(out, "LOST_SAMPLES", event->lost_samples, 0);
	}
}

struct error *record_counts_print(FILE *out, struct source *source)
{
	SCOPED(record_counts_deinit) struct record_counts counts = { 0 };
	struct record record;
	struct error *err;
	while (!(err = source->next(source, &record)) && record.type != RECORD_END)
		record_counts_add(&counts, &record);
	if (err)
		return err;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	record_counts_put(&text, &counts, source->recording);
	fputs(buffer_text(&text), out);
	return NULL;
}
