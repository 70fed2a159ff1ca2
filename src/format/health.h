// How far a recording can be trusted.
#pragma once

#include "base/containers/vector.h"
#include "format/language.h"

// How a user stack ended. The values are stored in files: add to the end, below 16.
enum stack_end {
	STACK_WHOLE, // It reached its root, or nothing says otherwise (the kernel's own walk).
	STACK_CUT_COPY, // The kernel's fixed-size copy ended first.
	STACK_CUT_SIZE, // Past the most bytes that dwell copies.
	STACK_CUT_DEPTH, // Past the most frames that dwell keeps.
	STACK_CUT_UNREADABLE, // A rule needed a page that was not in memory.
	STACK_CUT_NO_BINARY, // The file with the rules is missing, or is another build.
	STACK_CUT_NO_RULE, // Code without rules, where no frame-pointer step could be confirmed.
	STACK_CUT_BAD_RULE, // The rules are damaged, or led outside the stack or the code.
	STACK_CUT_OVERLOAD, // The recorder fell behind, and kept the sample without its stack.
	STACK_CUT_UNAVAILABLE, // No registers or stack could be had, as for a wait without
			       // privileges.
	STACK_CUT_FROZEN, // The rest of a virtual thread's frames lay in Java's heap.
	STACK_END_COUNT,
};

#define TRUNCATED_NAME "[truncated]" // The root of a cut stack, in every view.

// Running time that could not be sampled stays in the total, as samples at these kernel addresses:
// an ordinary user's time in the kernel, and what a thread ran between its last sample and its
// exit.
#define UNSAMPLED_IP UINT64_C(0xfffffffffffe0000)
#define TOO_BRIEF_IP (UNSAMPLED_IP + 1)

// Stored in files.
enum capture_method {
	CAPTURE_UNKNOWN, // Another tool's file.
	CAPTURE_PER_CPU, // An event per CPU, filtered by BPF where there is a target.
	CAPTURE_PER_TASK, // An event per thread and CPU.
	CAPTURE_UNPRIVILEGED, // The same, in user space only.
};

// What a recording lacks although it was asked for, or implied. Stored in files, as bits.
enum capture_gap {
	GAP_KERNEL = 1 << 0, // Time in the kernel.
	GAP_BPF = 1 << 1, // BPF was refused: stacks end at the kernel's copy.
	GAP_WAKERS = 1 << 2, // Reasons and wakers of waits; their stacks are a best effort.
	GAP_MAPPINGS_REREAD = 1 << 3, // Mapping records were lost, and /proc was read again.
	GAP_TASKS = 1 << 4, // The target used CPU time in tasks that could not be followed.
};

// The CPU time that recording took, and what was done to bound it. All is 0 if it is not known.
struct capture_cost {
	uint64_t recorder_ns; // In its own threads.
	// With BPF, in the target's: the hooks on switches, taking stacks, and entering interrupts.
	uint64_t hooks_ns, stacks_ns, interrupts_ns;
	uint64_t limit_ppm; // --max-overhead, in millionths.
	uint64_t lowest_rate_hz, highest_threshold_ns; // 0 if they never changed.
};

static inline uint64_t capture_cost_ns(const struct capture_cost *cost)
{
	return cost->recorder_ns + cost->hooks_ns + cost->stacks_ns + cost->interrupts_ns;
}

// What only the recorder can know. It travels in dwell's files, as running totals for that file.
struct capture_health {
	enum capture_method method;
	uint32_t gaps;
	uint64_t lost_samples; // Dropped by the kernel, BPF or the queue.
	uint64_t lost_side_records; // Mappings, names, forks.
	uint64_t throttled_ns; // By the kernel, summed over CPUs.
	uint64_t held_ns; // The target stood still for --lossless.
	uint64_t paused_ns; // Events were off, by -D or --control.
	uint64_t thinned_samples; // Over the copy budget; their weight went to later samples.
	uint64_t cpu_counted_ns; // What the target used by the kernel's count; zero if unknown.
	// If the samples were weighed to add up to that count: their clock's own periods. Else 0.
	uint64_t cpu_struck_ns;
	uint64_t duration_ns;
	struct capture_cost cost;
	bool has_spans; // It was made with --span.
	bool complete; // The recorder ended normally.
};

struct unnamed_file {
	char *path;
	uint64_t frames;
	uint64_t leaves; // Those among them that are a sample's own address.
};

struct health {
	struct capture_health capture;
	// The rest is counted from the records as they pass, in any tool's file.
	uint64_t samples;
	uint64_t lost_records, lost_chunks; // By the kernel's LOST and LOST_SAMPLES records.
	uint64_t throttles, throttled_ns; // By its THROTTLE records.
	uint64_t cpu_sampled_ns; // Zero unless an event's period tells time.
	uint64_t cpu_unsampled_ns; // At the two addresses above; not a part of that.
	uint64_t stack_ends[STACK_END_COUNT]; // Of samples with a user stack.
	uint64_t language_ends[LANGUAGE_END_COUNT]; // Of samples in a language's runtime.
	uint64_t frames; // Counted only where names are looked up.
	VECTOR(struct unnamed_file) unnamed;
	bool cut_short; // The file ends early, or in junk.
};

void health_deinit(struct health *health);
void health_count_unnamed(struct health *health, const char *path, uint64_t frames,
			  uint64_t leaves);
uint64_t health_lost_samples(const struct health *health);
uint64_t health_throttled_ns(const struct health *health);
uint64_t health_covered_ns(const struct health *health); // CPU time, by the clock's own periods.
uint64_t health_stacks(const struct health *health);
uint64_t health_unnamed_frames(const struct health *health);
