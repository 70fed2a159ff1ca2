// The text of `report`: a few words on the recording, then a table for each event.
#pragma once

#include "view/report/rows.h"

struct report_settings {
	struct table_settings table; // Its event is set for each in turn.
	struct row_style style;
	const struct filter_settings *filter; // To name in the heading.
	// The user chose the columns. Otherwise a table of waits by reason or waker, and that of
	// the wall-clock time, get columns of times before their keys.
	bool exact_fields;
	bool show_empty; // Print events without samples too.
	bool after_header; // The recording's header has just been printed.
};

void report_print(FILE *out, const struct profile *profile, const struct report_settings *settings);

// Whether an event's samples come with their callers, in any form.
bool event_has_stacks(const struct event_desc *event);
