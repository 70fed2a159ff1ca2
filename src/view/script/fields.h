// Which fields `script` prints for each kind of event: perf's defaults, and -F.
#pragma once

#include "base/error.h"
#include "format/recording.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_MISC = 1 << 4,
	FIELD_TOD = 1 << 5,
	FIELD_TIME = 1 << 6,
	FIELD_PERIOD = 1 << 7,
	FIELD_EVENT = 1 << 8,
	FIELD_TRACE = 1 << 9,
	FIELD_ADDR = 1 << 10,
	FIELD_DATA_SRC = 1 << 11,
	FIELD_WEIGHT = 1 << 12,
	FIELD_INS_LAT = 1 << 13,
	FIELD_CGROUP = 1 << 14,
	FIELD_REASON = 1 << 15,
	FIELD_WAKER = 1 << 16,
	FIELD_IP = 1 << 17,
	FIELD_SYM = 1 << 18,
	FIELD_SYMOFF = 1 << 19,
	FIELD_DSO = 1 << 20,
	FIELD_SRCLINE = 1 << 21,
	FIELD_IREGS = 1 << 22,
	FIELD_UREGS = 1 << 23,
	FIELD_BRSTACK = 1 << 24,
	FIELD_BRSTACKSYM = 1 << 25,
	FIELD_BRSTACKOFF = 1 << 26,
	FIELD_PHYS_ADDR = 1 << 27,
	FIELD_DATA_PAGE_SIZE = 1 << 28,
	FIELD_CODE_PAGE_SIZE = 1 << 29,
	FIELD_INLINES = 1 << 30, // Chosen by --inline, not by -F.
};

enum event_kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_TRACEPOINT,
	KIND_RAW,
	KIND_BREAKPOINT,
	KIND_OTHER,
	KIND_COUNT
};

// What the -F options said. A zeroed one gives the defaults.
struct field_choice {
	struct kind_choice {
		bool replaces_defaults;
		uint32_t added, removed;
	} kinds[KIND_COUNT];
};

// Takes in one -F: "comm,tid", "+pid,-period" or "trace:time,trace".
struct error *field_choice_parse(void *choice, const char *text);

// Fails if a field was asked for that no event can supply.
struct error *field_choice_check(const struct field_choice *choice,
				 const struct recording *recording);

uint32_t field_choice_for_event(const struct field_choice *choice, const struct event_desc *event,
				bool with_call_chains);
