// System calls added up by name, and by thread, cgroup, file or peer.
#pragma once

#include "base/containers/id_map.h"
#include "base/containers/interned.h"
#include "base/containers/string_table.h"
#include "capture/syscalls/syscall_tracer.h"

// A thread or a cgroup. The other modes have one section.
struct call_section {
	uint64_t key;
	int32_t tid;
	uint32_t is_rest; // It stands for all for which BPF had no room.
	const char *name; // Or NULL.
	uint64_t named_ns;
	uint64_t calls;
};

struct error_count {
	uint32_t errnum; // Or UNKNOWN_ERRNO.
	uint64_t calls;
};

struct summary_row {
	const char *name;
	const char *object; // Or NULL.
	uint64_t section;
	uint64_t section_calls; // Set by call_summary_finish.
	struct call_totals totals;
	uint64_t errors;
	VECTOR(struct error_count) error_counts;
};

// Set the mode and zero the rest.
struct call_summary {
	enum summary_mode mode;
	INTERNED(struct call_section) sections;
	INTERNED(struct summary_row) rows;
	struct string_table strings;
	struct id_map cgroup_paths;
	uint64_t calls;
	bool has_rest;
};

void call_summary_deinit(struct call_summary *summary);
void call_summary_add(struct call_summary *summary, const struct call_group *group);
void call_summary_name_cgroup(struct call_summary *summary, uint64_t id, const char *path);
// Puts the rows in order: the busiest section last, and in each the longest total first. Nothing
// can be added after it.
void call_summary_finish(struct call_summary *summary);

// The standard error of the mean duration, as a percentage of that.
double call_totals_spread(const struct call_totals *totals);
