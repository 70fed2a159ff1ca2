/* spawner [COUNT] [SPINS] [AT_ONCE]: starts COUNT children, AT_ONCE at a time, that each run for a
 * moment in brief() and exit. */
#include "workload.h"
#include <sys/resource.h>
#include <sys/wait.h>

FRAME static void brief(long spins)
{
	spin(spins);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	long count = argument(argc, argv, 1, 1000), spins = argument(argc, argv, 2, 100000);
	long at_once = argument(argc, argv, 3, 1);
	for (long started = 0; started < count; started++) {
		if (started >= at_once)
			wait(NULL);
		pid_t child = fork();
		if (child < 0)
			return 1;
		if (child == 0) {
			brief(spins);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("truth children_s %.4f\n",
	       (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
}
