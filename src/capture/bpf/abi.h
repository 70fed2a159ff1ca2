// What the BPF programs and their loader share. Both sides are compiled from it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/records/go_stacks.h"
#include "format/records/sparse_stack.h"
#include "kernel/system/syscalls.h"
#include "runtime/walker_abi.h"
#include "unwind/shared_rules.h"

enum {
	COPY_PAGE = 4096,
	MAX_ENTRY = 8 << 20,
	ENTRY_ALIGNMENT = 64,
	// Stacks up to this size are always copied, and if possible with one read.
	SMALL_STACK = 32 << 10,
	// The verifier must see that any one access, from any offset, stays inside the arena.
	ARENA_SLACK = SMALL_STACK,
	MAX_KERNEL_FRAMES = 127,
	ENTRY_SEGMENTS = 2,
	TASK_NAME_SIZE = 16,
	OPERAND_TEXT_SIZE = 256,
};

// The user registers of an entry, in perf's order.
#ifdef __x86_64__
#define ENTRY_REGISTER_MASK 0xff0fffULL
enum { ENTRY_REGISTERS = 20, REGISTER_IP = 8, REGISTER_SP = 7, REGISTER_LINK = 0 /* None. */ };
enum { REGISTER_FP = 6, REGISTER_ARG0 = 5, REGISTER_ARG1 = 4, REGISTER_ARG2 = 3 };
#else
#define ENTRY_REGISTER_MASK 0x1ffffffffULL
enum { ENTRY_REGISTERS = 33, REGISTER_IP = 32, REGISTER_SP = 31, REGISTER_LINK = 30 };
enum { REGISTER_FP = 29, REGISTER_ARG0 = 0, REGISTER_ARG1 = 1, REGISTER_ARG2 = 2 };
#endif

// Fixed before loading, so that the verifier drops the code that is not needed.
struct program_settings {
	uint64_t wait_threshold_ns;
	uint64_t secret; // See entry.seal.
	uint32_t arena_size; // Without the slack.
	uint32_t shared_ring; // Its index. Those before it are the CPUs'.
	bool everyone; // All tasks are followed, not only marked ones.
	bool by_cgroup; // And of those, the ones in the chosen cgroups are the target.
	bool inherit, kernel_stacks, command_lines, cgroup_ids, never_thin;
	bool paces_waits, scheduler_time;
	uint8_t operands[SYSCALL_LIMIT]; // As syscall_operands.
};

// A perf event's BPF cookie is its id, with this bit if it is a hardware counter.
#define COOKIE_IS_COUNTER (1ULL << 63)

enum visit {
	VISIT_ALL,
	VISIT_THREAD,
	VISIT_PROCESS,
	VISIT_FROM_EXEC,
	VISIT_SETTLE,
	VISIT_CLOSE,
	VISIT_WALKERS,
};

// Changes while the programs run.
struct control {
	uint64_t enabled_ns; // Since when; 0 while paused.
	uint64_t recorder_namespace;
	uint64_t zero; // Always, but the verifier does not know: see opaque().
	uint32_t recorder_level; // Of the recorder's pid namespace.
	int32_t recorder_tgid; // In the root namespace.
	bool has_walkers;

	// If the one event is a clock, else 0. Once that has been changed, the kernel goes on
	// giving its first period to the programs.
	uint64_t clock_period_ns;
	uint32_t slowdown, threshold_factor; // See tracer_pace.

	// The arguments and the results of a pass over all tasks.
	uint32_t visit;
	int32_t visit_id;
	uint32_t visit_found, visit_added, visit_failed;

	_Alignas(64) uint64_t cpu_ns;
	uint64_t lost_samples, lost_command_lines;

	_Alignas(64) struct shared_rules rules;
};

struct wait {
	uint64_t blocked_ns, runqueue_ns;
	uint64_t woken_ns; // The time of the waker's entry, if there is one.
	bool summed, unfinished, for_io;
};

enum budget { BUDGET_SAMPLES, BUDGET_WAITS, BUDGET_HEAP, BUDGET_COUNT };

enum entry_kind {
	ENTRY_PADDING,
	ENTRY_SAMPLE,
	ENTRY_WAIT,
	ENTRY_CALL, // One end of a system call.
	ENTRY_WAKER,
	ENTRY_COMMAND_LINE,
	ENTRY_WALK,
	ENTRY_UNSAMPLED, // Running time, as the period of a sample without stacks.
};

// A process whose language's frames a walker finds.
struct walked_process {
	uint32_t walker;
	struct walker_config config;
};

// Says which entry a walk is for.
struct walk_request {
	uint64_t key; // The entry's `walk_key`.
	int32_t tid; // Its thread; for a waker, the sleeper's, negated.
};

// What the programs have done on one CPU.
struct meter {
	uint64_t hooks_ns, entries_ns; // Their own time: in noting waits, and in writing entries.
	uint64_t interrupts, clock_ns; // Those that struck the target, and a clock's periods.
	uint64_t waits, thinned;
	uint64_t highest_threshold_ns;
};

// A ring in the arena, and the state of its CPU. Positions only grow.
struct ring { // NOLINT(clang-analyzer-optin.performance.Padding): see `tail`.
	uint64_t head;
	uint32_t offset, size; // The size is a power of two; 0 if the CPU uses the shared ring.
	bool skip_waits;
	bool is_finding_vma;
	uint16_t hooks_until_timing;
	uint64_t switched_ns; // Saves the task that is being switched in a look at the clock; or 0.
	uint64_t switched_from; // The address of the task that was switched out last.
	uint64_t paid_until_ns[BUDGET_COUNT];
	uint64_t recent_copies; // See interrupt_allows.
	uint64_t long_waits_paid_until_ns, summed_waits_paid_until_ns;
	struct meter meter;
	struct walk_request walk_requests[ENTRY_WAKER + 1]; // By the kind of entry.

	// The reader's, on a cache line of their own. It is woken for each `wake_size` bytes (a
	// power of two) that are written from `wake_origin` on.
	_Alignas(64) uint64_t tail;
	uint64_t wake_origin, wake_size;
};

enum entry_copy {
	COPY_NONE, // The task has no user side.
	COPY_WHOLE,
	COPY_CAPPED,
	COPY_DROPPED, // For lack of room.
};

// In the entry, a bitmap of unreadable pages and then the bytes, each padded to 8.
struct entry_segment {
	uint64_t address, size;
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_UNKNOWN,
	OPERAND_NOT_READY, // Of the descriptors that are watched, none was found ready.
	OPERAND_PATH,
	OPERAND_GIVEN_PATH, // The call's own argument.
	OPERAND_PIPE,
	OPERAND_SOCKET, // One without an address.
	OPERAND_INET,
	OPERAND_UNIX,
	OPERAND_FUTEX,
};

// What a system call works on, as the kernel has it. The decoder makes an object of it.
struct operand {
	uint8_t kind;
	bool ids_are_ours; // The task is in the recorder's pid namespace. Set only if it blocked.
	bool peer_is_server; // Of an Internet or Unix socket.
	uint64_t inode;
	union {
		struct {
			uint16_t start; // It runs from there to the end of the text, without a NUL.
			bool is_whole;
			uint16_t size; // For a given path: so much of the text could be read.
		} path;
		struct {
			uint8_t address[16];
			uint16_t port;
			bool is_v6, is_local; // A socket without a peer has its own address here.
		} inet;
		struct {
			int32_t pid; // The peer's, or 0.
			uint8_t length;
			char comm[TASK_NAME_SIZE];
		} unix_socket;
		uint32_t futex_words[FUTEX_WORDS]; // Only if it blocked.
	};
	char text[OPERAND_TEXT_SIZE];
};

enum holder_kind { HOLDER_UNKNOWN, HOLDER_PROCESS, HOLDER_QUOTA };

struct cpu_holder {
	uint8_t kind;
	int32_t pid;
	char name[88]; // The process's or the cgroup's.
};

// Followed by `kernel_room` words for the kernel's call chain, and then by the segments. Padding
// has only the first three members.
struct entry {
	// Written last: the entry's position in its ring, xor the secret. The secret keeps old
	// stack bytes, which the target chose, from passing for an entry.
	uint64_t seal;
	uint32_t size;
	uint8_t kind, copy;
	bool in_user, is_32_bit;
	uint64_t time_ns;
	int32_t pid, tid;
	uint16_t cpu;
	// These two spare the recorder a look at the entry's far end.
	bool is_go;
	uint8_t segments_with_holes; // A bit for each. The bitmaps of the others mean nothing.
	uint16_t kernel_room, kernel_frames; // The first word is left for a context mark.
	uint64_t cgroup;
	uint64_t walk_key; // Its time; in a sweep, that since when the thread has not run.
	int64_t syscall; // The one that the task is in, or NO_SYSCALL.
	uint64_t first_argument; // On arm64, the result takes its register.
	union {
		struct {
			uint64_t id, ip, addr, period;
			uint64_t stolen_ns; // See scheduler_time.h.
			bool exact_ip;
		} sample;
		struct {
			uint64_t id, ip;
			// Its raw data, which takes the kernel's room.
			uint32_t data_offset, data_size;
		} call;
		struct wait wait;
		uint64_t command_line_size;
		struct walk_request walk; // A struct walker_report follows the entry.
		struct {
			int32_t sleeper_tid;
			bool is_target;
			char comm[TASK_NAME_SIZE];
		} waker;
	};
	struct entry_segment segments[ENTRY_SEGMENTS];
	uint16_t stack_words; // If not 0, so many of struct stack_word replace the segments.
	uint64_t code_key; // See shared_rules.h; 0 if the copy could never be sparse.
	uint64_t regs[ENTRY_REGISTERS];
	struct cpu_holder cpu_holder; // Of a wait.
	struct operand operand; // Of a sample or a wait in a system call.
	struct go_stacks go; // With `is_go`.
};

// An entry without stacks ends here, and a call's data or a command line follows.
enum { SHORT_ENTRY_SIZE = __builtin_offsetof(struct entry, segments) };

static inline uint64_t entry_room(uint64_t size)
{
	return (size + ENTRY_ALIGNMENT - 1) / ENTRY_ALIGNMENT * ENTRY_ALIGNMENT;
}

static inline uint64_t segment_pages(const struct entry_segment *segment)
{
	return (segment->address % COPY_PAGE + segment->size + COPY_PAGE - 1) / COPY_PAGE;
}

static inline uint64_t segment_bitmap_size(const struct entry_segment *segment)
{
	return (segment_pages(segment) + 63) / 64 * 8;
}

static inline uint64_t segment_room(const struct entry_segment *segment)
{
	return segment_bitmap_size(segment) + (segment->size + 7) / 8 * 8;
}

// From the start of an entry to the bytes of its last segment, the thread's usual stack.
static inline uint64_t entry_stack_offset(const struct entry *entry)
{
	return sizeof *entry + sizeof(uint64_t) * entry->kernel_room +
	       segment_room(&entry->segments[0]) + segment_bitmap_size(&entry->segments[1]);
}

// The context of the program that names kernel code.
struct name_request {
	uint64_t address;
	char name[56];
};
