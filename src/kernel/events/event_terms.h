// What terms and modifiers do to an event.
#pragma once

#include "kernel/events/event_syntax.h"
#include "kernel/events/pmu.h"

// Applies the terms that every event takes and, unless `pmu` is NULL, its fields and aliases. A
// later term overrides an earlier one, and any term overrides an alias.
struct error *event_apply_terms(struct event *event, const struct pmu *pmu,
				const term_vector *terms);

bool text_is_modifiers(const char *text);
// A group's modifiers come `on_top` of the event's own.
struct error *event_apply_modifiers(struct event *event, const char *modifiers, bool on_top);

// "any_call,u": the PERF_SAMPLE_BRANCH_* bits that -j and branch_type= name.
struct error *branch_filter_parse(const char *text, uint64_t *mask);
