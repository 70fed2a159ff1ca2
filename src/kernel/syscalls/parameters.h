// From the declarations in a tracepoint's format to what the values mean. The kernel gives a type
// and a name for each, and the rules here go by those.
#pragma once

#include "kernel/syscalls/types.h"

// Sets the parameters and the result of a call that has its name. `format` is that of its
// syscalls:sys_enter_* tracepoint, or NULL.
void parameters_describe_call(struct type_index *types, const char *format, struct signature *call);

// Describes a field of any tracepoint, as "enum hrtimer_mode mode". `types` may be NULL.
struct parameter parameter_from_declaration(struct type_index *types, const char *declaration);
