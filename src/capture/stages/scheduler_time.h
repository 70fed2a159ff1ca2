// The stage for a capture whose running time is the scheduler's count. What a hypervisor or
// interrupts took from a running thread comes with its next sample, and here becomes a wait for a
// CPU with that sample's stack.
#pragma once

#include "capture/stages/stage.h"

struct stage *scheduler_time_create(const struct recording *recording, struct stage *next);
