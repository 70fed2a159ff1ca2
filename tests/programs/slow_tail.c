// A worker serves 100 requests of a millisecond. Every fiftieth also compacts, for 100 ms.
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static int requests[2];

static inline __attribute__((always_inline)) void burn(long ms)
{
	for (clock_t end = clock() + ms * CLOCKS_PER_SEC / 1000; clock() < end;)
		for (volatile int i = 0; i < 20000; i++) {
		}
}

__attribute__((noinline)) static void compact(void)
{
	burn(100);
}

__attribute__((noinline)) void serve(char number)
{
	if (number % 50 == 10)
		compact();
	burn(1);
}

static void *work(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	for (char number; read(requests[0], &number, 1) == 1;)
		serve(number);
	return unused;
}

int main(void)
{
	pthread_t worker;
	if (pipe(requests) || pthread_create(&worker, NULL, work, NULL))
		return 1;
	for (char number = 0; number < 100; number++) {
		usleep(12000);
		if (write(requests[1], &number, 1) != 1)
			return 1;
	}
	close(requests[1]);
	return pthread_join(worker, NULL);
}
