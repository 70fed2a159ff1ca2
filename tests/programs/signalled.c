/* signalled: sends itself signals until SIGTERM, and says how many were sent and arrived.
 * signalled traced: prints the pid of a child that it traces, as a debugger would, and sleeps. */
#include "workload.h"
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

static volatile sig_atomic_t handled, ended;

static void count(int number)
{
	if (number == SIGUSR1)
		handled++;
	else
		ended = 1;
}

static int trace_child(void)
{
	pid_t child = fork();
	if (child > 0 && ptrace(PTRACE_SEIZE, child, 0, 0) == 0)
		printf("%d\n", child);
	fclose(stdout);
	return pause();
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "traced") == 0)
		return trace_child();
	signal(SIGUSR1, count);
	signal(SIGTERM, count);
	int sent = 0;
	for (; !ended; sent++)
		raise(SIGUSR1);
	printf("truth sent %d\ntruth handled %d\n", sent, handled);
}
