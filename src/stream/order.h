// Puts the records of a source in time order, in bounded memory.
#pragma once

#include "format/source.h"

// Takes over `inner`, and shares its recording. Records with equal times keep their order, and
// those without a time pass at once.
//
// A FINISHED_ROUND without a time is perf's promise that nothing later is older than the round
// before it. One with a time promises that nothing later is older than that: it is passed on after
// all that it covers. A record that comes too late is passed on as soon as possible.
struct source *order_create(struct source *inner);
