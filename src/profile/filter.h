// Chooses samples by thread, place, label and time.
#pragma once

#include "profile/label.h"

// An empty list lets everything pass.
struct filter_settings {
	string_vector comms, dsos, symbols;
	u32_vector pids, tids, cpus;
	string_vector labels; // "cgroup=/a". Values of one label are alternatives.
	// perf's --time: "START,STOP" in seconds, either of which may be left out, and several of
	// those with spaces between; or slices such as "10%/2" and "0%-10%", with commas between.
	const char *time;
	uint64_t slower_than_ns; // Only samples in calls of --span that took longer; 0 for all.
};

// By `dsos` and `symbols` alone. Each of the names may be NULL.
bool filter_allows_code(const struct filter_settings *settings, const char *binary_name,
			const char *binary_path, const char *function);

struct filter;

// `settings` must outlive the filter.
struct error *filter_create(const struct filter_settings *settings,
			    const struct recording *recording, struct filter **out);
void filter_destroy(struct filter *filter);
DEFINE_RELEASE(filter)

// By time and labels. As in perf, a sample that fails here does not count in any total.
bool filter_in_range(const struct filter *filter, const struct sample *sample);

// The time that a sample covers, and its weight.
struct sample_extent {
	uint64_t start_ns, end_ns; // Equal, unless it is a single wait.
	uint64_t period, runqueue_ns;
};

struct sample_extent sample_extent(const struct sample *sample);
// As filter_in_range, but a wait passes if any of it lies in the time ranges, and is cut to them.
bool filter_clip(const struct filter *filter, const struct sample *sample,
		 struct sample_extent *extent);

// By thread, and by the leaf's binary and function. perf's report still counts a sample that fails
// here in the total that its percentages refer to.
bool filter_matches(const struct filter *filter, const struct sample *sample);
