/* attachable [IDLE_THREADS]: prints the ids of the threads "first" and "second". A line on
 * standard input makes each burn 50 ms in burst(), and is answered when
 * they have; the input's end ends the program. */
#include "workload.h"
#include <semaphore.h>

static sem_t go[2], done;
static int ids[2];

FRAME static void burst(void)
{
	for (double end = thread_cpu() + 0.05; thread_cpu() < end;)
		spin(100000);
}

FRAME static void *work(void *which)
{
	long index = (int *)which - ids;
	pthread_setname_np(pthread_self(), index ? "second" : "first");
	ids[index] = gettid();
	for (;;) {
		sem_post(&done);
		while (sem_wait(&go[index]) != 0)
			continue;
		burst();
	}
	return NULL;
}

FRAME static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void await_both(void)
{
	for (int posts = 0; posts < 2;)
		posts += sem_wait(&done) == 0;
	printf("%d %d\n", ids[0], ids[1]);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_t thread;
	for (long count = argument(argc, argv, 1, 0); count > 0; count--)
		if (pthread_create(&thread, &small, idle, NULL) != 0)
			return 1;
	sem_init(&done, 0, 0);
	for (int i = 0; i < 2; i++) {
		sem_init(&go[i], 0, 0);
		start(work, &ids[i]);
	}
	await_both();
	for (char line[16]; fgets(line, sizeof line, stdin);) {
		sem_post(&go[0]);
		sem_post(&go[1]);
		await_both();
	}
}
