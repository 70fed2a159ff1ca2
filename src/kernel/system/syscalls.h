// The system calls of this architecture, as the kernel's headers had them when dwell was built. The
// BPF programs include this too.
#pragma once

#include <stdint.h>

enum { NO_SYSCALL = -1, SYSCALL_LIMIT = 512 };

const char *syscall_name(int64_t number); // Or NULL.

enum { FUTEX_WORDS = 5 }; // So many, from a futex on, tell whether it is part of a glibc mutex.

// Where in its arguments a call has the thing that it works on.
enum operand_place {
	TAKES_NOTHING,
	TAKES_UNTOLD, // Several things, or one that may be gone while the call still runs.
	TAKES_DESCRIPTOR,
	TAKES_PATH,
	TAKES_PATH_AT, // A folder's descriptor, and then a path.
	TAKES_FUTEX,
	TAKES_PID,
	TAKES_ID_TYPE, // As waitid does.
	TAKES_POLL_LIST,
	TAKES_SELECT_SETS,
	TAKES_EPOLL,
};
extern const uint8_t syscall_operands[SYSCALL_LIMIT]; // An enum operand_place for each.
