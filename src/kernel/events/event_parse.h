// The event language, for every command. docs/events.md describes it.
#pragma once

#include "base/options.h"
#include "kernel/events/event.h"

// One -e, with the --filter options that followed it.
struct event_request {
	char *text;
	char *filter; // Or NULL.
};

// Events are parsed after all options, as --events-file may come last.
struct event_args {
	VECTOR(struct event_request) requests;
	const char *events_file; // A vendor's JSON file, or NULL.
};

// -e, --filter, --exclude-perf and --events-file. Include it with ARG_TABLE at the offset of a
// struct event_args, and call event_args_deinit from the command's `deinit`.
extern const struct option_spec event_options[];
void event_args_deinit(struct event_args *args);

// Appends the events of every request, or those of `otherwise` if there is none and that is not
// NULL. After an error, `out` may hold some of them.
struct error *event_args_parse(const struct event_args *args, const char *otherwise,
			       event_vector *out);

// The same for one list, such as "cycles:u,{sched:*,cs}".
struct error *events_parse(const char *text, event_vector *out);
