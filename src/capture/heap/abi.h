// What the preloaded library, the BPF program and the recorder share.
//
// The library makes a report by touching an agreed address, which sets off a perf event. The report
// is in the registers of that sample. So the library needs no descriptor, thread or shared memory,
// and nothing changes for it when the recorder is gone.
#pragma once

#include <stdint.h>

// "TRIGGER,INTERVAL,ALLOWANCE": an enum heap_trigger, the mean bytes between samples, and how many
// samples a busy call site may take before they are thinned, or 0 for any number.
#define HEAP_VARIABLE "DWELL_HEAP"

enum heap_trigger {
	// A system call is given the address, which is never mapped, and faults in the kernel. That
	// takes a microsecond, but only BPF can tell this page fault from all others.
	TRIGGER_FAULT,
	// A store under a hardware watchpoint. Any user can see that, but a hypervisor makes it
	// slow.
	TRIGGER_WATCHPOINT,
};

// Reports that need a stack touch the address itself, and the others the next word.
enum {
	HEAP_FAULT_ADDRESS = 0xde0,
	HEAP_WATCHED_ADDRESS = 0x1f0000, // Below where linkers put a program.
	HEAP_STACKLESS_OFFSET = 8,
};

// In the BPF cookie of an event, beside its id. With neither, every sample gets its stack.
#define COOKIE_ONLY_REPORTS (1ULL << 62) // Faults that are not the library's are ignored.
#define COOKIE_ONLY_FILTER (1ULL << 61) // The target's samples go to the event's own ring.

enum heap_report_kind {
	REPORT_ALLOC = 1,
	REPORT_MAP,
	REPORT_ALLOC_UNTRACKED, // The library's table is full, so no free will be reported.
	REPORT_FREE,
	REPORT_UNMAP, // Of any range, sampled or not.
};

enum { REPORT_KIND_BITS = 8, THINNING_ONE = 1 << 16 };

// In the order of the last four arguments of a system call.
struct heap_report {
	uint64_t kind_and_interval; // The kind has the low bits.
	uint64_t address, size;
	uint64_t
		thinning; // Of so many blocks that were drawn, one is reported; times THINNING_ONE.
};
