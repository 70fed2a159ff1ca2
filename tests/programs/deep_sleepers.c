// deep_sleepers THREADS DEPTH: each thread sleeps for good under DEPTH frames of 1 KB.
#include "workload.h"

static pthread_barrier_t all_deep;

FRAME static void descend(long depth)
{
	volatile char frame[1024];
	frame[0] = 0;
	if (depth > 1) {
		descend(depth - 1);
	} else {
		pthread_barrier_wait(&all_deep);
		pause();
	}
	(void)frame[0];
}

FRAME static void *sleeper(void *depth)
{
	descend(*(long *)depth);
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argument(argc, argv, 1, 300), depth = argument(argc, argv, 2, 200);
	pthread_barrier_init(&all_deep, NULL, count + 1);
	for (long i = 0; i < count; i++)
		start(sleeper, &depth);
	pthread_barrier_wait(&all_deep);
	puts("asleep");
	fflush(stdout);
	pause();
}
