// The system calls of this architecture, as the kernel's headers had them when dwell was built.
#pragma once

#include <stdint.h>

enum { NO_SYSCALL = -1, SYSCALL_LIMIT = 1024 };

const char *syscall_name(int64_t number); // Or NULL.
