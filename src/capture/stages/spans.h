// The stage that adds the records of --span: the calls that have ended, before each round, and for
// Go which goroutine a thread's samples are of.
#pragma once

#include "capture/spans/span_timer.h"
#include "capture/stages/stage.h"

struct stage *spans_create(struct span_timer *timer, const struct recording *recording,
			   struct stage *next);
