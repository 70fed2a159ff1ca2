// Waits without BPF. Their lengths come from context-switch records, and are exact. A wait has a
// stack and a reason only if the thread could be looked at while it lasted.
#pragma once

#include "capture/plan/plan.h"
#include "capture/stages/item.h"

struct switch_waits;

// `event` is the one that the samples belong to. Call it just before the capture starts.
struct switch_waits *switch_waits_create(const struct plan *plan, const struct event_desc *event);
void switch_waits_destroy(struct switch_waits *waits); // Accepts NULL.

// Takes all items in time order.
void switch_waits_put(struct switch_waits *waits, const struct item *item);
// The samples that the last item gave rise to. Call it until it returns false.
bool switch_waits_take(struct switch_waits *waits, struct item *out);
