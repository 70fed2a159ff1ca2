// What this machine and user can measure, found by trying. Nothing is changed.
#pragma once

#include "base/buffer.h"
#include "base/containers/vector.h"

struct finding {
	const char *key; // For programs: "hardware_counters".
	const char *title; // For people.
	char *cause; // NULL if it works.
	char *remedy; // Or NULL.
	struct buffer log; // What libbpf and the kernel's verifier said; mostly empty.
};
typedef VECTOR(struct finding) finding_vector;

void checkup_run(finding_vector *findings);
void findings_deinit(finding_vector *findings); // Usable as a guard.
