// Reads the samples that stand for system calls; see call_layout.h.
#pragma once

#include "format/syscalls/call_layout.h"
#include "format/tracing/tracepoint.h"

#define CALL_ENTRY_EVENT "raw_syscalls:sys_enter"
#define CALL_EXIT_EVENT "raw_syscalls:sys_exit"

// Where an event's samples have the fields of a call.
struct call_edge {
	enum { EDGE_NONE, EDGE_ENTRY, EDGE_EXIT } kind;
	struct tracepoint_field number, values;
};

struct call_edge call_edge_of(const struct event_desc *event);

struct call_data {
	int64_t number; // -1 in the exit of a call that replaces the registers, as sigreturn does.
	uint64_t arguments[CALL_ARGUMENTS]; // Of an entry.
	int64_t result; // Of an exit.
	struct cursor details;
};

// False if the data is too short.
bool call_data_decode(const struct call_edge *edge, struct cursor raw, struct call_data *out);

struct call_detail {
	struct detail_header header;
	const uint8_t *bytes; // NULL in a detail that is not there.
};

bool call_detail_next(struct cursor *details, struct call_detail *out);
struct call_detail call_detail_of_kind(struct cursor details, enum detail_kind kind);
struct call_detail call_detail_of_argument(struct cursor details, unsigned argument);
// The one that says what a call was on: the address that it was given; else its path, as the file
// that it opened if it did; else its first descriptor.
struct call_detail call_detail_of_object(struct cursor details);
