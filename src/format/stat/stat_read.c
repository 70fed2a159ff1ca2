#include <inttypes.h>
#include <math.h>

#include "base/containers/string_table.h"
#include "base/text.h"
#include "base/units.h"
#include "format/stat/stat_file.h"
#include "format/stat/topology.h"

#define FIRST_SPLITS SPLIT_CPU, SPLIT_NONE, SPLIT_SOCKET, SPLIT_DIE
#define LAST_SPLITS SPLIT_CORE, SPLIT_THREAD, SPLIT_NONE, SPLIT_NODE

const enum count_split splits_by_number[SPLIT_NUMBERINGS][SPLIT_NUMBERS] = {
	[SPLITS_OF_6_1] = { FIRST_SPLITS, LAST_SPLITS, SPLIT_NONE, SPLIT_NONE },
	[SPLITS_OF_6_5] = { FIRST_SPLITS, SPLIT_CACHE, LAST_SPLITS, SPLIT_NONE },
	[SPLITS_OF_6_9] = { FIRST_SPLITS, SPLIT_CLUSTER, SPLIT_CACHE, LAST_SPLITS },
};

struct stat_reader {
	const struct recording *recording;
	struct stat_config *config;
	struct count_sink *sink;
	struct count_table table;
	struct id_map cells; // From a counter, CPU and thread to one more than the cell's index.
	uint64_t rounds;
};

// perf's pipe has no sections, so there it shows only in events that take no samples.
bool recording_holds_counts(const struct recording *recording)
{
	bool only_counts = recording->layout.pipe && recording->events.count;
	vector_for_each(event, &recording->events)
		only_counts &= !(*event)->attr.sample_type && !(*event)->attr.sample_period;
	return only_counts || recording->features[FEATURE_STAT].bytes;
}

struct stat_reader *stat_reader_create(const struct recording *recording,
				       struct stat_config *config, struct count_sink *sink)
{
	*config = (struct stat_config){ .split = SPLIT_NONE };
	struct stat_reader *reader = NEW(struct stat_reader);
	*reader = (struct stat_reader){ recording, config, sink };
	return reader;
}

void stat_reader_destroy(struct stat_reader *reader)
{
	if (!reader)
		return;
	count_table_deinit(&reader->table);
	id_map_deinit(&reader->cells);
	free(reader);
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

static bool is_before_6_9(const char *version)
{
	return version && text_starts_with(version, "6.") && strtol(version + 2, NULL, 10) < 9;
}

static void read_config(struct stat_reader *reader, struct cursor *body)
{
	struct stat_config *config = reader->config;
	uint64_t split = SPLIT_NUMBERS;
	int numbering = SPLITS_OF_6_1;
	for (uint64_t count = cursor_u64(body); count && !body->failed; count--) {
		uint64_t term = cursor_u64(body), value = cursor_u64(body);
		if (term == STAT_TERM_SPLIT) {
			split = value;
		} else if (term == STAT_TERM_INTERVAL_MS) {
			config->interval_ns = (uint32_t)value * NS_PER_MS;
		} else if (term == STAT_TERM_SCALE) {
			config->no_scale = !value;
		} else if (term == STAT_TERM_CACHE_LEVEL) {
			config->cache_level = value <= MAX_CACHE_LEVEL ? (int)value : 0;
			numbering = is_before_6_9(reader->recording->host.tool_version) ?
					    SPLITS_OF_6_5 :
					    SPLITS_OF_6_9;
		}
	}
	if (split < SPLIT_NUMBERS)
		config->split = splits_by_number[numbering][split];
}

static struct error *read_count(struct stat_reader *reader, struct cursor *body)
{
	uint64_t id = cursor_u64(body);
	int32_t cpu = (int32_t)cursor_u32(body);
	uint32_t thread = cursor_u32(body);
	struct counter *counter = find_counter(reader, id);
	if (!counter)
		return error_create(0, "no event has the id %" PRIu64, id);
	if (cpu < -1 || cpu >= MAX_COUNTED_CPUS - 1 || thread >= reader->table.threads.count)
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
		counters[i].leader = reader->recording->events.items[i]->leader;
		size_t known = names.strings.count;
		uint32_t name = string_table_id(&names, counters[i].name);
		if (name == known)
			first_by_name[name] = i;
		else if (counters[first_by_name[name]].attr.type != counters[i].attr.type)
			counters[i].merged_into = first_by_name[name];
	}
}

static struct error *read_round(struct stat_reader *reader, struct cursor *body)
{
	struct count_round round = { .is_final = cursor_u64(body) };
	round.time_ns = cursor_u64(body);
	if (body->failed)
		return NULL;
	if (!reader->rounds++) {
		name_counters(reader);
		topology_read(reader->recording, &reader->table);
	}
	struct error *err = reader->sink->round(reader->sink, &reader->table, &round);
	vector_for_each(counter, &reader->table.counters)
		vector_for_each(cell, &counter->cells)
			cell->before = cell->now;
	return err;
}

struct error *stat_reader_take(struct stat_reader *reader, const struct record *record)
{
	struct cursor body = record_cursor(record);
	struct error *err = NULL;
	if (record->type == RECORD_EVENT_UPDATE)
		read_update(reader, &body);
	else if (record->type == RECORD_THREAD_MAP)
		read_threads(reader, &body);
	else if (record->type == RECORD_STAT_CONFIG)
		read_config(reader, &body);
	else if (record->type == RECORD_STAT)
		err = read_count(reader, &body);
	else if (record->type == RECORD_STAT_ROUND && (err = read_round(reader, &body)))
		return err;
	if (!err && body.failed)
		err = error_create(0, "damaged");
	return error_wrap(err, "%s record at %#" PRIx64, record_type_name(record->type),
			  record->file_offset);
}

struct error *stat_file_read(struct source *source, struct stat_config *config,
			     struct count_sink *sink)
{
	SCOPED(stat_reader_release)
	struct stat_reader *reader = stat_reader_create(source->recording, config, sink);
	for (;;) {
		struct record record;
		struct error *err = source->next(source, &record);
		if (!err && record.type == RECORD_END)
			break;
		if (err || (err = stat_reader_take(reader, &record)))
			return err;
	}
	return reader->rounds ?
		       NULL :
		       error_hint(error_create(0, "it holds no counts"),
				  "'dwell stat record' makes such a file; for samples, use "
				  "'dwell report'");
}
