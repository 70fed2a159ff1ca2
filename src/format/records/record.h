// One record of a recording, as it lies in memory. The decoders are in sample_fields.h and
// side_records.h.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "format/chunk.h"
#include "format/recording.h"

// The kernel's own types are PERF_RECORD_* in <linux/perf_event.h>. These are the others.
enum record_type {
	RECORD_END = 0, // Not a record: the source has no more.
	RECORD_CALLCHAIN_DEFERRED = 22, // The kernel's, since 6.19.

	// Written by perf itself.
	RECORD_HEADER_ATTR = 64,
	RECORD_HEADER_EVENT_TYPE,
	RECORD_HEADER_TRACING_DATA,
	RECORD_HEADER_BUILD_ID,
	RECORD_FINISHED_ROUND,
	RECORD_ID_INDEX,
	RECORD_AUXTRACE_INFO,
	RECORD_AUXTRACE,
	RECORD_AUXTRACE_ERROR,
	RECORD_THREAD_MAP,
	RECORD_CPU_MAP,
	RECORD_STAT_CONFIG,
	RECORD_STAT,
	RECORD_STAT_ROUND,
	RECORD_EVENT_UPDATE,
	RECORD_TIME_CONV,
	RECORD_HEADER_FEATURE,
	RECORD_COMPRESSED,
	RECORD_FINISHED_INIT,
	RECORD_COMPRESSED2,
	RECORD_BPF_METADATA,
	RECORD_SCHEDSTAT_CPU,
	RECORD_SCHEDSTAT_DOMAIN,

	// Written by Android's simpleperf, whose records may pass 64 KB.
	RECORD_SIMPLEPERF_FIRST = 0x8001,
	RECORD_SIMPLEPERF_EVENT_ID = 0x8006,
	RECORD_SIMPLEPERF_LAST = 0x800a,
	RECORD_UNKNOWN = 0xffff, // Stands for any higher type in a file.

	// dwell's own. In a file they are extras inside a HEADER_EVENT_TYPE record; a source hands
	// them out before that record, and the writer puts them back.
	RECORD_COMMAND_LINE = 0x10000,
	RECORD_SYMBOLS,
	RECORD_SPAN, // See spans.h.
	RECORD_FUNCTION = 0x10010,
	RECORD_SYSCALL = 0x10020, // See syscalls/signature.h.
	RECORD_HEAP_RELEASE = 0x10030, // See heap.h.
	// The first of those that a live source passes between its own stages.
	RECORD_PRIVATE = 0x20000,
};

enum {
	RECORD_HEADER_SIZE = 8,
	MAX_RECORD_SIZE = 0xfff8, // With its header, and aligned.
	MAX_EXTRA_SIZE = MAX_RECORD_SIZE - 16, // Leaves room for the record that carries it.
};

struct record {
	uint32_t type;
	uint16_t misc;
	bool swap; // The body is in the other byte order.
	size_t size; // Of the body: what follows the 8-byte header, with any trailing sample id.
	const uint8_t *body; // Need not be aligned.
	struct chunk *chunk; // Holds the body; NULL if that lives as long as the source.
	const struct event_desc *event; // NULL if it belongs to none.
	uint64_t time_ns; // 0 if it has none: such a record is not ordered, but passed on at once.
	uint64_t file_offset; // For messages; inside compressed data, that of the outer record.
};

static inline struct cursor record_cursor(const struct record *record)
{
	return cursor_make(record->body, record->size, record->swap);
}

// PERF_RECORD_MISC_KERNEL, _USER, _GUEST_KERNEL and so on.
static inline uint8_t record_cpumode(const struct record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

const char *record_type_name(uint32_t type); // perf's: "MMAP2". NULL if unknown.

// Trace data and tracing formats follow the body of their record, without counting in its size.
uint64_t record_trailer_size(const struct record *record);

// Sets the event and the time from the rest. A sample whose id is unknown gets no event. Returns
// false if a sample is too short to hold them.
bool record_identify(const struct recording *recording, struct record *record);

// Takes one whole record off the front of `bytes`, and finds its event and time. `chunk` and
// `file_offset` are left zero. For records that were just encoded, or that come from the kernel.
struct error *record_parse(const struct recording *recording, struct cursor *bytes,
			   struct record *out);

// The bytes that end an event's records other than samples.
size_t sample_id_size(const struct perf_event_attr *attr);

// Appends a header, and returns its place for record_end.
size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc);
// Pads the record and sets its size. One that is too large is taken back, and gives false.
bool record_end(struct buffer *out, size_t start);
