// perf_event_open, with its fallbacks, and with the remedy for each way in which it fails.
#pragma once

#include "base/notes.h"
#include "kernel/events/event.h"
#include "kernel/events/event_place.h"

// Opens the event, close-on-exec, and sets its filter. The error's errnum is the kernel's: ESRCH
// says that the task is gone.
//
// Until it has been opened once, a refusal changes the event's attr and name, so copy those
// afterwards. In this order:
// - attribute bits that this kernel or PMU lacks are dropped (PERF_FORMAT_LOST, build_id, cgroup,
//   text_poke, ksymbol, bpf_event, exclude_guest), and :P settles on a precision;
// - where the kernel may not be measured, the event becomes NAME:u, unless it chose otherwise;
// - where cycles cannot be sampled, the event becomes cpu-clock.
// The soft limit on descriptors is raised when it is in the way, so fork a workload first.
struct error *event_open(struct event *event, struct event_place place, struct notes *notes,
			 int *fd);

// Whether event_open failed because this machine has no such counter: perf's <not supported>.
bool event_error_is_unsupported(const struct error *err);

// Makes room for `count` more descriptors, or says how many are needed and how to allow them.
struct error *event_reserve_descriptors(size_t count);

// The error for a failed mmap of `ring_count` rings of `ring_size` bytes each.
struct error *event_explain_ring_failure(int errnum, size_t ring_size, size_t ring_count);
