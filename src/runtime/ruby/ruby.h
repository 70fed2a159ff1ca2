// Ruby's frames, for CRuby.
#pragma once

#include "runtime/ruby/layout.h"
#include "runtime/runtime.h"

extern const struct runtime ruby_runtime;

// The part of attaching that needs no file, which is where tests begin.
void ruby_set_up(struct runtime_process *process, const struct ruby_config *config);
