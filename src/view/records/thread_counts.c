#include <inttypes.h>

#include "view/records/records.h"
#include "view/text/put.h"

struct thread_counts {
	u64_vector threads; // Each a pid above a tid, in order of appearance.
	struct id_map row_by_thread;
	struct id_map values; // By row above event index.
	struct id_map widths; // By the index of each event that was read.
};

static void thread_counts_deinit(struct thread_counts *counts)
{
	vector_deinit(&counts->threads);
	id_map_deinit(&counts->row_by_thread);
	id_map_deinit(&counts->values);
	id_map_deinit(&counts->widths);
}

static int digits_of(uint64_t value)
{
	return snprintf(NULL, 0, "%" PRIu64, value);
}

static void add_read(struct thread_counts *counts, const struct recording *recording,
		     const struct record *record)
{
	struct cursor body = record_cursor(record);
	uint64_t thread = (uint64_t)cursor_u32(&body) << 32;
	thread |= cursor_u32(&body);
	struct counter_values values;
	counter_values_decode(&body, record->event->attr.read_format, &values);
	if (!id_map_find(&counts->row_by_thread, thread)) {
		id_map_put(&counts->row_by_thread, thread)->number = counts->threads.count;
		vector_push(&counts->threads, thread);
	}
	uint64_t row = id_map_put(&counts->row_by_thread, thread)->number;
	for (size_t i = 0; i < values.count; i++) {
		struct counter_value counter = counter_value_at(&values, i);
		const struct event_desc *event = recording_find_event(recording, counter.id);
		event = event ? event : record->event;
		uint64_t sum = id_map_put(&counts->values, row << 32 | event->index)->number +=
			counter.value;
		struct id_entry *width = id_map_put(&counts->widths, event->index);
		width->number =
			MAX(width->number, MAX(strlen(event->name), (size_t)digits_of(sum)));
	}
}

// The heading is the row past the last.
static void put_row(struct buffer *out, const struct thread_counts *counts,
		    const struct recording *recording, uint64_t row, int id_width)
{
	bool is_heading = row == counts->threads.count;
	if (is_heading)
		buffer_printf(out, "# %*s  %*s", id_width, "PID", id_width, "TID");
	else
		buffer_printf(out, "  %*d  %*d", id_width,
			      (int32_t)(counts->threads.items[row] >> 32), id_width,
			      (int32_t)counts->threads.items[row]);
	vector_for_each(event, &recording->events) {
		const struct id_entry *width = id_map_find(&counts->widths, (*event)->index);
		const struct id_entry *value =
			id_map_find(&counts->values, row << 32 | (*event)->index);
		if (!width)
			continue;
		buffer_put_text(out, "  ");
		if (is_heading)
			put_name(out, (*event)->name, (int)width->number);
		else
			put_decimal(out, value ? value->number : 0, (int)width->number);
	}
	buffer_put_u8(out, '\n');
}

struct error *thread_counts_print(FILE *out, struct source *source)
{
	SCOPED(thread_counts_deinit) struct thread_counts counts = { 0 };
	struct record record;
	struct error *err;
	while (!(err = source->next(source, &record)) && record.type != RECORD_END)
		if (record.type == PERF_RECORD_READ && record.event)
			add_read(&counts, source->recording, &record);
	if (err)
		return err;
	int id_width = (int)strlen("PID");
	vector_for_each(thread, &counts.threads)
		id_width = MAX(id_width, digits_of(MAX(*thread >> 32, (uint32_t)*thread)));
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_row(&text, &counts, source->recording, counts.threads.count, id_width);
	for (size_t row = 0; row < counts.threads.count; row++)
		put_row(&text, &counts, source->recording, row, id_width);
	fputs(buffer_text(&text), out);
	return NULL;
}
