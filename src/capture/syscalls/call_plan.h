// What BPF is to read for a call, by its signature.
#pragma once

#include "capture/syscalls/abi.h"
#include "capture/syscalls/settings.h"

struct call_plan call_plan_make(const struct syscall_settings *settings, int64_t number);
