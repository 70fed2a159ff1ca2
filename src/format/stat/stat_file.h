// The perf.data of `stat record`, both ways.
#pragma once

#include "base/notes.h"
#include "format/source.h"
#include "format/stat/count_table.h"

// How the counts were shown when they were recorded.
struct stat_config {
	enum count_split split;
	uint64_t interval_ns; // Or 0.
	bool no_scale;
	int cache_level; // For SPLIT_CACHE; 0 for the last.
};

enum stat_config_term {
	STAT_TERM_SPLIT,
	STAT_TERM_INTERVAL_MS,
	STAT_TERM_SCALE,
	STAT_TERM_CACHE_LEVEL,
	STAT_TERMS,
};

// perf has twice put a new split into the middle of its numbers. Files from 6.5 on have the term
// for the cache's level.
enum { SPLITS_OF_6_1, SPLITS_OF_6_5, SPLITS_OF_6_9, SPLIT_NUMBERINGS, SPLIT_NUMBERS = 10 };
extern const enum count_split splits_by_number[SPLIT_NUMBERINGS][SPLIT_NUMBERS];

enum { EVENT_UPDATE_UNIT = 0, EVENT_UPDATE_SCALE = 1, EVENT_UPDATE_CPUS = 3 };
enum { CPU_MAP_LIST = 0 };

struct stat_writer;

// The file is created at the first round, so that a run that cannot start leaves an earlier one
// alone. It takes over `host`, which describes the machine and has no events. `path` must outlive
// it.
struct stat_writer *stat_writer_create(const char *path, struct recording *host,
				       const struct stat_config *config);
void stat_writer_destroy(struct stat_writer *writer);
DEFINE_RELEASE(stat_writer)
// The final round finishes the file.
struct error *stat_writer_put_round(struct stat_writer *writer, const struct count_table *table,
				    const struct count_round *round);

// Whether `stat record` made it.
bool recording_holds_counts(const struct recording *recording);

// Passes each round of a recording to the sink. *config is set before the first.
struct stat_reader *stat_reader_create(const struct recording *recording,
				       struct stat_config *config, struct count_sink *sink);
void stat_reader_destroy(struct stat_reader *reader);
DEFINE_RELEASE(stat_reader)
struct error *stat_reader_take(struct stat_reader *reader, const struct record *record);

// The same for a whole source, which must hold a round.
struct error *stat_file_read(struct source *source, struct stat_config *config,
			     struct count_sink *sink);
