// One or more profiles merged by name: what the page and every export are made from.
//
// It owns all that it refers to, so a recording can be closed once it is added, and merging a
// thousand takes the memory of their differences. Equal strings have equal pointers, and all are
// printable UTF-8. As in a profile, id 0 means "none" in every interned table but `entries`.
#pragma once

#include "profile/profile.h"
#include "view/export/hot_lines.h"
#include "view/export/interned.h"

// Strings may be NULL, and must outlive the collection.
struct collection_settings {
	const char *event; // Take only this one. Its modifiers (":u") may be left out.
	bool events_apart; // Never merge the events of two recordings, so as to compare them.
	bool for_page; // Find the hot lines.
	bool no_source; // Keep the numbers of hot lines, but not their text.
	const char *symfs; // Where to look for source files first.
};

struct collection_event {
	const char *name;
	enum event_role role; // At most one event runs and one waits, unless they are kept apart.
	bool is_time; // Its period is in ns.
	uint32_t part; // The first that has it.
	uint64_t count, period;
	double time_ns; // What `period` amounts to; 0 if the event says nothing about time.
};

// What there is to say about one of the recordings.
struct collection_part {
	const char *name; // Without its folder.
	const char *command; // What was profiled, or NULL.
	const char *machine; // Its processor and kernel; may be empty.
	const char *health;
	string_vector health_details, warnings; // Lines, and sentences.
	const char *why_empty; // NULL if it added samples.
};

struct collection_binary {
	const char *path, *name;
	const char *build_id; // In hex; empty if not known.
	enum binary_kind kind;
};

struct collection_function {
	const char *name;
	const char *symbol; // As the binary has it; NULL for an inlined or unnamed function.
	uint32_t binary;
	uint16_t in_kernel;
	uint16_t plumbing; // See function_is_plumbing.
};

struct collection_site {
	const char *file; // Or NULL.
	uint32_t line;
	uint32_t function;
	uint32_t inlined_into; // A site.
	uint32_t inline_depth; // The length of that chain.
};

struct collection_frame {
	uint64_t offset; // See binary.h.
	uint32_t binary;
	uint32_t site; // The innermost.
};

struct collection_process {
	const char *host, *comm;
	const char *command_line; // Or NULL.
	int64_t pid;
};

// A thread under all of its names.
struct collection_track {
	uint32_t process; // 0 for a waker outside the target.
	int32_t tid;
	const char *comm; // The last.
	bool active; // In some recording it was not one of an idle pool.
};

// A thread under one name.
struct collection_thread {
	const char *comm;
	uint32_t track;
	int32_t pid;
};

// As a profile_entry.
struct collection_entry {
	uint32_t event, thread, stack;
	uint32_t reason, unfinished;
	uint32_t waker_kind, waker_thread, waker_stack;
	uint64_t count, period, runqueue_ns;
	double period_squares;
};

struct collection {
	struct collection_settings settings;
	VECTOR(struct collection_part) parts;
	VECTOR(struct collection_event) events; // Only those with samples.
	INTERNED(struct collection_binary) binaries;
	INTERNED(struct collection_function) functions;
	INTERNED(struct collection_site) sites;
	INTERNED(struct collection_frame) frames;
	INTERNED(struct profile_stack) stacks;
	INTERNED(struct collection_process) processes;
	INTERNED(struct collection_track) tracks;
	INTERNED(struct collection_thread) threads;
	INTERNED(struct collection_entry) entries;
	// The clocks of two machines have nothing in common, so recordings are laid end to end,
	// and times count from the start of the first.
	VECTOR(struct profile_moment) moments;
	uint64_t duration_ns;
	uint64_t began_ns; // Since 1970, for the caller to set; 0 if not known.
	struct hot_lines hot_lines;
	struct string_table strings;
};

struct collection *collection_create(const struct collection_settings *settings);
void collection_destroy(struct collection *collection);
DEFINE_RELEASE(collection)

// `path` is the recording's. `idle` marks the profile's idle threads. Either may be NULL.
void collection_add(struct collection *collection, const struct profile *profile, const char *path,
		    const bool *idle);

// Whether an event's name is what a user means by `wanted`.
bool event_name_matches(const char *name, const char *wanted);

// NULL if there is none.
const struct collection_event *collection_find_event(const struct collection *collection,
						     enum event_role role);
// The one to show when no other is asked for: where the CPU time went, or else the first.
const struct collection_event *collection_main_event(const struct collection *collection);

// A wait's waker in a word: a thread's name, "[timer]" and so on.
const char *collection_waker_name(const struct collection *collection,
				  const struct collection_entry *entry);

// As opposed to a library, the kernel or generated code.
static inline bool binary_is_program(const struct collection_binary *binary)
{
	return binary->kind == BINARY_ELF && !strstr(binary->name, ".so");
}

static inline double event_ns_per_period(const struct collection_event *event)
{
	return event->is_time ? 1 : event->period ? event->time_ns / (double)event->period : 0;
}

// The time that some of an event's period stands for.
static inline uint64_t event_time_ns(const struct collection_event *event, uint64_t period)
{
	return event->is_time ? period :
				(uint64_t)MIN((double)period * event_ns_per_period(event), 0x1p63);
}

// The moments of track T are moments[order[starts[T]]] up to moments[order[starts[T + 1]]].
struct track_moments {
	uint32_t *order, *starts;
};

struct track_moments collection_moments_by_track(const struct collection *collection);
void track_moments_deinit(struct track_moments *moments); // Usable as a guard.
