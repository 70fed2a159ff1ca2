// The machine that is recording.
#pragma once

#include "format/recording.h"

#if defined(__x86_64__)
#define HOST_ARCH ARCH_X86_64
#elif defined(__aarch64__)
#define HOST_ARCH ARCH_ARM64
#else
#define HOST_ARCH ARCH_OTHER
#endif

void host_describe(struct host_desc *host, char *const *command_line);

// A guess that errs on the low side.
uint64_t host_cycles_per_second(void);
