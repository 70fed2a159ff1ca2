#include "profile/live.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/units.h"

#define HURRIED_NS (400 * NS_PER_MS)
#define PREPARE_NS (300 * NS_PER_MS)

enum loan { LOAN_NONE, LOAN_WANTED, LOAN_GRANTED };

struct live {
	struct live_settings settings;
	int news_fd, end_fd;
	atomic_bool stopping, zeroing;

	// The pipeline's.
	struct sink sink;
	struct profile *profile;
	uint64_t last_ns, due_ns, samples, kernel_samples;
	bool prepared;

	pthread_mutex_t lock; // Guards what follows.
	pthread_cond_t changed;
	struct snapshot latest;
	enum loan loan;
	bool finished;
};

void snapshot_deinit(struct snapshot *snapshot)
{
	profile_destroy(snapshot->profile);
	buffer_deinit(&snapshot->health);
	string_vector_deinit(&snapshot->warnings);
	*snapshot = (struct snapshot){ 0 };
}

static void swap_snapshots(struct snapshot *a, struct snapshot *b)
{
	struct snapshot kept = *a;
	*a = *b;
	*b = kept;
}

static void publish(struct live *live, uint64_t time_ns)
{
	double seconds = (double)(MAX(time_ns, live->last_ns + 1) - live->last_ns) / NS_PER_S;
	SCOPED(snapshot_deinit)
	struct snapshot snapshot = {
		.profile = live->profile,
		.samples_per_s = (uint64_t)((double)live->samples / seconds),
		.kernel_percent = percent_of(live->kernel_samples, live->samples),
	};
	profile_name(snapshot.profile, &live->settings.naming);
	live->settings.describe(live->settings.context, &snapshot);
	live->profile = profile_create_faded(snapshot.profile,
					     live->zeroing ? 0 : exp2(-seconds / LIVE_HALF_LIFE_S));
	live->samples = live->kernel_samples = 0;
	live->last_ns = time_ns;
	live->due_ns = time_ns + live->settings.interval_ns;
	live->prepared = false;

	pthread_mutex_lock(&live->lock);
	swap_snapshots(&snapshot, &live->latest);
	eventfd_write(live->news_fd, 1);
	pthread_mutex_unlock(&live->lock);
}

static void lend_binaries(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	if (live->loan == LOAN_WANTED) {
		live->loan = LOAN_GRANTED;
		pthread_cond_broadcast(&live->changed);
	}
	while (live->loan == LOAN_GRANTED)
		pthread_cond_wait(&live->changed, &live->lock);
	pthread_mutex_unlock(&live->lock);
}

static struct error *take_sample(struct sink *sink, const struct sample *sample)
{
	struct live *live = CONTAINER_OF(sink, struct live, sink);
	bool in_kernel = sample->leaf.cpumode == PERF_RECORD_MISC_KERNEL ||
			 sample->leaf.cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
	if (!event_is_wait(sample->event)) {
		live->samples++;
		live->kernel_samples += in_kernel;
		if (in_kernel ? live->settings.hide_kernel : live->settings.hide_user)
			return NULL;
	}
	struct sink *inner = profile_as_sink(live->profile);
	return inner->sample(inner, sample);
}

static struct error *take_sideband(struct sink *sink, const struct sideband_event *sideband)
{
	struct sink *inner = profile_as_sink(CONTAINER_OF(sink, struct live, sink)->profile);
	return inner->sideband(inner, sideband);
}

static struct error *end_round(struct sink *sink, const struct machine *machine, uint64_t time_ns)
{
	struct live *live = CONTAINER_OF(sink, struct live, sink);
	// Not `time_ns`: the samples may be stamped by another clock.
	uint64_t now_ns = monotonic_ns();
	if (!live->prepared && now_ns + PREPARE_NS >= live->due_ns) {
		live->settings.prepare(live->settings.context);
		live->prepared = true;
	}
	if (now_ns >= live->due_ns)
		publish(live, now_ns);
	lend_binaries(live);
	sink->done = live->stopping;
	return NULL;
}

struct error *live_create(struct recording *recording, const struct live_settings *settings,
			  struct live **out)
{
	SCOPED(live_release) struct live *live = NEW(struct live);
	uint64_t now_ns = monotonic_ns();
	*live = (struct live){
		.settings = *settings,
		.news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.end_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.zeroing = settings->zeroing,
		.sink = { .wants_stacks = settings->profile.stacks,
			  .sample = take_sample,
			  .sideband = take_sideband,
			  .round = end_round },
		.profile = profile_create(recording, &settings->profile),
		.last_ns = now_ns,
		.due_ns = now_ns +
			  MIN(settings->interval_ns, settings->hurry ? HURRIED_NS : UINT64_MAX),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	if (live->news_fd < 0 || live->end_fd < 0)
		return error_create(errno, "cannot create an eventfd");
	*out = TAKE(live);
	return NULL;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;
	snapshot_deinit(&live->latest);
	profile_destroy(live->profile);
	fd_release(&live->news_fd);
	fd_release(&live->end_fd);
	free(live);
}

struct sink *live_as_sink(struct live *live)
{
	return &live->sink;
}

void live_finish(struct live *live)
{
	publish(live, monotonic_ns());
	pthread_mutex_lock(&live->lock);
	live->finished = true;
	pthread_cond_broadcast(&live->changed);
	pthread_mutex_unlock(&live->lock);
	eventfd_write(live->end_fd, 1);
}

int live_news_fd(const struct live *live)
{
	return live->news_fd;
}

int live_end_fd(const struct live *live)
{
	return live->end_fd;
}

bool live_take(struct live *live, struct snapshot *snapshot)
{
	SCOPED(snapshot_deinit) struct snapshot taken = { 0 };
	eventfd_t ignored;
	pthread_mutex_lock(&live->lock);
	swap_snapshots(&taken, &live->latest);
	eventfd_read(live->news_fd, &ignored);
	pthread_mutex_unlock(&live->lock);
	if (!taken.profile)
		return false;
	swap_snapshots(&taken, snapshot);
	return true;
}

void live_set_zeroing(struct live *live, bool zeroing)
{
	live->zeroing = zeroing;
}

bool live_stop(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	bool running = !live->finished;
	pthread_mutex_unlock(&live->lock);
	live->stopping = true;
	return running;
}

void live_borrow_binaries(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	live->loan = LOAN_WANTED;
	while (live->loan != LOAN_GRANTED && !live->finished)
		pthread_cond_wait(&live->changed, &live->lock);
	pthread_mutex_unlock(&live->lock);
}

void live_return_binaries(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	live->loan = LOAN_NONE;
	pthread_cond_broadcast(&live->changed);
	pthread_mutex_unlock(&live->lock);
}
