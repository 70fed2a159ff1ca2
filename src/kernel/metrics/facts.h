// What formulas know about the machine and the target, by names such as #smt_on.
#pragma once

#include "format/recording.h"
#include "format/stat/count_table.h"

struct metric_fact {
	const char *name;
	double value;
};
typedef VECTOR(struct metric_fact) metric_fact_vector;

// These leave out what they cannot tell. `is_whole_machine` means all CPUs, and not only some.
void metric_facts_of_machine(metric_fact_vector *facts, const struct host_desc *host,
			     bool is_cpu_wide, bool is_whole_machine);
void metric_facts_of_recording(metric_fact_vector *facts, const struct host_desc *host,
			       const struct count_table *table);

double metric_fact_find(const metric_fact_vector *facts, const char *name); // Or NAN.
// Whether the CPU is the Arm core of this MIDR, in that revision or a later one; or NAN.
double metric_facts_match_cpu(const metric_fact_vector *facts, const char *midr);
