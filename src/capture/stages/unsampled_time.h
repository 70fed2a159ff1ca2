// The stage that keeps an ordinary user's time in the kernel in the total. Switch records tell how
// long each thread ran. Whatever of that its samples do not cover gets samples of its own, at the
// made-up addresses of format/health.h.
#pragma once

#include "capture/plan/plan.h"
#include "capture/stages/stage.h"

bool unsampled_time_is_known(const struct capture_plan *plan);
// It must come before the thinner.
struct stage *unsampled_time_create(const struct capture_plan *plan,
				    const struct recording *recording, struct stage *next);

// Makes `fields` a sample of `event` at one of those addresses, which need their names sent once.
void unsampled_time_mark(struct sample_fields *fields, const struct event_desc *event, uint64_t ip);
void unsampled_time_send_names(const struct recording *recording, struct stage *next);
