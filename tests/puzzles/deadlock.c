/* Two threads of 42 hold a lock each and want the other's. The rest are an idle pool.
 * start: ./puzzle
 * until: [ $(grep -l 'State:.S' /proc/$PID/task/*[0-9]/status | wc -l) = 43 ]
 * run: -p $PID --duration 300ms
 * first: (?i)deadlock
 * answer: debit
 * answer: credit */
#include "puzzle.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

NOINLINE static void take(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both);
	pthread_mutex_lock(second);
	burn(1);
}

NOINLINE static void debit(void) { take(&accounts, &journal); burn(1); }
NOINLINE static void credit(void) { take(&journal, &accounts); burn(1); }
NOINLINE static void await_job(void) { sleep(20); exit(0); }

static void *work(void *index)
{
	(index == (void *)7 ? debit : index == (void *)23 ? credit : await_job)();
	return NULL;
}

int main(void)
{
	pthread_barrier_init(&both, NULL, 2);
	in_threads(42, work);
}
