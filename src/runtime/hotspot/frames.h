// Steps out of the VM's frames on a copied stack. None needs a frame pointer but the interpreter's,
// which always keeps one.
#pragma once

#include "runtime/hotspot/vm.h"

// As runtime.step.
enum step_result hotspot_step(struct vm *vm, struct runtime_stack *stack, struct frame_step *step);
