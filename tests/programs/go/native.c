// go:build cgo

#include <pthread.h>

#include "_cgo_export.h"

static volatile int sink;

void spin_in_c(void)
{
	for (int i = 0; i < 500000; i++)
		sink += i;
}

__attribute__((noinline)) void call_back(int depth)
{
	calledBack(depth);
	sink++;
}

static void *in_thread(void *unused)
{
	call_back(0);
	return unused;
}

void call_back_from_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
}
