// A stage for --heap where nothing is preloaded: a sampled page fault is an allocation, and the
// page is released when it is no longer there.
//
// The heap-alloc event samples faults as they begin, with a stack. The heap-live event tells of
// every fault as it ends, with the size of the page. That gives a sample its weight, and shows when
// a sampled page comes back, which it can only do if it was given back. /proc/PID/pagemap shows
// those that stay away.
#pragma once

#include "capture/stages/stage.h"

struct stage *heap_resident_create(const struct recording *recording, struct stage *next);
