// What the page and every export are made from: a merged profile, and a few words on each of its
// recordings.
#pragma once

#include "profile/merge.h"

struct export_part {
	const char *name; // Of the file, without its folder; or NULL.
	const char *command; // What was profiled, or NULL.
	const char *machine; // Its processor and kernel; may be empty.
	const char *health;
	string_vector health_details, warnings; // Lines, and sentences.
	const char *why_empty; // NULL if it added samples.
};

// Set `settings` in a zeroed one.
struct export_data {
	struct merge_settings settings;
	struct profile *profile; // NULL until one is added.
	VECTOR(struct export_part) parts;
	uint64_t began_ns; // Since 1970; 0 if not known.
};

// `path` is the recording's, or NULL.
void export_data_add(struct export_data *data, const struct profile *profile, const char *path);
void export_data_deinit(struct export_data *data); // Usable as a guard.

// The event to show when no other is asked for: where the CPU time went, or else the first; or
// NULL.
static inline const struct profile_event *export_main_event(const struct profile *profile)
{
	return profile_running_event(profile) ?: profile->events.items;
}

// A hybrid CPU has one such event for each kind of core.
static inline bool export_event_is_main(const struct profile *profile,
					const struct profile_event *event)
{
	return event->role == EVENT_RUNNING || event == export_main_event(profile);
}

// As opposed to a library, the kernel or generated code. Accepts NULL.
static inline bool binary_is_program(const struct profile_binary *binary)
{
	return binary && binary->kind == BINARY_ELF && !strstr(binary->name, ".so");
}
