// Waits of known number and length for a static mutex, one on the heap and a file, beside a thread
// that waits on a condition all along. The main thread holds each lock while another asks for it.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, *heap_lock;
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static atomic_int asker;

static bool is_asleep(int tid)
{
	char path[64], text[256] = "";
	snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
	FILE *file = fopen(path, "r");
	if (!file)
		return false;
	bool asleep = fgets(text, sizeof text, file) && strstr(text, ") S ");
	fclose(file);
	return asleep;
}

static void *post_entry(void *lock)
{
	asker = gettid();
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	return NULL;
}

static void *append_to_file(void *unused)
{
	int fd = open("journal", O_RDONLY);
	asker = gettid();
	flock(fd, LOCK_EX);
	close(fd);
	return unused;
}

static void *await_work(void *unused)
{
	pthread_mutex_lock(&idle_lock);
	pthread_cond_wait(&never, &idle_lock);
	return unused;
}

static pthread_t keep_waiting(void *(*ask)(void *), void *lock, int milliseconds)
{
	pthread_t thread;
	asker = 0;
	pthread_create(&thread, NULL, ask, lock);
	while (!asker || !is_asleep(asker))
		usleep(200);
	usleep(milliseconds * 1000);
	return thread;
}

APART void audit(pthread_mutex_t *lock, int milliseconds)
{
	pthread_mutex_lock(lock);
	pthread_t thread = keep_waiting(post_entry, lock, milliseconds);
	pthread_mutex_unlock(lock);
	pthread_join(thread, NULL);
}

APART void rotate_file(int milliseconds)
{
	int fd = open("journal", O_RDONLY | O_CREAT, 0600);
	flock(fd, LOCK_EX);
	pthread_t thread = keep_waiting(append_to_file, NULL, milliseconds);
	flock(fd, LOCK_UN);
	pthread_join(thread, NULL);
	close(fd);
}

static void *post_entries(void *rounds)
{
	for (long i = 0; i < (long)rounds; i++) {
		pthread_mutex_lock(&ledger_lock);
		usleep(1000);
		pthread_mutex_unlock(&ledger_lock);
		usleep(100);
	}
	return NULL;
}

// With a number, two threads take turns at the static mutex so many times instead.
int main(int argc, char **argv)
{
	if (argc > 1) {
		pthread_t other;
		void *rounds = (void *)strtol(argv[1], NULL, 10);
		pthread_create(&other, NULL, post_entries, rounds);
		post_entries(rounds);
		return pthread_join(other, NULL);
	}
	pthread_t idler;
	pthread_create(&idler, NULL, await_work, NULL);
	heap_lock = calloc(1, sizeof *heap_lock);
	for (int i = 1; i <= 4; i++)
		audit(&ledger_lock, 30 * i);
	audit(heap_lock, 10);
	rotate_file(10);
	return 0;
}
