// A stage that notes the programs, among those that the command starts, whose allocations the
// preloaded library does not see.
#pragma once

#include "base/notes.h"
#include "capture/stages/stage.h"

struct stage *programs_watch_create(struct notes *notes, struct stage *next);
