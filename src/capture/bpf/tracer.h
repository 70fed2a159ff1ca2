// The BPF side of a recording: it decides which tasks are the target, copies their live stacks, and
// follows their waits. Nothing is pinned, so all of it goes away with the process.
//
//   each CPU's ring -> tracer_borrow ---------------------------------> ordering -> tracer_decode
//   the shared ring -> tracer_drain (reader threads) -> tracer_parse --^
//
// The shared ring takes very deep stacks, sweeps, and whatever finds its CPU's ring full.
//
// All times are CLOCK_MONOTONIC, and all pids are those of the caller's namespace.
#pragma once

#include "capture/bpf/tracer_types.h"

struct tracer;

// The tracer starts paused. The error says why BPF cannot be had, and its hint what would help.
struct error *tracer_create(const struct tracer_settings *settings, struct tracer **out);
// Disable the attached events first: from here on nothing filters them.
void tracer_destroy(struct tracer *tracer);
DEFINE_RELEASE(tracer)

// Takes a per-CPU hardware or software event, whose samples will carry `id`. With `stacks`, they
// have ip, ids, time, cpu, period, addr and cgroup; an event with precise_ip must then ask for
// PERF_SAMPLE_CALLCHAIN and exclude no part of it, or the kernel refuses.
struct error *tracer_attach(struct tracer *tracer, int event_fd, uint64_t id, bool is_counter);
// Takes a per-CPU page-fault event of --heap. The cookie is its id, with bits from heap/abi.h.
struct error *tracer_attach_heap(struct tracer *tracer, int event_fd, uint64_t cookie);

enum tracer_mark {
	MARK_THREAD,
	MARK_PROCESS, // All its threads, also those that start meanwhile.
	MARK_FROM_EXEC, // A process that counts from its next exec on.
};
// Fails with ESRCH if there is no such task. Other scopes than TRACE_MARKED need no marks.
struct error *tracer_mark(struct tracer *tracer, enum tracer_mark what, int32_t id);

struct walkers *tracer_walkers(struct tracer *tracer); // For the thread that drives the pipeline.
struct shared_rules *tracer_shared_rules(struct tracer *tracer); // For those that unwind.

struct tracer_pace {
	uint64_t clock_period_ns; // Of the one event, if that is a clock; else 0.
	// With `paces_waits`: by how much fewer waits are reported, and the least that the
	// threshold is raised by.
	uint32_t slowdown, threshold_factor;
};
void tracer_set_pace(struct tracer *tracer, struct tracer_pace pace);

// Starts a tracer that is paused. Waits count from `now_ns`.
void tracer_resume(struct tracer *tracer, uint64_t now_ns);
void tracer_pause(struct tracer *tracer); // Sweep first, or open waits are lost.

// Reports the waits that are still open, up to now. Returns false if it stopped for lack of room:
// call it again after tracer_drain.
//
// Time that a thread spends in a ptrace stop of this process is never a wait, and this process is
// not the waker of a thread that it traces. So holding the target needs no call here.
bool tracer_sweep(struct tracer *tracer);

// The map in which it keeps the target's threads, for another program to share.
int tracer_threads_fd(const struct tracer *tracer);
// For programs that write to its rings too: see programs_share_maps.
struct bpf_object;
int tracer_share_maps(const struct tracer *tracer, struct bpf_object *object);

struct tracer_counts { // Running totals.
	uint64_t lost_samples; // No room in a ring, even without the stack.
	uint64_t lost_side_records;
	uint64_t thinned_samples;
	uint64_t cpu_ns; // What the target used while enabled; 0 if that is not known.
	uint64_t waits; // Those that were reported as they ended.
	uint64_t interrupts; // Those that struck the target.
	uint64_t clock_ns; // Their periods, if tracer_set_pace has told those.
	uint64_t struck_ns; // The same, but 0 unless samples have other weights: `scheduler_time`.
	uint64_t hooks_ns, entries_ns; // The programs' own time: at each switch, and in reports.
	uint64_t highest_threshold_ns; // 0 unless waits are paced.
};
// This walks the machine's tasks: about once a second is fine. Like the calls above, it is for one
// thread at a time.
struct tracer_counts tracer_count(struct tracer *tracer);

// For reader threads.

// Readable when this CPU has written much to a ring; polling resets it. Drain and begin a batch
// then, and on a timeout too.
int tracer_poll_fd(const struct tracer *tracer, int cpu);

// Copies the entries of the shared ring, unless another thread is at it.
void tracer_drain(struct tracer *tracer, tracer_room_fn *room, void *context);

// For the thread that drives the pipeline.

// Makes a RECORD_TRACER with a time of an entry that was drained.
void tracer_parse(const void *bytes, struct chunk *chunk, struct record *out);

// A batch is all that the CPUs' rings hold now.
void tracer_begin_batch(struct tracer *tracer);
// The batch's next RECORD_TRACER, valid until the next call unless its chunk is held.
bool tracer_borrow(struct tracer *tracer, struct record *out);

// Takes the records in time order.
void tracer_decode(struct tracer *tracer, const struct record *record, struct traced *out);
