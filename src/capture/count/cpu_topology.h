// Where the running machine's CPUs sit.
#pragma once

#include "format/recording.h"
#include "format/stat/count_table.h"

// Fills in their entries. Caches and clusters take many more reads, so they must be asked for.
void cpu_topology_read(struct count_table *table, const u32_vector *cpus, bool with_caches);
// Puts the socket, die and core of each online CPU into the header.
void cpu_topology_describe(struct recording *recording);
