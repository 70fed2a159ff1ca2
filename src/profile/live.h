// A profile that fades while samples come in, and hands snapshots of itself to another thread. The
// pipeline never waits for that thread, unless it asks for the binaries.
#pragma once

#include "profile/profile.h"

enum { LIVE_HALF_LIFE_S = 5 };

// A zeroed one is empty.
struct snapshot {
	struct profile *profile; // Named. It takes no more samples.
	uint64_t samples_per_s; // Since the one before, as is the next.
	double kernel_percent;
	struct buffer health; // One line.
	string_vector warnings;
};

void snapshot_deinit(struct snapshot *snapshot); // Usable as a guard.

struct live_settings {
	struct profile_settings profile;
	struct naming naming;
	uint64_t interval_ns;
	bool hurry; // The first snapshot comes sooner.
	bool zeroing; // Each snapshot has only the samples since the one before.
	bool hide_kernel, hide_user;
	// On the pipeline's thread: shortly before each snapshot, and to put its health into words.
	void (*prepare)(void *context);
	void (*describe)(void *context, struct snapshot *snapshot);
	void *context;
};

struct live;

struct error *live_create(struct recording *recording, const struct live_settings *settings,
			  struct live **out);
void live_destroy(struct live *live);
DEFINE_RELEASE(live)

// For the pipeline's thread. live_finish makes a last snapshot, after the run.
struct sink *live_as_sink(struct live *live);
void live_finish(struct live *live);

// The rest is for the other thread.
int live_news_fd(const struct live *live); // Readable while there is a snapshot to take.
int live_end_fd(const struct live *live); // Readable after live_finish.
// Replaces *snapshot with the latest, if there is a new one.
bool live_take(struct live *live, struct snapshot *snapshot);
void live_set_zeroing(struct live *live, bool zeroing);
bool live_stop(struct live *live); // Asks the pipeline to end; false if it has already.
// Between these two the pipeline stands still and samples queue up, so binaries may be used.
void live_borrow_binaries(struct live *live);
void live_return_binaries(struct live *live);
