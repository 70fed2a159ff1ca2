// The kernel's event sources, as sysfs describes them.
#pragma once

#include "base/error.h"
#include "kernel/events/event.h"

struct pmu {
	char *name;
	char *family; // Its name without the number of its instance: "uncore_imc" of
		      // "uncore_imc_3".
	char *folder;
	uint32_t type;
	u32_vector cpus; // Where it can be opened; empty for anywhere.
	bool is_core; // It counts what a CPU executes.
	bool is_hybrid; // It is one of several such, each for one kind of core.
	bool is_uncore;
};
typedef VECTOR(struct pmu) pmu_vector;

void pmus_read(pmu_vector *pmus); // Sorted by name, with instances by number.
void pmus_deinit(pmu_vector *pmus); // Usable as a guard.
const struct pmu *pmus_find(const pmu_vector *pmus, const char *name); // Or NULL.

// Whether a user who wrote `pattern` may mean this one. A glob is allowed, and both the "uncore_"
// prefix and the number of an instance may be left out.
bool pmu_matches(const struct pmu *pmu, const char *pattern);

// Gives the event this PMU's name and CPUs.
void pmu_claim_event(const struct pmu *pmu, struct event *event);

// A term of the PMU: some bits, not always adjacent, of one word of the attribute.
struct pmu_field {
	unsigned word; // 0 for config, 1 for config1, and so on.
	uint64_t mask;
};
bool pmu_find_field(const struct pmu *pmu, const char *name, struct pmu_field *out);
// Fails if the value is too wide.
struct error *pmu_field_set(const struct pmu_field *field, uint64_t value,
			    struct perf_event_attr *attr);
void pmu_list_fields(const struct pmu *pmu, string_vector *names);

// An alias is a name for some terms. This gives those, or NULL; the caller frees them. Case is
// ignored. Unless `event` is NULL, it gets the alias's scale, unit and flags.
char *pmu_read_alias(const struct pmu *pmu, const char *name, struct event *event);
void pmu_list_aliases(const struct pmu *pmu, string_vector *names);
