#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "format/file/writer.h"
#include "format/stat/stat_file.h"
#include "format/stat/topology.h"

struct stat_writer {
	const char *path;
	struct recording *recording;
	struct stat_config config;
	struct writer *writer;
};

struct stat_writer *stat_writer_create(const char *path, struct recording *host,
				       const struct stat_config *config)
{
	struct stat_writer *writer = NEW(struct stat_writer);
	*writer = (struct stat_writer){ path, host, *config };
	return writer;
}

void stat_writer_destroy(struct stat_writer *writer)
{
	if (!writer)
		return;
	writer_destroy(writer->writer);
	recording_destroy(writer->recording);
	free(writer);
}

static uint64_t id_of(const struct count_table *table, const struct counter *counter)
{
	return counter - table->counters.items + 1;
}

static void describe_events(struct recording *recording, const struct count_table *table,
			    bool is_pipe)
{
	vector_for_each(counter, &table->counters) {
		struct perf_event_attr attr = counter->attr;
		// perf needs it in a file, and in a pipe takes it for a sign of samples.
		attr.sample_type = is_pipe ? 0 : PERF_SAMPLE_IDENTIFIER;
		struct event_desc *event = recording_add_event(recording, &attr, counter->name);
		recording_add_id(recording, event, id_of(table, counter));
		// A file's groups have no gaps, where a weak group may.
		struct event_desc *leader = recording->events.items[counter->leader];
		if (leader->index + leader->group_size == event->index) {
			event->leader = leader->index;
			leader->group_size++;
		}
		if (counter->tracepoint_format) {
			event->tracepoint_system = string_copy(counter->tracepoint_system);
			event->tracepoint_format = string_copy(counter->tracepoint_format);
		}
	}
}

static void put_cpu_list(struct buffer *out, const u32_vector *cpus)
{
	buffer_put_u16(out, CPU_MAP_LIST);
	buffer_put_u16(out, MAX(cpus->count, 1));
	vector_for_each(cpu, cpus)
		buffer_put_u16(out, *cpu);
	if (!cpus->count)
		buffer_put_u16(out, UINT16_MAX);
}

static size_t begin_update(struct buffer *out, uint64_t kind, uint64_t id)
{
	size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);
	buffer_put_u64(out, kind);
	buffer_put_u64(out, id);
	return start;
}

static void put_updates(struct buffer *out, const struct count_table *table,
			const struct counter *counter)
{
	uint64_t id = id_of(table, counter);
	if (counter->unit) {
		size_t start = begin_update(out, EVENT_UPDATE_UNIT, id);
		buffer_put_string(out, counter->unit);
		record_end(out, start);
	}
	if (counter->scale != 1) {
		size_t start = begin_update(out, EVENT_UPDATE_SCALE, id);
		buffer_put(out, &counter->scale, sizeof counter->scale);
		record_end(out, start);
	}
	SCOPED(vector_release) u32_vector cpus = { 0 };
	vector_for_each(cell, &counter->cells)
		if (cell->cpu >= 0)
			vector_push(&cpus, cell->cpu);
	if (cpus.count != table->cpus.count) {
		size_t start = begin_update(out, EVENT_UPDATE_CPUS, id);
		put_cpu_list(out, &cpus);
		record_end(out, start);
	}
}

static struct error *put_maps(struct buffer *out, const struct count_table *table)
{
	size_t start = record_begin(out, RECORD_THREAD_MAP, 0);
	buffer_put_u64(out, table->threads.count);
	vector_for_each(thread, &table->threads) {
		buffer_put_u64(out, (int64_t)thread->tid);
		buffer_put(out, thread->comm, sizeof thread->comm);
	}
	if (!record_end(out, start))
		return error_hint(
			error_create(0, "a file cannot list %zu threads", table->threads.count),
			"the format allows 2,729; count with -a or -G, or save -x output");
	start = record_begin(out, RECORD_CPU_MAP, 0);
	put_cpu_list(out, &table->cpus);
	record_end(out, start);
	return NULL;
}

// In the oldest numbering that has the split.
static void put_config(struct buffer *out, const struct stat_config *config)
{
	bool is_new = config->split == SPLIT_CLUSTER || config->split == SPLIT_CACHE;
	uint64_t split = 0;
	while (splits_by_number[is_new ? SPLITS_OF_6_9 : SPLITS_OF_6_1][split] != config->split)
		split++;
	const uint64_t values[STAT_TERMS] = {
		[STAT_TERM_SPLIT] = split,
		[STAT_TERM_INTERVAL_MS] = (config->interval_ns + NS_PER_MS - 1) / NS_PER_MS,
		[STAT_TERM_SCALE] = !config->no_scale,
		[STAT_TERM_CACHE_LEVEL] = config->cache_level ?: MAX_CACHE_LEVEL + 1,
	};
	size_t terms = is_new ? STAT_TERMS : STAT_TERM_CACHE_LEVEL;
	size_t start = record_begin(out, RECORD_STAT_CONFIG, 0);
	buffer_put_u64(out, terms);
	for (size_t term = 0; term < terms; term++) {
		buffer_put_u64(out, term);
		buffer_put_u64(out, values[term]);
	}
	record_end(out, start);
}

static struct error *start_file(struct stat_writer *writer, const struct count_table *table,
				struct buffer *out)
{
	vector_for_each(counter, &table->counters)
		put_updates(out, table, counter);
	int fd = -1;
	struct error *err = put_maps(out, table);
	if (!err)
		err = output_file_create(writer->path, NULL, &fd);
	if (err)
		return err;
	put_config(out, &writer->config);
	bool is_pipe = text_equal(writer->path, "-");
	describe_events(writer->recording, table, is_pipe);
	topology_write(writer->recording, table);
	recording_set_feature(writer->recording, FEATURE_STAT, NULL, 0);
	struct writer_settings settings = { .path = writer->path,
					    .pipe = is_pipe,
					    .no_extras = true };
	return writer_create(fd, writer->recording, &settings, &writer->writer);
}

static void put_counts(struct buffer *out, const struct count_table *table,
		       const struct count_round *round)
{
	vector_for_each(counter, &table->counters) {
		for (size_t i = 0; counter->supported && i < counter->cells.count; i++) {
			const struct count_cell *cell = &counter->cells.items[i];
			size_t start = record_begin(out, RECORD_STAT, 0);
			buffer_put_u64(out, id_of(table, counter));
			buffer_put_u32(out, cell->cpu);
			buffer_put_u32(out, cell->thread);
			buffer_put_u64(out, cell->now.value);
			buffer_put_u64(out, cell->now.enabled_ns);
			buffer_put_u64(out, cell->now.running_ns);
			record_end(out, start);
		}
	}
	size_t start = record_begin(out, RECORD_STAT_ROUND, 0);
	buffer_put_u64(out, round->is_final);
	buffer_put_u64(out, round->time_ns);
	record_end(out, start);
}

struct error *stat_writer_put_round(struct stat_writer *writer, const struct count_table *table,
				    const struct count_round *round)
{
	SCOPED(buffer_deinit) struct buffer records = { 0 };
	struct error *err = writer->writer ? NULL : start_file(writer, table, &records);
	if (err)
		return err;
	if (!round->is_final || !writer->config.interval_ns)
		put_counts(&records, table, round);
	err = writer_put_encoded(writer->writer, records.bytes, records.size);
	if (err)
		return err;
	return round->is_final ? writer_finish(writer->writer) : writer_end_round(writer->writer);
}
