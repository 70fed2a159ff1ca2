// The text of `sched map`: a column for each CPU, and a line for each switch.
#pragma once

#include "analysis/sched/sched_trace.h"

struct cpu_map_settings {
	u32_vector cpus; // Only their switches; empty for all.
	bool compact; // A column only for each CPU that has switched, in that order.
	string_vector names; // Only switches to and from such threads; empty for all.
	bool fuzzy; // A part of a name is enough.
	u32_vector marked_cpus, marked_tids;
	bool colours; // For those.
	bool verbose; // Each line says which thread its symbol stands for.
};

// Run a pipeline into trace.sink. It must not be moved.
struct cpu_map {
	struct sched_trace trace;
	const struct cpu_map_settings *settings;
	FILE *out;
	struct buffer text;
	VECTOR(struct map_column) columns;
	VECTOR(struct map_thread) threads;
	VECTOR(const struct sched_thread *) owners; // By symbol: the thread that it last stood for.
	uint32_t symbols_given;
};

// `settings` must outlive it.
struct error *cpu_map_init(struct cpu_map *map, FILE *out, const struct recording *recording,
			   const struct cpu_map_settings *settings);
void cpu_map_finish(struct cpu_map *map); // Prints what is left.
void cpu_map_deinit(struct cpu_map *map); // Usable as a guard.
