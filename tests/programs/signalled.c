/* signalled COUNT: sends itself COUNT signals, and says how many arrived.
 * signalled traced: prints the pid of a child that it traces, as a debugger would, and sleeps. */
#include "workload.h"
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

static volatile sig_atomic_t handled;

static void count(int number)
{
	handled += number == SIGUSR1;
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
	for (long left = argument(argc, argv, 1, 1000); left > 0; left--)
		raise(SIGUSR1);
	printf("truth handled %d\n", handled);
}
