// The READ records of -s. The kernel writes one when an inheriting thread exits; those of the
// threads that the events were opened on are made here.
#pragma once

#include "capture/stages/outbox.h"
#include "capture/transport/event_set.h"

// A zeroed one is empty.
struct thread_counts {
	struct id_map reported; // What the kernel's records add up to, by event id.
};

void thread_counts_deinit(struct thread_counts *counts);
void thread_counts_note(struct thread_counts *counts, const struct record *record);
// Once the events have stopped, and every record has been noted.
void thread_counts_finish(const struct thread_counts *counts, const struct event_set *events,
			  struct outbox *outbox);
