// The sentences at the top of the page, each with where its evidence is.
#pragma once

#include "view/summary/summary.h"

// Strings belong to the merged profile. Whatever a sentence does not speak of is zeroed.
struct page_finding {
	const char *text, *function;
	enum wait_reason reason;
	// The same of whoever held those threads up.
	const char *holder_function;
	enum wait_reason holder_reason;
	u32_vector tids; // The threads whose time it is about.
	int32_t pid; // The one process that it names.
	bool is_deadlock;
	// For slow requests: how long they usually took, and when the slowest of them was.
	uint64_t slow_ns, start_ns, end_ns;
};
typedef VECTOR(struct page_finding) page_findings;

// `merged` must hold the summary's profile alone.
void page_findings_list(const struct summary *summary, struct profile *merged, page_findings *out);
void page_findings_deinit(page_findings *findings);
