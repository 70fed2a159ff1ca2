// Adds profiles up by name, for the page and the exports.
//
// The sum is a profile like any other, but refers to nothing outside itself: a recording can be
// closed once it is merged, and a thousand take the memory of their differences. Its binaries
// cannot be read, its strings are printable, and its events are only those with samples. The clocks
// of two machines have nothing in common, so recordings are laid end to end, from time 0.
#pragma once

#include "profile/profile.h"

struct merge_settings {
	const char *event; // Take only this one, or NULL. Its modifiers (":u") may be left out.
	bool events_apart; // Never join the events of two recordings, so as to compare them.
};

struct profile *profile_create_merged(void);
// `from` must have been named. Returns whether it had any samples to add.
bool profile_merge(struct profile *to, const struct profile *from,
		   const struct merge_settings *settings);

// Whether an event's name is what a user means by `wanted`.
bool event_name_matches(const char *name, const char *wanted);
// A printable copy that lives as long as the profile. Accepts NULL.
const char *profile_keep_printable(struct profile *profile, const char *text);
