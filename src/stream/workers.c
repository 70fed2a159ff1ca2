#include "stream/workers.h"

#include "base/thread.h"

enum { JOBS_PER_THREAD = 4, JOBS_PER_WAKING = 3 }; // To wake a thread takes as long as a job.

struct slot {
	void *job;
	bool done;
};

struct worker {
	struct workers *workers;
	unsigned number;
	pthread_t thread;
};

struct workers {
	job_fn *run;
	void *context;
	struct worker *threads;
	unsigned started, most;

	pthread_mutex_t lock; // Guards all below. It is taken per job, never per sample.
	pthread_cond_t job_given, job_done;
	struct slot *slots; // A ring, indexed by these counts of jobs:
	size_t capacity, collected, taken, given;
	unsigned idle;
	bool closing;
};

// Called with the lock held, and returns with it.
static void run_next(struct workers *workers, unsigned number)
{
	struct slot *slot = &workers->slots[workers->taken++ % workers->capacity];
	pthread_mutex_unlock(&workers->lock);
	workers->run(workers->context, number, slot->job);
	pthread_mutex_lock(&workers->lock);
	slot->done = true;
	pthread_cond_signal(&workers->job_done);
}

static void *work(void *context)
{
	struct worker *worker = context;
	struct workers *workers = worker->workers;
	pthread_mutex_lock(&workers->lock);
	while (!workers->closing) {
		if (workers->taken < workers->given) {
			run_next(workers, worker->number);
			continue;
		}
		workers->idle++;
		pthread_cond_wait(&workers->job_given, &workers->lock);
		workers->idle--;
	}
	pthread_mutex_unlock(&workers->lock);
	return NULL;
}

struct workers *workers_create(unsigned threads, job_fn *run, void *context)
{
	struct workers *workers = NEW(struct workers);
	workers->run = run;
	workers->context = context;
	workers->most = threads;
	workers->threads = memory_alloc(threads, sizeof *workers->threads);
	// With nobody to run them meanwhile, waiting jobs would only fall out of the cache.
	workers->capacity = threads ? (size_t)(threads + 1) * JOBS_PER_THREAD : 1;
	workers->slots = memory_alloc(workers->capacity, sizeof *workers->slots);
	pthread_mutex_init(&workers->lock, NULL);
	pthread_cond_init(&workers->job_given, NULL);
	pthread_cond_init(&workers->job_done, NULL);
	return workers;
}

void workers_destroy(struct workers *workers)
{
	if (!workers)
		return;
	pthread_mutex_lock(&workers->lock);
	workers->closing = true;
	pthread_cond_broadcast(&workers->job_given);
	pthread_mutex_unlock(&workers->lock);
	for (unsigned i = 0; i < workers->started; i++)
		pthread_join(workers->threads[i].thread, NULL);
	pthread_cond_destroy(&workers->job_done);
	pthread_cond_destroy(&workers->job_given);
	pthread_mutex_destroy(&workers->lock);
	free(workers->slots);
	free(workers->threads);
	free(workers);
}

size_t workers_pending(const struct workers *workers)
{
	return workers->given - workers->collected;
}

bool workers_full(const struct workers *workers)
{
	return workers_pending(workers) == workers->capacity;
}

static void start_thread(struct workers *workers)
{
	struct worker *worker = &workers->threads[workers->started];
	*worker = (struct worker){ workers, workers->started + 1 };
	SCOPED(error_release)
	struct error *err = thread_start("dwell-unwind", work, worker, &worker->thread);
	if (err)
		workers->most = workers->started;
	else
		workers->started++;
}

void workers_give(struct workers *workers, void *job, bool wake)
{
	pthread_mutex_lock(&workers->lock);
	workers->slots[workers->given++ % workers->capacity] = (struct slot){ job, false };
	bool all_busy = !workers->idle;
	wake &= workers->given - workers->taken >= JOBS_PER_WAKING;
	pthread_mutex_unlock(&workers->lock);
	if (wake && !all_busy)
		pthread_cond_signal(&workers->job_given);
	else if (wake && workers->started < workers->most)
		start_thread(workers);
}

void *workers_collect(struct workers *workers)
{
	pthread_mutex_lock(&workers->lock);
	struct slot *oldest = &workers->slots[workers->collected++ % workers->capacity];
	while (!oldest->done) {
		if (workers->taken < workers->given)
			run_next(workers, 0);
		else
			pthread_cond_wait(&workers->job_done, &workers->lock);
	}
	pthread_mutex_unlock(&workers->lock);
	return oldest->job;
}
