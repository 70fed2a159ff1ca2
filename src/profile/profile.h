// Samples added up: what every view is made from. Each distinct frame, stack and thread is stored
// once, behind a 32-bit id that is its position in the table below. Id 0 means "none" in every
// table but `events` and `entries`, and that row is zeroed.
#pragma once

#include "base/string_table.h"
#include "profile/filter.h"
#include "stream/sink.h"

// What is kept apart beyond event, thread, stack and wait. Each costs memory.
struct profile_settings {
	bool stacks; // Otherwise every stack is just its leaf.
	bool wakers;
	bool cpus, cgroups;
	// An entry for each recorded branch, with a period of 1, in place of one for the sample.
	bool branches;
	uint64_t time_quantum_ns; // Slices of time of this length.
	// Appends a text by which samples are kept apart, such as a tracepoint's fields. Or NULL.
	void (*describe)(void *context, const struct sample *sample, struct buffer *out);
	void *describe_context;
	bool timeline; // Fill `moments`.
	const struct filter *filter; // Or NULL.
};

struct profile_function {
	// Demangled. Code with no symbol and no known range is named by its address, as perf does:
	// "0x0000000000004290". Names from a target may hold any bytes.
	const char *name;
	struct binary *binary; // NULL where nothing was mapped, and for TRUNCATED_NAME.
	// For an inlined function, that of a function it is in. Or NULL.
	const struct symbol *symbol;
	uint8_t cpumode;
	bool inlined;
	bool named; // By a real symbol or by debug information.
};

// A function and a line in it.
struct profile_site {
	uint32_t function;
	uint32_t line; // 0 if not known or not asked for.
	const char *file; // Likewise NULL.
};

// One address. With inlining it is several sites, innermost first.
struct profile_frame {
	struct binary *binary;
	uint64_t offset; // To look up.
	uint64_t address; // In the first process that was seen there.
	uint8_t cpumode;
	bool is_return;
	bool is_cut; // It is no address, but the root of a cut stack.
	uint32_t first_site, site_count; // Set by profile_name; then there is at least one.
};

// A stack is its leaf frame and the stack of its callers, which has a lower id.
struct profile_stack {
	uint32_t frame;
	uint32_t caller;
};

struct profile_process {
	int32_t pid;
	uint32_t parent; // 0 if it is not in the profile.
	const char *comm; // The last that its main thread had.
	const char *command_line; // The last, quoted as for a shell; NULL if not recorded.
	uint64_t start_ns, end_ns; // Its fork and exit, or else the recording's ends.
};

// One thread under one name: a thread that execs or is renamed has several.
struct profile_thread {
	int32_t pid, tid;
	uint32_t process; // 0 for a waker outside the target.
	const char *comm;
	const char *last_comm; // Of all its names. Set by profile_name.
};

// Samples that agree in all that the settings keep apart. Fields that are not kept are 0.
struct profile_entry {
	uint32_t event; // Its index in the recording.
	uint32_t thread;
	uint32_t leaf; // The frame of the sample's own address; for a branch, its target.
	uint32_t stack; // Never 0.
	uint8_t reason; // enum wait_reason; WAIT_NONE while running.
	uint8_t waker_kind; // enum waker_kind.
	bool unfinished; // The thread was still waiting when it was sampled.
	bool predicted, mispredicted, in_transaction, aborted; // Of a branch.
	uint16_t branch_cycles;
	uint32_t branch_source; // A frame.
	uint32_t waker_thread, waker_stack;
	int32_t cpu;
	const char *cgroup, *description; // Equal texts have equal pointers.
	uint64_t slice_ns; // Where its slice of time starts.
	// The sums.
	uint64_t count, period, runqueue_ns;
	double period_squares; // Tells the sampling error.
};

// The bytes of an entry that tell it from others: all but the sums.
#define PROFILE_ENTRY_KEY_SIZE offsetof(struct profile_entry, count)

// One sample. They are in time order; a wait is at its end.
struct profile_moment {
	uint64_t time_ns, period;
	uint32_t entry;
	bool summed; // It stands for many short waits.
};

struct profile_event {
	const struct event_desc *desc;
	uint64_t count, period; // Of its entries.
	uint64_t total_count, total_period; // With those that filter_matches turned away.
	// Turns a period into time: 1 for clocks and waits; for cycles and the like, by the
	// sampling frequency. 0 if the event says nothing about time.
	double ns_per_period;
};

struct profile {
	struct profile_settings settings;
	struct recording *recording;
	VECTOR(struct profile_event) events; // As in the recording.
	VECTOR(struct profile_process) processes;
	VECTOR(struct profile_thread) threads;
	VECTOR(struct profile_frame) frames;
	VECTOR(struct profile_stack) stacks;
	VECTOR(struct profile_entry) entries;
	VECTOR(struct profile_moment) moments;
	VECTOR(struct profile_site) sites;
	VECTOR(struct profile_function) functions;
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

// The event that tells where the CPU time went, and the one with the waits; NULL if there is none.
const struct profile_event *profile_running_event(const struct profile *profile);
const struct profile_event *profile_waiting_event(const struct profile *profile);
