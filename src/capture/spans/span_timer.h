// Times the calls of the functions that --span names, with uprobes and BPF. The probes belong to
// descriptors, so they end with this process however that ends.
#pragma once

#include "capture/bpf/tracer.h"
#include "capture/plan/plan.h"
#include "format/spans.h"

struct span_timer;

struct span_request {
	const struct capture_plan *plan;
	const struct tracer *tracer; // NULL if BPF was refused.
	char *const *command; // If that is the target; else NULL.
	u32_vector pids; // The target's processes.
};

// The timer starts paused.
struct error *span_timer_create(const struct span_request *request, struct span_timer **out);
void span_timer_destroy(struct span_timer *timer); // Accepts NULL.
DEFINE_RELEASE(span_timer)
// Whether the kernel takes the program. libbpf's log goes to `log`.
struct error *span_timer_check(const struct tracer *tracer, struct buffer *log);

void span_timer_enable(struct span_timer *timer, bool enabled); // From any thread. Accepts NULL.
bool span_timer_has_go(const struct span_timer *timer);
void span_timer_note_new_process(struct span_timer *timer);

// Appends SPAN records for the calls that have ended since the last time, and for what they added
// to the totals.
void span_timer_drain(struct span_timer *timer, struct buffer *out);
