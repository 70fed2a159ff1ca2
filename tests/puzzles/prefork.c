/* A server's parent only waits. Its eight children, which were there before the recording, queue for one token.
 * start: ./puzzle
 * until: [ $(wc -w </proc/$PID/task/$PID/children) = 8 ]
 * run: -p $PID --duration 500ms
 * answer: acquire_row
 * answer: update_row
 * forbid: waiting for a child|blocked throughout */
#include "puzzle.h"
#include <poll.h>
#include <sys/wait.h>

enum { CHILDREN = 8 };
static int inbox[CHILDREN][2];

NOINLINE static void wait_event(int child, int ms)
{
	poll(&(struct pollfd){ inbox[child][0], POLLIN }, 1, ms);
	burn(1);
}

NOINLINE static void acquire_row(int child)
{
	wait_event(child, -1);
	if (read(inbox[child][0], &(char){ 0 }, 1) != 1)
		exit(1);
}

NOINLINE static void update_row(int child) { wait_event(child, 2); burn(1); }
NOINLINE static void release_row(int next) { if (write(inbox[next][1], "x", 1) != 1) exit(1); }

int main(void)
{
	for (int child = 0; child < CHILDREN; child++)
		if (pipe(inbox[child]))
			return 1;
	for (unsigned child = 0, seed; child < CHILDREN; child++) {
		if (fork())
			continue;
		for (alarm(20), seed = child;;) {
			acquire_row(child);
			update_row(child);
			release_row((child + 1 + rand_r(&seed) % (CHILDREN - 1)) % CHILDREN);
		}
	}
	release_row(0);
	while (wait(NULL) > 0)
		;
}
