// The last stage. It keeps the items that belong in the recording until the pipeline takes them.
#pragma once

#include "capture/stages/stage.h"

struct stage *output_create(bool keeps_switches);
// The oldest item, valid until the next call; or NULL. Put nothing in until it has given NULL.
const struct stage_item *output_take(struct stage *stage);
