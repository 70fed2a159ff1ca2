// A small pipeline with a typical flaw: the thread that fills a cache holds its lock while it waits
// for a slow backend, so the thread that serves requests stands still. A profiler that looks only
// at the CPU blames the sorting.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Keeps a function under its own name and in its own frame.
#define VISIBLE __attribute__((noinline, used))

enum { REQUESTS = 600, ITEMS = 8000, BACKEND_US = 12000, REFRESH_US = 6000 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned cache[ITEMS];
static atomic_bool finished;

VISIBLE static unsigned refresh_cache(unsigned seed)
{
	pthread_mutex_lock(&cache_lock);
	usleep(BACKEND_US);
	for (int i = 0; i < ITEMS; i++)
		cache[i] = seed = seed * 1103515245 + 12345;
	pthread_mutex_unlock(&cache_lock);
	return seed;
}

static void *refresher(void *unused)
{
	pthread_setname_np(pthread_self(), "refresher");
	for (unsigned seed = 1; !finished; usleep(REFRESH_US))
		seed = refresh_cache(seed);
	return unused;
}

VISIBLE static unsigned read_cache(unsigned *items, unsigned request)
{
	pthread_mutex_lock(&cache_lock);
	for (int i = 0; i < ITEMS; i++)
		items[i] = cache[i] ^ request;
	pthread_mutex_unlock(&cache_lock);
	return items[0];
}

static int compare_items(const void *a, const void *b)
{
	unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;
	return (left > right) - (left < right);
}

VISIBLE static unsigned rank_items(unsigned *items)
{
	qsort(items, ITEMS, sizeof *items, compare_items);
	return items[ITEMS / 2];
}

VISIBLE static unsigned render_reply(const unsigned *items)
{
	char line[32];
	unsigned length = 0;
	for (int i = 0; i < ITEMS; i += 4)
		length += snprintf(line, sizeof line, "%u\n", items[i]);
	return length;
}

VISIBLE static unsigned serve_request(unsigned request)
{
	static unsigned items[ITEMS];
	unsigned checksum = read_cache(items, request);
	checksum += rank_items(items);
	return checksum + render_reply(items);
}

int main(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, refresher, NULL) != 0)
		return 1;
	pthread_setname_np(pthread_self(), "server");
	unsigned checksum = 0;
	for (unsigned request = 0; request < REQUESTS; request++)
		checksum += serve_request(request);
	finished = true;
	pthread_join(thread, NULL);
	printf("served %d requests (checksum %08x)\n", REQUESTS, checksum);
	return 0;
}
