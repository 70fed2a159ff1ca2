// stuck_pool deadlock|work: beside a pool of idle threads, either two threads take two locks in
// opposite orders, or one thread computes while the main thread waits for it to end.
#include "workload.h"

#include <string.h>

enum { POOL = 40 };
static pthread_mutex_t locks[2] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t both_hold_one;

FRAME static void *await_job(void *unused)
{
	pthread_setname_np(pthread_self(), "pool");
	pause();
	return unused;
}

FRAME static void *take_both(void *first)
{
	pthread_setname_np(pthread_self(), first ? "right" : "left");
	pthread_mutex_lock(&locks[first != NULL]);
	if (pthread_barrier_wait(&both_hold_one) != 0) {
		puts("stuck");
		fflush(stdout);
	}
	pthread_mutex_lock(&locks[first == NULL]);
	return NULL;
}

FRAME static void *crunch(void *unused)
{
	pthread_setname_np(pthread_self(), "cruncher");
	while (thread_cpu() < 0.4)
		spin(1000000);
	return unused;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < POOL; i++)
		start(await_job, NULL);
	if (argc > 1 && strcmp(argv[1], "work") == 0)
		return pthread_join(start(crunch, NULL), NULL);
	pthread_barrier_init(&both_hold_one, NULL, 2);
	start(take_both, locks);
	return pthread_join(start(take_both, NULL), NULL);
}
