// Samples added up: what every view is made from. Each distinct frame, stack and thread is stored
// once, behind a 32-bit id that is its position in the table below. Id 0 means "none" in every
// table but `events` and `entries`, and that row is zeroed.
#pragma once

#include "base/containers/buckets.h"
#include "base/containers/interned.h"
#include "base/containers/string_table.h"
#include "profile/filter.h"
#include "stream/sink.h"

// What is kept apart beyond event, thread, stack and wait. Each costs memory.
struct profile_settings {
	bool stacks; // Otherwise every stack is just its leaf.
	bool wakers;
	struct label_settings labels; // A wait's reason is always kept.
	// An entry for each recorded branch, with a period of 1, in place of one for the sample.
	bool branches;
	bool timeline; // Fill `moments` and `blocks`.
	const struct filter *filter; // Or NULL.
};

struct profile_binary {
	const char *path, *name; // As binary_desc and binary_name give them.
	struct binary *code; // To read instructions and source with. NULL in a merged profile.
	const char *build_id; // Only in a merged profile: in hex, and empty if not known.
	enum binary_kind kind;
	uint32_t id;
};

struct profile_function {
	// Demangled. Code with no symbol and no known range is named by its address, as perf does:
	// "0x0000000000004290". Names from a target may hold any bytes.
	const char *name;
	const struct profile_binary
		*binary; // NULL where nothing was mapped, and for TRUNCATED_NAME.
	// Its symbol's offset, which tells two static functions of one name apart. It is 0 if
	// inlined, so that all copies are one function.
	uint64_t start;
	uint8_t cpumode;
	bool inlined;
	bool named; // By a real symbol or by debug information.
	uint32_t start_line; // Where it is declared; 0 if not known, or lines were not asked for.
	// For an inlined function, that of a function it is in. Or NULL.
	const struct symbol *symbol;
};

static inline bool function_in_kernel(const struct profile_function *function)
{
	return function->cpumode == PERF_RECORD_MISC_KERNEL ||
	       function->cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

// A function and a line in it.
struct profile_site {
	uint32_t function;
	uint32_t line; // 0 if not known or not asked for.
	const char *file; // Likewise NULL.
};

// One address. With inlining it is several sites, innermost first.
struct profile_frame {
	struct binary *binary; // NULL in a merged profile: see its functions.
	uint64_t offset; // To look up.
	uint8_t cpumode;
	bool is_return;
	bool is_cut; // It is no address, but the root of a cut stack.
	uint64_t address; // In the first process that was seen there.
	uint32_t first_site, site_count; // Set by profile_name; then there is at least one.
};

// A stack is its leaf frame and the stack of its callers, which has a lower id.
struct profile_stack {
	uint32_t frame;
	uint32_t caller;
};

struct profile_process {
	const char *host; // Only in a merged profile, and NULL if not known.
	const char *comm; // The last that its main thread had.
	const char *command_line; // The last, quoted as for a shell; NULL if not recorded.
	int32_t pid;
	uint32_t parent; // 0 if it is not in the profile.
	bool exited; // During the recording.
	uint64_t start_ns, end_ns; // Its fork and exit, or else the recording's ends. 0 if merged.
};

// One thread under all of its names.
struct profile_track {
	uint32_t process;
	int32_t tid;
	const char *comm; // The last.
};

// One thread under one name: a thread that execs or is renamed has several.
struct profile_thread {
	const char *comm;
	int32_t pid, tid;
	uint32_t process; // 0 for a waker outside the target.
	uint32_t track;
};

// Samples that agree in all that the settings keep apart. Fields that are not kept are 0.
struct profile_entry {
	uint32_t event; // Its index in the recording.
	uint32_t thread;
	uint32_t leaf; // The frame of the sample's own address; for a branch, its target.
	uint32_t stack; // Never 0.
	uint32_t labels; // In `label_sets`.
	uint32_t waker_thread, waker_stack;
	uint32_t branch_source; // A frame.
	uint16_t branch_cycles;
	uint8_t reason; // enum wait_reason; WAIT_NONE while running.
	uint8_t waker_kind; // enum waker_kind.
	bool unfinished; // The thread was still waiting when it was sampled.
	bool predicted, mispredicted, in_transaction, aborted; // Of a branch. The key ends here.
	// The sums.
	uint64_t count, period, runqueue_ns;
	double period_squares; // Tells the sampling error.
};

// One sample. They are in time order; a wait is at its end.
struct profile_moment {
	uint64_t time_ns, period;
	uint32_t entry;
	bool summed; // It stands for many short waits.
	uint16_t runqueue_share; // The part of a wait that was spent runnable, out of UINT16_MAX.
};

// A sampled block of --heap, or a part of one that was given back on its own.
struct profile_block {
	uint64_t from_ns; // 0 if it is older than the recording.
	uint64_t until_ns; // UINT64_MAX if it outlasts the recording.
	uint64_t bytes, size; // What it stands for, and its own.
	uint32_t entry;
	bool is_kept; // It was still held when its process or the recording ended.
};

struct profile_event {
	const struct event_desc *desc;
	// The event's own, unless that would count some time twice, as with two clocks, or its
	// periods cannot be turned into time. Then it is EVENT_OTHER.
	enum event_role role;
	uint32_t part; // In a merged profile: the first of the recordings that had it, from 0.
	uint64_t count, period; // Of its entries.
	uint64_t total_count, total_period; // With those that filter_matches turned away.
	double filtered_squares; // Of the periods of those.
	uint64_t filtered_latency; // Of those too, if LABEL_PARALLELISM is kept.
	// Turns a period into time: 1 for clocks and waits; for cycles and the like, by the
	// sampling frequency. 0 if the event says nothing about time.
	double ns_per_period;
};

struct profile {
	struct profile_settings settings;
	struct recording *recording;
	VECTOR(struct profile_event) events; // As in the recording.
	INTERNED(struct profile_process) processes;
	INTERNED(struct profile_track) tracks;
	INTERNED(struct profile_thread) threads;
	VECTOR(const struct profile_binary *) binaries;
	INTERNED(struct profile_frame) frames;
	INTERNED(struct profile_stack) stacks;
	INTERNED(struct profile_entry) entries;
	VECTOR(struct profile_moment) moments;
	VECTOR(struct profile_block) blocks; // Complete once the profile is named.
	VECTOR(struct profile_site) sites;
	INTERNED(struct profile_function) functions;
	INTERNED(struct label_value) label_values;
	INTERNED(struct label_set) label_sets;
	uint64_t start_ns, end_ns; // Of all samples, and of the waits that they stand for.
	struct profile_builder *builder; // Private.
};

struct profile *profile_create(struct recording *recording,
			       const struct profile_settings *settings);
void profile_destroy(struct profile *profile);
DEFINE_RELEASE(profile)

struct sink *profile_as_sink(struct profile *profile);

struct naming {
	bool inlines; // Give inlined functions sites of their own.
	bool lines;
};

// Call it after the samples are in, and before any view. It names the frames that are new since the
// last call, completes `events` and `processes`, and counts unnamed frames in the health.
void profile_name(struct profile *profile, const struct naming *naming);

// Gives a binary of a named profile the name and path of `like`, and so the threads that are called
// after it. The profile can then take no more samples.
void profile_rename_binary(struct profile *profile, uint32_t id, const struct profile_binary *like);

// For a live view: a new profile to take the next samples, with the sums of `from` times `keep`,
// from 0 to 1. What has faded is left behind, with its stacks, names and ended processes, so that
// memory stays flat. It has no moments, and is not yet named.
struct profile *profile_create_faded(const struct profile *from, double keep);

// The site of the function that holds a frame's code, and was not inlined.
static inline uint32_t profile_outer_site(const struct profile *profile, uint32_t frame)
{
	return profile->frames.items[frame].first_site + profile->frames.items[frame].site_count -
	       1;
}

static inline const struct profile_function *profile_site_function(const struct profile *profile,
								   uint32_t site)
{
	return &profile->functions.items[profile->sites.items[site].function];
}

// The function that holds a frame's code, whatever was inlined there.
static inline uint32_t profile_frame_function(const struct profile *profile, uint32_t frame)
{
	return profile->sites.items[profile_outer_site(profile, frame)].function;
}

// The same for a stack's leaf.
static inline uint32_t profile_stack_function(const struct profile *profile, uint32_t stack)
{
	return profile_frame_function(profile, profile->stacks.items[stack].frame);
}

// A stack without the kernel's frames at its leaf; 0 if it has no others.
uint32_t profile_user_stack(const struct profile *profile, uint32_t stack);

// Replaces the contents of `sites` with the ids of a stack's sites, leaf first.
void profile_stack_sites(const struct profile *profile, uint32_t stack, u32_vector *sites);

// The first event with a role, or NULL. On a hybrid CPU, each kind of core has a running event.
const struct profile_event *profile_find_event(const struct profile *profile, enum event_role role);

static inline const struct profile_event *profile_running_event(const struct profile *profile)
{
	return profile_find_event(profile, EVENT_RUNNING);
}

static inline const struct profile_event *profile_waiting_event(const struct profile *profile)
{
	return profile_find_event(profile, EVENT_WAITING);
}

// The time that some of an event's period stands for.
static inline uint64_t event_time_ns(const struct profile_event *event, uint64_t period)
{
	return event->ns_per_period == 1 ?
		       period :
		       (uint64_t)MIN((double)period * event->ns_per_period, 0x1p63);
}

// The same for an entry, but 0 unless it is running or waiting: these add up to wall time.
static inline uint64_t profile_time_ns(const struct profile *profile,
				       const struct profile_entry *entry, uint64_t period)
{
	const struct profile_event *event = &profile->events.items[entry->event];
	return event->role == EVENT_OTHER ? 0 : event_time_ns(event, period);
}

// NULL if the entry's samples lack the label, or it was not kept. Equal values have one address.
static inline const struct label_value *
profile_label(const struct profile *profile, const struct profile_entry *entry, enum label label)
{
	uint32_t id = profile->label_sets.items[entry->labels].values[label];
	return id ? &profile->label_values.items[id] : NULL;
}

// A wait's waker in a word: a thread's name, "[timer]" and so on.
const char *profile_waker_name(const struct profile *profile, const struct profile_entry *entry);

// The indices of the moments, with a bucket for each track.
struct buckets profile_moments_by_track(const struct profile *profile);
