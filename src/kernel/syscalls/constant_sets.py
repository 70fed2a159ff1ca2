"""Prints the constants of the system's headers as C arrays, one for each set that a call takes.

Usage: constant_sets.py COMPILER...
"""
import re
import subprocess
import sys

HEADERS = ["fcntl.h", "linux/futex.h", "netinet/in.h", "netinet/tcp.h", "netinet/udp.h", "sched.h",
           "signal.h", "stdio.h", "sys/epoll.h", "sys/file.h", "sys/ioctl.h", "sys/mman.h",
           "sys/prctl.h", "sys/random.h", "sys/resource.h", "sys/socket.h", "sys/wait.h", "time.h",
           "unistd.h"]

# The group is the name that is shown. A pattern leaves out aliases, masks and limits.
SETS = {
    "access_modes": r"([RWX]_OK)",
    "address_families": r"AF_(?!FILE|LOCAL|ROUTE|MAX)(\w+)",
    "at_access_flags": r"AT_(EACCESS|EMPTY_PATH|SYMLINK_NOFOLLOW)",
    "at_flags": r"AT_(EMPTY_PATH|NO_AUTOMOUNT|RECURSIVE|STATX_\w+_SYNC|SYMLINK_\w+)",
    "at_folders": r"AT_FD(CWD)",
    "at_unlink_flags": r"AT_(REMOVEDIR)",
    "clocks": r"CLOCK_(\w+)",
    "clone_flags": r"CLONE_(?!NEWTIME)(\w+)",
    "epoll_events": r"EPOLL([A-Z]+)",
    "epoll_operations": r"EPOLL_CTL_(\w+)",
    "fcntl_commands": r"F_(?!\w+64)(DUPFD\w*|[GS]ET\w+|OFD_\w+|ADD_SEALS|NOTIFY)",
    "file_advice": r"POSIX_FADV_(\w+)",
    "flock_operations": r"LOCK_(SH|EX|NB|UN)",
    "futex_flags": r"FUTEX_(PRIVATE_FLAG|CLOCK_REALTIME)",
    "futex_operations": r"FUTEX_(?!\w+_PRIVATE|WAITERS|WAITV)((?:WA|CMP_|REQ|\w*LOCK_PI)\w*)",
    "ioctl_requests": r"(?!FIOQSIZE|TIOCINQ|TIOC.(?:ISO7816|RS485)|TIOC(?:M|PKT|SER)_)"
                      r"(FIO\w+|TC[GS]ETS[WF]?|TIOC\w+|SIOC[GS]IF\w+)",
    "map_flags": r"MAP_(?!ANON$|ABOVE|FAILED|FILE|HUGE_|PRIVATE|SHARED|TYPE|DROPPABLE)(\w+)",
    "map_types": r"MAP_(PRIVATE|SHARED\w*|DROPPABLE)",
    "memory_advice": r"MADV_(\w+)",
    "message_flags": r"MSG_(?!TRYHARD)(\w+)",
    "no_protection": r"PROT_(NONE)",
    "open_flags": r"O_(?!ACCMODE|NDELAY|[FR]SYNC|RDONLY|RDWR|WRONLY)(\w+)",
    "open_modes": r"O_(RDONLY|RDWR|WRONLY)",
    "prctl_options": r"PR_(?!SET_MM_|SET_PTRACER_|SET_VMA_)([GS]ET_\w+|CAPBSET_\w+)",
    "protections": r"PROT_(?!NONE)(\w+)",
    "random_flags": r"GRND_(\w+)",
    "remap_flags": r"MREMAP_(\w+)",
    "rename_flags": r"RENAME_(\w+)",
    "resources": r"RLIMIT_(?!OFILE|NLIMITS)(\w+)",
    "seek_origins": r"SEEK_(\w+)",
    "shutdown_sides": r"SHUT_(\w+)",
    "signal_flags": r"SA_(?!NOMASK|ONESHOT|STACK|INTERRUPT)(\w+)",
    "signal_mask_changes": r"SIG_(BLOCK|UNBLOCK|SETMASK)",
    "signals": r"SIG(?!RTM|STKSZ|CLD|IOT|POLL)([A-Z][A-Z0-9]+)",
    "socket_flags": r"SOCK_(CLOEXEC|NONBLOCK)",
    "socket_levels": r"SOL_(\w+)",
    "socket_types": r"SOCK_(?!CLOEXEC|NONBLOCK|BUF_|[RS]\w+BUF_|TXREHASH)(\w+)",
    "sync_flags": r"MS_(A?SYNC|INVALIDATE)",
    "timer_flags": r"TIMER_(ABSTIME)",
    "wait_options": r"W(NOHANG|UNTRACED|EXITED|CONTINUED|NOWAIT)",
}


def main(compiler: list[str]) -> None:
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    defined = subprocess.run([*compiler, "-D_GNU_SOURCE", "-dM", "-E", "-x", "c", "-"], check=True,
                             input=includes, stdout=subprocess.PIPE, text=True).stdout
    macros = sorted(re.findall(r"^#define (\w+) \S", defined, re.M))
    print(includes)
    for name, pattern in SETS.items():
        print(f"static const struct constant {name}_set[] = {{")
        for macro in macros:
            if found := re.fullmatch(pattern, macro):
                print(f'\t{{ "{found[1]}", (uint32_t)({macro}) }},')
        print("\t{ 0 },\n};")


if __name__ == "__main__":
    main(sys.argv[1:])
