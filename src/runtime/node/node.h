// Node 20 to 24: JavaScript in each of V8's tiers.
#pragma once

#include "runtime/node/layout.h"

extern const struct runtime node_runtime;

// What `attach` does once it has the layout. Tests bring their own.
void node_start(struct runtime_process *process, const struct v8_layout *layout);
