// A small call graph with recursion and inlining, in two processes. It needs nothing of libc's
// start-up, so it can be linked without that, and then all of its samples are in its own code.
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "workload.h"

FRAME static void shared(long rounds)
{
	volatile long in_memory = rounds; // Only a function with a frame shows its caller.
	spin(in_memory * 100000);
}

FRAME static void direct(void)
{
	shared(31);
	spin(1100000);
}

FRAME static void recursive(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		recursive(depth - 1);
	else
		shared(17);
	spin(300000);
}

FRAME static void both(void)
{
	direct();
	recursive(2);
	NO_TAIL_CALL();
}

int main(void)
{
	long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child)
		syscall(SYS_prctl, PR_SET_NAME, "second");
	for (int round = child ? 7 : 3; round > 0; round--) {
		direct();
		both();
		recursive(0);
	}
	if (child)
		syscall(SYS_wait4, child, 0, 0, 0);
	_exit(0);
}
