// Names for the flags and commands that calls take. They are macros, of which the kernel's
// descriptions say nothing, so they come from the headers that dwell was built with.
#pragma once

#include "format/syscalls/signature.h"

// Adds the names for a parameter of a call, or for a member of a struct that it takes.
void constants_name_values(const char *call, struct parameter *parameter);
