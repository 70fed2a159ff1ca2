// Chooses metrics by name, and fits their formulas to a machine or a recording.
#pragma once

#include "base/notes.h"
#include "kernel/metrics/definitions.h"
#include "kernel/metrics/facts.h"
#include "kernel/metrics/formula.h"

// Where the counts will come from. Embed it, and use CONTAINER_OF.
struct metric_source {
	metric_fact_vector facts;
	// Says why an event is not to be had.
	struct error *(*check_event)(struct metric_source *source, const char *name);
};

struct metric {
	const struct metric_definition *definition;
	struct formula formula;
};

struct metric_set {
	metric_definition_vector definitions;
	VECTOR(struct metric) metrics;
};

struct metric_request {
	string_vector names; // Of metrics and groups.
	int topdown_level; // All levels up to this one are wanted; 0 for none.
	const char *file; // A vendor's, or NULL.
};

static inline bool metric_request_is_empty(const struct metric_request *request)
{
	return !request->names.count && !request->topdown_level;
}

// Members of a group that cannot be had are left out with a note. An empty request gives all
// metrics that can.
struct error *metric_set_choose(struct metric_set *set, const struct metric_request *request,
				struct metric_source *source, struct notes *notes);
void metric_set_deinit(struct metric_set *set); // Accepts a zeroed one; usable as a guard.
