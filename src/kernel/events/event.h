// Something that the kernel can count or sample, and lists of those. event_parse.h makes them from
// text, and event_open.h opens them.
#pragma once

#include <linux/perf_event.h>

#include "base/containers/vector.h"

// What the event's own text chose. A command's defaults and the fallbacks leave these alone.
enum event_choice {
	CHOSE_PRIVILEGE = 1 << 0, // :u, :k or :h.
	CHOSE_SIDE = 1 << 1, // :G or :H.
	CHOSE_RATE = 1 << 2, // period= or freq=, in attr.sample_period and attr.freq.
	CHOSE_INHERIT = 1 << 3, // inherit or no-inherit, in attr.inherit.
	CHOSE_TIME = 1 << 4, // time=, as PERF_SAMPLE_TIME in attr.sample_type.
	CHOSE_BRANCHES = 1 << 5, // branch_type=, in attr.branch_sample_type; 0 for "no".
	CHOSE_OVERWRITE = 1 << 6, // overwrite or no-overwrite, in attr.write_backward.
	CHOSE_NAME = 1 << 7, // name=.
};

enum { MAX_PRECISION = 3 };

// Where a count comes from. Only `stat` can use those that are not the kernel's.
enum event_origin {
	ORIGIN_KERNEL,
	ORIGIN_DURATION, // duration_time
	ORIGIN_USER_TIME,
	ORIGIN_SYSTEM_TIME,
	ORIGIN_RESCTRL, // attr.config is an enum resctrl_metric.
};

struct event {
	char *name; // As perf prints it: "cycles:u", "cpu/event=0x2e/".
	// What identifies the event, and what its terms and modifiers set. The command adds the
	// rest.
	struct perf_event_attr attr;
	enum event_origin origin;
	unsigned chosen; // Of enum event_choice.

	// A group's events are next to each other, leader first.
	uint32_t leader; // Its index in the list; the event's own outside a group.
	uint32_t group_size; // In a leader: members and itself. Otherwise 0.
	char *group_name; // In a leader, or NULL.
	bool weak_group; // :W. If the group cannot be opened, its members are opened alone.
	bool sample_read; // :S. The leader samples, and reads the members.
	bool is_trigger; // By --switch-output-event.
	bool most_precise; // :P. Opening lowers attr.precise_ip until it is accepted.

	char *call_graph; // The term's value ("fp", "dwarf", "lbr", "no"), or NULL.
	uint32_t stack_size; // stack-size=, or 0. max-stack= is attr.sample_max_stack.
	char *filter; // --filter, which event_open sets; or NULL.
	char *tracepoint_system, *tracepoint_name; // Or NULL.

	char *pmu; // Its name in sysfs, if the event was found there; or NULL.
	u32_vector cpus; // The only CPUs on which it can be opened; empty for any.
	bool is_uncore; // It counts a part of the machine, never a task.
	// One name may stand for an event on each of several PMUs. Their counts add up in the
	// first, whose index this is; the event's own otherwise.
	uint32_t merged_into;
	double scale; // One count, in `unit`.
	char *unit; // Or NULL.
	bool per_package; // Every CPU of a package reads the same counter.
	bool snapshot; // A level, where other events are totals.

	bool was_opened; // From then on no fallback changes it.
};

typedef VECTOR(struct event) event_vector;

// Appends an event outside any group, and returns it, valid until the list grows again.
struct event *events_add(event_vector *events, const char *name, uint32_t type, uint64_t config);
// Makes *out an independent copy.
void event_copy(struct event *out, const struct event *event);
void event_deinit(struct event *event); // Usable as a guard.
void events_deinit(event_vector *events); // Usable as a guard.

// Where the cycles of each kind of core have all fallen back to the clock, one clock is left of
// them, for all their CPUs.
void events_join_clocks(event_vector *events);

void event_rename(struct event *event, char *name); // Takes over `name`.
void event_ask_highest_precision(struct event *event); // As :P does.
bool event_allows_cpu(const struct event *event, uint32_t cpu);
// Whether it is cpu-clock or task-clock, which count nanoseconds.
bool event_counts_time(const struct event *event);
