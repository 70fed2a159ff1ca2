// Turns intervals into findings: how much time which threads spent in which state, and where.
#pragma once

#include "analysis/answer/objects.h"
#include "analysis/answer/own_code.h"
#include "analysis/answer/shares.h"
#include "analysis/answer/timelines.h"

// What every rule reads.
struct evidence {
	const struct profile *profile;
	struct timelines timelines;
	struct own_code code;
};

// Functions are ids in the profile, and 0 where there is none to name.
struct location {
	uint32_t function; // The own function with the most time.
	uint64_t function_ns;
	// Each is set if it has most of that function's time. If the function itself has less than
	// half of all, `caller` is the innermost function that has more.
	uint32_t caller, callee;
	size_t functions; // How many share the time.
};

// Time that threads of one name spent running, waiting for a CPU, or in one wait in one function.
struct finding {
	const char *name; // The threads'.
	enum wait_reason reason; // WAIT_NONE while running.
	uint64_t time_ns;
	size_t threads, processes; // That took part.
	uint32_t process; // One of them.
	struct location location;
	// The call and the object that have most of the time, and how much. NULL where none has.
	const char *syscall, *object;
	uint64_t syscall_ns;
	uint64_t page_fault_ns; // Of running time; 0 unless it is a large part.
	// For a CPU, the object is a quota or a process. If no one process had it most, this is the
	// length of a program's name at the start of `object`. Its processes had it most; or, with
	// `has_many_rivals`, programs outside the target did, and that one more than the others.
	size_t program_length;
	bool is_quota, has_many_rivals, is_mutex;
	bool awaits_server, awaits_client; // On sockets that the target connected, or accepted.
	bool is_idle; // The threads were waiting for work.
	size_t waits; // How many there were; 0 if many were too short to be counted.
	// What ended the largest part of a wait.
	enum waker_kind waker_kind;
	const char *waker_name; // Or NULL.
	uint32_t waker_function, waker_process;
	uint64_t waker_ns;
	// What it was made from. Valid as long as those intervals are.
	const struct interval *intervals;
	size_t interval_count;
};
typedef VECTOR(struct finding) finding_vector;

// Appends up to `most` findings, the largest first, and reorders the intervals. Returns their time.
uint64_t findings_group(const struct evidence *evidence, interval_vector *intervals, size_t most,
			finding_vector *out);
// The largest alone, without its intervals. It is zeroed if there are none.
struct finding findings_largest(const struct evidence *evidence, interval_vector *intervals);

// Tells a blocked interval's wait from those in other functions or for other reasons.
uint64_t wait_site(const struct evidence *evidence, const struct interval *interval);
// Adds each interval's time to the own functions on its stack, once to each.
void tally_callers(const struct evidence *evidence, const struct interval *intervals, size_t count,
		   struct tally *out);
