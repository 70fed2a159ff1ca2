// A system call in a recording is a sample of raw_syscalls:sys_enter and one of sys_exit. Where BPF
// wrote them, details follow the tracepoint's own fields, and other readers step over those. The
// BPF programs include this too.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CALL_ARGUMENTS = 6, CALL_RESULT = CALL_ARGUMENTS, MAX_ERRNO = 4095 };

#define CALL_IS_32_BIT (INT64_C(1) << 32) // In a call's number, which is then of another table.

static inline uint32_t call_errnum(int64_t result)
{
	return result < 0 && result >= -MAX_ERRNO ? (uint32_t)-result : 0;
}

// The values are stored in files: add to the end.
enum detail_kind {
	DETAIL_BYTES, // What an argument points to. Strings have their NUL.
	DETAIL_PATH, // The same, for a path.
	DETAIL_ADDRESS, // The same, for a struct sockaddr that the call was given.
	DETAIL_FILE, // The name of what a descriptor is open on.
	DETAIL_START, // In an exit: the time of its entry.
	DETAIL_UNDER_WAY, // In an entry: the call began before the recording did.
	DETAIL_OPERAND, // Never in a file: what BPF knows of a descriptor, before it has a name.
};

enum { DETAIL_MARK = 0x7764 };

// Its bytes follow it, padded to 8.
struct detail_header {
	uint16_t mark, size;
	uint8_t kind;
	uint8_t argument; // Or CALL_RESULT.
	uint8_t object_kind; // Of a DETAIL_FILE.
	uint8_t is_cut;
};

static inline uint64_t detail_room(uint64_t size)
{
	return sizeof(struct detail_header) + (size + 7) / 8 * 8;
}

// What a summary adds the calls up by, beside their name.
enum summary_mode {
	SUMMARY_THREAD,
	SUMMARY_TOTAL,
	SUMMARY_CGROUP,
	SUMMARY_FILE, // Whatever a call is on, sockets and pipes included.
	SUMMARY_PEER, // Sockets alone.
};

struct call_totals {
	uint64_t calls, total_ns, min_ns, max_ns;
	uint64_t squares_low, squares_high; // The sum of the squared durations has 128 bits.
};

static inline void call_totals_add(struct call_totals *totals, uint64_t duration_ns)
{
	if (!totals->calls++ || duration_ns < totals->min_ns)
		totals->min_ns = duration_ns;
	if (duration_ns > totals->max_ns)
		totals->max_ns = duration_ns;
	totals->total_ns += duration_ns;
	// BPF has no wide product.
	uint64_t high = duration_ns >> 32, low = (uint32_t)duration_ns, cross = high * low;
	uint64_t square = low * low + (cross << 33);
	totals->squares_low += square;
	totals->squares_high +=
		high * high + (cross >> 31) + (square < low * low) + (totals->squares_low < square);
}
