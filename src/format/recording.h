// What is known about a recording as a whole: its events, the machine it was made on, its health.
// A source fills it as it goes; in pipe mode, events and features arrive among the records.
#pragma once

#include <linux/perf_event.h>

#include "base/containers/id_map.h"
#include "format/build_id.h"
#include "format/feature_id.h"
#include "format/health.h"

#define WAIT_EVENT_NAME "offcpu-time"

enum arch { ARCH_UNKNOWN, ARCH_X86_64, ARCH_ARM64, ARCH_X86, ARCH_ARM, ARCH_OTHER };

// What an event's samples say about a thread. Several events may have one role.
enum event_role { EVENT_OTHER, EVENT_RUNNING, EVENT_WAITING };
enum event_unit { UNIT_COUNT, UNIT_NS, UNIT_BYTES }; // Of its periods.

// One event as a file describes it. It never moves, and lives as long as its recording.
struct event_desc {
	uint32_t index; // In the recording.
	struct perf_event_attr attr; // In this machine's byte order, and of today's size.
	char *name; // Never NULL: made up from `attr` until the file gives one.
	bool name_is_made_up;
	bool is_trigger; // By --switch-output-event. Only a live source says so.
	enum event_role role; // This and the unit follow from `attr` and the name.
	enum event_unit unit;
	u64_vector ids;
	uint32_t leader; // The index of its group's leader; its own outside a group.
	uint32_t group_size; // In a leader: members and itself. Otherwise 0.
	char *group_name; // In a leader, or NULL.
	char *tracepoint_system, *tracepoint_format; // "sched" and tracefs's format text, or NULL.
};

static inline bool event_is_wait(const struct event_desc *event)
{
	return event->role == EVENT_WAITING;
}

// Whether its period is nanoseconds on a CPU.
static inline bool event_is_clock(const struct event_desc *event)
{
	return event->role == EVENT_RUNNING && event->unit == UNIT_NS;
}

// Whether two events count cycles on different kinds of core of a hybrid CPU, so that they add up.
bool events_are_complementary(const struct event_desc *a, const struct event_desc *b);

struct build_id_entry {
	char *path;
	struct build_id id;
	int32_t pid; // -1 for the host, else the virtual machine's process.
	uint8_t cpumode;
};

// Strings are NULL, and numbers 0, where the file does not say.
struct host_desc {
	enum arch arch;
	char *arch_name, *hostname, *os_release, *tool_version, *cpu_desc, *cpu_id;
	uint32_t cpus_online, cpus_available;
	uint64_t memory_kb;
	string_vector command_line;
};

// One moment by the time of day, and by the clock that stamps the records.
struct clock_reference {
	uint32_t clock_id;
	uint64_t wall_ns; // Since the epoch; 0 if the recording has no such moment.
	uint64_t stamp_ns;
};

// A feature section as a file has it.
struct feature_section {
	uint8_t *bytes; // NULL if the feature is absent.
	size_t size;
};

// What tracepoint formats need in order to be applied to a sample.
struct tracing_desc {
	uint8_t long_size; // Of the kernel; 0 if not known.
	char *printk_formats; // The kernel's constant strings by address, or NULL.
};

// Where things lie in the file that is being read.
struct file_layout {
	bool pipe;
	bool swap; // It is in the other byte order.
	uint64_t data_offset, data_size;
	int64_t modified_s; // Since the epoch; 0 for a pipe.
};

struct recording {
	VECTOR(struct event_desc *) events;
	struct id_map events_by_id;
	struct host_desc host;
	struct clock_reference clock;
	VECTOR(struct build_id_entry) build_ids;
	struct hash_index build_id_index;
	struct tracing_desc tracing;
	struct feature_section features[FEATURE_COUNT];
	struct file_layout layout;
	struct health health;
	const struct span_set *spans; // NULL unless whoever opened the file has read them ahead.
	bool has_hardware_trace; // Intel PT or its like, which dwell steps over.
	uint32_t dwell_version; // Of the extras; 0 in another tool's file.
	uint64_t first_sample_ns, last_sample_ns; // 0 where the file does not say.
};

// The time of day of a record's time, in ns since the epoch; 0 if the recording cannot tell.
static inline uint64_t recording_wall_ns(const struct recording *recording, uint64_t time_ns)
{
	const struct clock_reference *clock = &recording->clock;
	return clock->wall_ns + (clock->wall_ns && time_ns ? time_ns - clock->stamp_ns : 0);
}

struct recording *recording_create(void);
// Copies the events, host, clock and kept sections; not build ids, health or sample times.
struct recording *recording_copy(const struct recording *recording);
void recording_destroy(struct recording *recording);
DEFINE_RELEASE(recording)

// `name` may be NULL.
struct event_desc *recording_add_event(struct recording *recording,
				       const struct perf_event_attr *attr, const char *name);
void event_desc_rename(struct event_desc *event, const char *name);
void recording_add_id(struct recording *recording, struct event_desc *event, uint64_t id);
const struct event_desc *recording_find_event(const struct recording *recording, uint64_t id);
// Replaces an earlier entry with the same path, pid and id.
void recording_add_build_id(struct recording *recording, const char *path,
			    const struct build_id *id, int32_t pid, uint8_t cpumode);
// Keeps a copy of a section. The writer stores those that it cannot make from the fields above,
// such as FEATURE_STAT, which is empty, or FEATURE_CPU_TOPOLOGY.
void recording_set_feature(struct recording *recording, enum feature_id id, const void *bytes,
			   size_t size);

enum arch arch_from_name(const char *name); // As uname gives it.
