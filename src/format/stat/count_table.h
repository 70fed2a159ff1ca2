// What `stat` has counted so far, from the kernel or from a file.
#pragma once

#include <linux/perf_event.h>

#include "base/containers/vector.h"
#include "base/error.h"

// Which counts share a line.
enum count_split {
	SPLIT_CPU,
	SPLIT_NONE,
	SPLIT_SOCKET,
	SPLIT_DIE,
	SPLIT_CLUSTER,
	SPLIT_CACHE,
	SPLIT_CORE,
	SPLIT_THREAD,
	SPLIT_NODE,
};

// Since the start. Where counters share the hardware, each runs for only part of its time.
struct count {
	uint64_t value, enabled_ns, running_ns;
};

// One counter in one place.
struct count_cell {
	int32_t cpu; // Or -1 for any.
	uint32_t thread; // An index into the table's threads.
	struct count now, before; // At this round and at the last.
};

struct counter {
	char *name;
	struct perf_event_attr attr;
	char *unit, *cgroup; // Or NULL.
	char *tracepoint_system, *tracepoint_format; // Without them perf refuses the file; or NULL.
	double scale; // One count, in `unit`.
	bool supported;
	// Each round adds the level of that moment, so only the last step means anything.
	bool is_level;
	uint32_t merged_into; // The counter on whose line it is added up; its own index otherwise.
	uint32_t leader; // Of the group in which it ran; its own index outside one.
	VECTOR(struct count_cell) cells;
};

enum { THREAD_NAME_SIZE = 16 };

struct counted_thread {
	int32_t tid; // -1 for every task.
	char comm[THREAD_NAME_SIZE];
};

enum { MAX_CACHE_LEVEL = 4, MAX_COUNTED_CPUS = 1 << 16 };

// What is not known is 0.
struct counted_cpu {
	int32_t node, socket, die, core, cluster;
	// A cache is known by the first CPU that shares it. This holds one more, by level from 1.
	int32_t caches[MAX_CACHE_LEVEL];
};

#define OFFLINE_CPU ((struct counted_cpu){ .socket = -1, .core = -1 })

void counted_cpu_set_cache(struct counted_cpu *cpu, int64_t level, int64_t first_cpu);

// A zeroed table is empty.
struct count_table {
	VECTOR(struct counter) counters;
	VECTOR(struct counted_thread) threads;
	u32_vector cpus; // Empty if tasks are counted wherever they run.
	VECTOR(struct counted_cpu) topology; // By CPU number.
	bool has_clusters;
};

void count_table_deinit(struct count_table *table); // Usable as a guard.
// Appends a counter without cells, valid until the next is added.
struct counter *count_table_add(struct count_table *table, const char *name,
				const struct perf_event_attr *attr);
// The CPU's entry, added as offline if need be.
struct counted_cpu *count_table_cpu(struct count_table *table, uint32_t cpu);

// Whether it counts threads, and not CPUs.
static inline bool count_table_has_tasks(const struct count_table *table)
{
	return table->threads.count && table->threads.items[0].tid != -1;
}

// A moment at which every counter was read.
struct count_round {
	uint64_t time_ns; // Since the start.
	bool is_final; // After intervals, it has the counts of the last one.
	bool was_interrupted; // In a final round: the user asked to stop, so no run follows.
	bool has_usage; // In a final round: a command ran, and these are its CPU times.
	uint64_t user_ns, system_ns;
};

struct count_sink {
	struct error *(*round)(struct count_sink *sink, const struct count_table *table,
			       const struct count_round *round);
};
