// The metrics that can be asked for: a vendor's, and those that are built in.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct metric_definition {
	char *name, *formula, *description;
	string_vector groups;
	double scale; // The formula's result is multiplied by it.
	char *unit; // May be empty.
	char *core_pmu; // On a hybrid machine, the kind of core that it is for; or NULL.
	bool is_builtin; // Several of these may share a name, each for another kind of PMU.
};
typedef VECTOR(struct metric_definition) metric_definition_vector;

// Appends those of a vendor's file or folder, unless `path` is NULL, and then the built-in ones.
struct error *metric_definitions_load(const char *path, metric_definition_vector *out);
// The text of a file in Intel's, Arm's or the Linux tree's layout.
struct error *metric_file_parse(struct buffer *text, metric_definition_vector *out);
void metric_definitions_add_builtin(metric_definition_vector *out);
void metric_definitions_deinit(metric_definition_vector *definitions); // Usable as a guard.

// Whether a word is its name or that of one of its groups, in any case.
bool metric_definition_matches(const struct metric_definition *definition, const char *word);
