#include "kernel/system/syscalls.h"

#include <asm/unistd.h>
#include <stddef.h>

const char *syscall_name(int64_t number)
{
	static const char *const names[SYSCALL_LIMIT] = {
#include "kernel/syscall_names.h"
	};
	return number >= 0 && number < SYSCALL_LIMIT ? names[number] : NULL;
}
