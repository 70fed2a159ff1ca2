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

#define DESCRIPTOR(call) [__NR_##call] = TAKES_DESCRIPTOR
#define PATH(call) [__NR_##call] = TAKES_PATH
#define PATH_AT(call) [__NR_##call] = TAKES_PATH_AT
#define UNTOLD(call) [__NR_##call] = TAKES_UNTOLD

// clang-format off
const uint8_t syscall_operands[SYSCALL_LIMIT] = {
	DESCRIPTOR(read), DESCRIPTOR(readv), DESCRIPTOR(pread64), DESCRIPTOR(preadv),
	DESCRIPTOR(preadv2), DESCRIPTOR(write), DESCRIPTOR(writev), DESCRIPTOR(pwrite64),
	DESCRIPTOR(pwritev), DESCRIPTOR(pwritev2), DESCRIPTOR(lseek), DESCRIPTOR(ioctl),
	DESCRIPTOR(fcntl), DESCRIPTOR(flock), DESCRIPTOR(fstat), DESCRIPTOR(fstatfs),
	DESCRIPTOR(fsync), DESCRIPTOR(fdatasync), DESCRIPTOR(syncfs), DESCRIPTOR(sync_file_range),
	DESCRIPTOR(fallocate), DESCRIPTOR(ftruncate), DESCRIPTOR(fadvise64), DESCRIPTOR(readahead),
	DESCRIPTOR(getdents64), DESCRIPTOR(fchmod), DESCRIPTOR(fchown), DESCRIPTOR(vmsplice),
	DESCRIPTOR(accept), DESCRIPTOR(accept4), DESCRIPTOR(connect), DESCRIPTOR(shutdown),
	DESCRIPTOR(recvfrom), DESCRIPTOR(recvmsg), DESCRIPTOR(recvmmsg), DESCRIPTOR(sendto),
	DESCRIPTOR(sendmsg), DESCRIPTOR(sendmmsg), DESCRIPTOR(getsockopt), DESCRIPTOR(setsockopt),
	DESCRIPTOR(mq_timedsend), DESCRIPTOR(mq_timedreceive),

	PATH(chdir), PATH(truncate), PATH(statfs), PATH(getxattr), PATH(lgetxattr),
	PATH_AT(openat), PATH_AT(openat2), PATH_AT(newfstatat), PATH_AT(statx), PATH_AT(faccessat),
	PATH_AT(faccessat2), PATH_AT(readlinkat), PATH_AT(mkdirat), PATH_AT(unlinkat),
	PATH_AT(renameat), PATH_AT(renameat2), PATH_AT(linkat), PATH_AT(fchmodat), PATH_AT(fchownat),

	UNTOLD(close), UNTOLD(sendfile), UNTOLD(splice), UNTOLD(tee), UNTOLD(copy_file_range),
	UNTOLD(execve), UNTOLD(execveat), UNTOLD(msync), UNTOLD(semop), UNTOLD(semtimedop),
	UNTOLD(io_getevents), UNTOLD(io_uring_enter),

	[__NR_futex] = TAKES_FUTEX, [__NR_wait4] = TAKES_PID, [__NR_waitid] = TAKES_ID_TYPE,
	[__NR_ppoll] = TAKES_POLL_LIST, [__NR_pselect6] = TAKES_SELECT_SETS,
	[__NR_epoll_pwait] = TAKES_EPOLL, [__NR_epoll_pwait2] = TAKES_EPOLL,
#ifdef __NR_poll // Newer architectures have only the forms above.
	[__NR_poll] = TAKES_POLL_LIST, [__NR_select] = TAKES_SELECT_SETS,
	[__NR_epoll_wait] = TAKES_EPOLL,
	PATH(open), PATH(creat), PATH(stat), PATH(lstat), PATH(access), PATH(readlink), PATH(mkdir),
	PATH(rmdir), PATH(unlink), PATH(rename), PATH(link), PATH(chmod), PATH(chown),
#endif
};
// clang-format on
