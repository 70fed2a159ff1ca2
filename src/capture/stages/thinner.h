// The stage that brings events that were opened faster than asked down to the asked rate. The
// samples that are kept carry the weight of those that are not, so totals and expected shares stay
// as they were.
#pragma once

#include "capture/plan/plan.h"
#include "capture/stages/stage.h"

struct stage *thinner_create(const struct capture_plan *plan, uint64_t seed, struct stage *next);
