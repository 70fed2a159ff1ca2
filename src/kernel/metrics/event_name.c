#include "kernel/metrics/event_name.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "kernel/events/event_terms.h"
#include "kernel/events/generic_events.h"

#define CLOCK "clock" // cpu-clock or task-clock, whichever suited the target.

static char *one_spelling(const char *text, size_t length)
{
	SCOPED(memory_release) char *event = string_copy_n(text, length);
	if (text_equal(event, "cpu-clock") || text_equal(event, "task-clock"))
		return string_copy(CLOCK);
	struct generic_event generic;
	if (generic_event_find(event, &generic) && generic.origin == ORIGIN_KERNEL)
		return string_printf("%" PRIu32 "/%" PRIu64, generic.type, generic.config);
	for (char *letter = event; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return TAKE(event);
}

struct event_name event_name_split(const char *text)
{
	const char *first = strchr(text, '/'), *last = strrchr(text, '/');
	if (first != last)
		return (struct event_name){
			string_copy_n(text, text_starts_with(text, "cpu/") ? 0 : first - text),
			one_spelling(first + 1, last - first - 1),
			string_copy(last + 1 + (last[1] == ':')),
		};
	const char *colon = strrchr(text, ':');
	bool has_modifiers = colon && text_is_modifiers(colon + 1);
	return (struct event_name){
		string_copy(""),
		one_spelling(text, has_modifiers ? (size_t)(colon - text) : strlen(text)),
		string_copy(has_modifiers ? colon + 1 : ""),
	};
}

void event_name_deinit(struct event_name *name)
{
	free(name->pmu);
	free(name->event);
	free(name->modifiers);
}

bool event_name_fits(const struct event_name *counter, const struct event_name *wanted,
		     const char *pmu, const char *modifiers)
{
	if (!text_equal(counter->event, wanted->event))
		return false;
	bool pmu_fits = text_equal(counter->pmu, wanted->pmu) ||
			(!*wanted->pmu && text_equal(counter->pmu, pmu));
	// Time passes alike at every privilege level.
	bool is_time = text_equal(wanted->event, CLOCK) || text_ends_with(wanted->event, "_time");
	return pmu_fits &&
	       (is_time ||
		text_equal(counter->modifiers, *wanted->modifiers ? wanted->modifiers : modifiers));
}
