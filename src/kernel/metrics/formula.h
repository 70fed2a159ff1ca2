// The arithmetic of a metric, in the syntax of the vendors' files. docs/metrics.md describes it.
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

// What the names in a formula mean. Any other name is an event's.
struct formula_scope {
	// The formula that a name stands for, or NULL.
	const char *(*definition)(struct formula_scope *scope, const char *name);
	// The value of "#smt_on", where `function` is NULL, or of has_event(name) and its like. NAN
	// if it is not known.
	double (*constant)(struct formula_scope *scope, const char *function, const char *name);
};

// With the definitions put in, and without the branches that the constants rule out.
struct formula {
	VECTOR(struct formula_step) steps; // Each uses only earlier ones; the last is the result.
	string_vector events; // As -e takes them, in order of first use.
};

struct error *formula_compile(const char *text, struct formula_scope *scope, struct formula *out);
void formula_deinit(struct formula *formula); // Usable as a guard.

// What was counted of one of a formula's events.
struct formula_input {
	double count; // NAN if it was not counted.
	double scale; // One count, in the event's unit.
	uint32_t sources; // How many instances of its PMU were added up.
	uint32_t counters; // The same, counting each once for every CPU on which it was read.
};

// NAN if it divides by zero, or needs an event that was not counted.
double formula_evaluate(const struct formula *formula, const struct formula_input *inputs,
			double elapsed_s);
