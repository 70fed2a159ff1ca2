// `script` on a file of counts: a line for each event, CPU or thread, and interval.
#pragma once

#include "format/stat/stat_file.h"
#include "stream/sink.h"

struct count_script {
	struct sink sink;
	struct count_sink rounds;
	FILE *out;
	struct stat_config config;
	struct stat_reader *reader;
	bool has_heading;
};

// It must not be moved afterwards.
void count_script_init(struct count_script *script, FILE *out, const struct recording *recording);
void count_script_deinit(struct count_script *script); // Usable as a guard.
