// The options of `stat` and its subcommands.
#pragma once

#include "capture/count/count_run.h"
#include "capture/count/event_plan.h"
#include "cmd/command.h"
#include "format/stat/stat_file.h"
#include "kernel/metrics/metric.h"

struct stat_args {
	struct event_plan_settings plan;
	struct target target;
	struct count_run_settings run;
	int repeats; // 0 for ever.
	bool sync;
	const char *before, *after; // Shell commands around each run.
	int verbosity;

	string_vector metrics;
	const char *metrics_file;
	bool topdown, metrics_only, no_metric_groups;
	int topdown_level; // Or 0.

	const char *output;
	int output_fd; // Or -1.
	bool append, quiet;
	const char *separator;
	bool json, group_digits, no_scale;
	bool per_cpu, per_core, per_cluster, per_cache, per_die, per_socket, per_node, per_thread;
	int cache_level; // Or 0 for the last.
	bool summary, unstamped_summary, clear_screen, table;

	const char *file; // Of `stat record` and `stat report`.
	bool force;
};

extern const struct stat_args stat_defaults;
extern const struct option_spec stat_options[], stat_record_options[], stat_report_options[];

// It borrows from the arguments.
struct metric_request stat_args_metric_request(const struct stat_args *args);
// Sets the split to what the options ask for, if they do.
struct error *stat_args_choose_split(const struct stat_args *args, struct stat_config *config);
// Refuses options that contradict each other. The target must be settled.
struct error *stat_args_check(const struct stat_args *args, bool has_command);
