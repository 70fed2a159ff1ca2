#include <inttypes.h>
#include <math.h>

#include "base/string_table.h"
#include "base/text.h"
#include "base/units.h"
#include "format/file/features.h"
#include "format/stat/stat_file.h"

enum { MAX_CPUS = 1 << 16 };

struct stat_reader {
	const struct recording *recording;
	struct stat_config *config;
	struct count_table table;
	struct id_map cells; // From a counter, CPU and thread to one more than the cell's index.
	uint64_t rounds;
};

static void stat_reader_deinit(struct stat_reader *reader)
{
	count_table_deinit(&reader->table);
	id_map_deinit(&reader->cells);
}

// In pipe mode, events arrive among the records.
static void add_new_counters(struct stat_reader *reader)
{
	while (reader->table.counters.count < reader->recording->events.count) {
		const struct event_desc *event =
			reader->recording->events.items[reader->table.counters.count];
		count_table_add(&reader->table, event->name, &event->attr);
	}
}

static struct counter *find_counter(struct stat_reader *reader, uint64_t id)
{
	const struct event_desc *event = recording_find_event(reader->recording, id);
	add_new_counters(reader);
	return event ? &reader->table.counters.items[event->index] : NULL;
}

static void read_update(struct stat_reader *reader, struct cursor *body)
{
	uint64_t kind = cursor_u64(body);
	struct counter *counter = find_counter(reader, cursor_u64(body));
	if (counter && kind == EVENT_UPDATE_UNIT) {
		free(counter->unit);
		counter->unit = string_copy_n(cursor_string(body), 64);
	} else if (counter && kind == EVENT_UPDATE_SCALE) {
		uint64_t bits = cursor_u64(body);
		memcpy(&counter->scale, &bits, sizeof bits);
		body->failed |= !isfinite(counter->scale);
	}
}

static void read_threads(struct stat_reader *reader, struct cursor *body)
{
	// Cells refer to the first map, and perf ignores a second too.
	uint64_t count = reader->table.threads.count ? 0 : cursor_u64(body);
	for (; count && !body->failed; count--) {
		struct counted_thread *thread = vector_add(&reader->table.threads);
		thread->tid = (int32_t)cursor_u64(body);
		cursor_read(body, thread->comm, sizeof thread->comm);
		thread->comm[sizeof thread->comm - 1] = '\0';
	}
}

static void read_config(struct stat_config *config, struct cursor *body)
{
	for (uint64_t count = cursor_u64(body); count && !body->failed; count--) {
		uint64_t term = cursor_u64(body), value = cursor_u64(body);
		if (term == STAT_TERM_SPLIT && (value <= SPLIT_THREAD || value == SPLIT_NODE))
			config->split = value;
		else if (term == STAT_TERM_INTERVAL_MS)
			config->interval_ns = (uint32_t)value * NS_PER_MS;
		else if (term == STAT_TERM_SCALE)
			config->no_scale = !value;
	}
}

static struct error *read_count(struct stat_reader *reader, struct cursor *body)
{
	uint64_t id = cursor_u64(body);
	int32_t cpu = (int32_t)cursor_u32(body);
	uint32_t thread = cursor_u32(body);
	struct counter *counter = find_counter(reader, id);
	if (!counter)
		return error_create(0, "no event has the id %" PRIu64, id);
	if (cpu < -1 || cpu >= MAX_CPUS - 1 || thread >= reader->table.threads.count)
		return error_create(0, "a count for an unknown CPU or thread");
	// Older perf wrote 0, the index of "any CPU", for the counts of a task.
	if (cpu == 0 && reader->table.threads.items[thread].tid != -1)
		cpu = -1;
	uint64_t index = counter - reader->table.counters.items;
	struct id_entry *entry =
		id_map_put(&reader->cells, index << 32 | (uint64_t)(cpu + 1) << 16 | thread);
	if (!entry->number) {
		vector_push(&counter->cells, (struct count_cell){ cpu, thread });
		entry->number = counter->cells.count;
	}
	struct count *now = &counter->cells.items[entry->number - 1].now;
	now->value = cursor_u64(body);
	now->enabled_ns = cursor_u64(body);
	now->running_ns = cursor_u64(body);
	counter->supported = true;
	return NULL;
}

static void skip_strings(struct cursor *section)
{
	for (uint32_t count = cursor_u32(section); count && !section->failed; count--)
		feature_take_string(section);
}

// Older files end before the dies, or before the cores.
static void read_topology(struct stat_reader *reader)
{
	struct cursor section = feature_cursor(reader->recording, FEATURE_CPU_TOPOLOGY);
	uint32_t count = MIN(reader->recording->host.cpus_available, MAX_CPUS);
	skip_strings(&section);
	skip_strings(&section);
	for (uint32_t cpu = 0; cpu < count && !section.failed; cpu++) {
		struct counted_cpu *place = count_table_cpu(&reader->table, cpu);
		place->core = (int32_t)cursor_u32(&section);
		place->socket = (int32_t)cursor_u32(&section);
	}
	skip_strings(&section);
	for (uint32_t cpu = 0; cpu < count && !section.failed; cpu++) {
		int32_t die = (int32_t)cursor_u32(&section);
		count_table_cpu(&reader->table, cpu)->die = MAX(die, 0);
	}
}

static void read_nodes(struct stat_reader *reader)
{
	struct cursor section = feature_cursor(reader->recording, FEATURE_NUMA_TOPOLOGY);
	size_t listed = 0;
	for (uint32_t count = cursor_u32(&section); count && !section.failed && listed < MAX_CPUS;
	     count--) {
		int32_t node = (int32_t)cursor_u32(&section);
		cursor_take(&section, 2, sizeof(uint64_t));
		SCOPED(vector_release) u32_vector cpus = { 0 };
		error_destroy(parse_number_list(feature_take_string(&section), &cpus));
		vector_for_each(cpu, &cpus)
			if (*cpu < reader->table.topology.count)
				reader->table.topology.items[*cpu].node = node;
		listed += cpus.count;
	}
}

// The file does not say which events are instances of one, but those share a name and differ in
// PMU.
static void name_counters(struct stat_reader *reader)
{
	SCOPED(string_table_deinit) struct string_table names = { 0 };
	add_new_counters(reader);
	SCOPED(memory_release)
	uint32_t *first_by_name = memory_alloc(reader->table.counters.count, sizeof *first_by_name);
	struct counter *counters = reader->table.counters.items;
	for (uint32_t i = 0; i < reader->table.counters.count; i++) {
		free(counters[i].name);
		counters[i].name = string_copy(reader->recording->events.items[i]->name);
		size_t known = names.strings.count;
		uint32_t name = string_table_id(&names, counters[i].name);
		if (name == known)
			first_by_name[name] = i;
		else if (counters[first_by_name[name]].attr.type != counters[i].attr.type)
			counters[i].merged_into = first_by_name[name];
	}
}

static struct error *read_round(struct stat_reader *reader, struct cursor *body,
				struct count_sink *sink)
{
	struct count_round round = { .is_final = cursor_u64(body) };
	round.time_ns = cursor_u64(body);
	if (body->failed)
		return NULL;
	if (!reader->rounds++) {
		name_counters(reader);
		read_topology(reader);
		read_nodes(reader);
	}
	struct error *err = sink->round(sink, &reader->table, &round);
	vector_for_each(counter, &reader->table.counters)
		vector_for_each(cell, &counter->cells)
			cell->before = cell->now;
	return err;
}

static struct error *read_record(struct stat_reader *reader, const struct record *record,
				 struct count_sink *sink)
{
	struct cursor body = record_cursor(record);
	struct error *err = NULL;
	if (record->type == RECORD_EVENT_UPDATE)
		read_update(reader, &body);
	else if (record->type == RECORD_THREAD_MAP)
		read_threads(reader, &body);
	else if (record->type == RECORD_STAT_CONFIG)
		read_config(reader->config, &body);
	else if (record->type == RECORD_STAT)
		err = read_count(reader, &body);
	else if (record->type == RECORD_STAT_ROUND && (err = read_round(reader, &body, sink)))
		return err;
	if (!err && body.failed)
		err = error_create(0, "damaged");
	return error_wrap(err, "%s record at %#" PRIx64, record_type_name(record->type),
			  record->file_offset);
}

struct error *stat_file_read(struct source *source, struct stat_config *config,
			     struct count_sink *sink)
{
	*config = (struct stat_config){ .split = SPLIT_NONE };
	SCOPED(stat_reader_deinit) struct stat_reader reader = { source->recording, config };
	for (;;) {
		struct record record;
		struct error *err = source->next(source, &record);
		if (!err && record.type == RECORD_END)
			break;
		if (err || (err = read_record(&reader, &record, sink)))
			return err;
	}
	return reader.rounds ? NULL :
			       error_hint(error_create(0, "it holds no counts"),
					  "'dwell stat record' makes such a file; for samples, use "
					  "'dwell report'");
}
