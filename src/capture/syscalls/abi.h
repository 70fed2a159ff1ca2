// What the BPF programs for system calls and their loader share. Both sides are compiled from it.
#pragma once

#include "capture/bpf/abi.h"
#include "format/syscalls/call_layout.h"

enum {
	MAX_DETAIL = 1024,
	DETAILS_ROOM = 2560, // No detail begins beyond this.
	MAX_CALL_ROWS = 1 << 18,
	MAX_CALL_OBJECTS = 1 << 16,
	OBJECT_DETAIL = (sizeof(struct operand) + 7) / 8 * 8,
	NO_ARGUMENT = 0xff,
	// The last stands for all that are beyond the table, or of the 32-bit one.
	CALL_PLANS = SYSCALL_LIMIT + 1,
};

enum argument_read {
	READ_NOTHING,
	// As the call begins. What is not in memory yet is tried again when it returns.
	READ_FILE,
	READ_PATH,
	READ_STRING,
	READ_WORDS,
	READ_FIXED,
	READ_COUNTED, // The next argument is the size.
	READ_ADDRESS, // The same.
	// When it has succeeded.
	READ_FILLED,
	READ_FILLED_TO_RESULT,
	READ_FILLED_COUNTED, // The next argument points to the size.
};

struct argument_plan {
	uint16_t read, size; // At most so many bytes.
};

struct call_plan {
	struct argument_plan arguments[CALL_ARGUMENTS];
	bool is_selected;
	bool returns_file; // Which is to be described.
	bool replaces_memory; // If it succeeds, as exec does.
	// The arguments from which call_detail_of_object would take the object, or NO_ARGUMENT.
	uint8_t address, path, descriptor;
};

// Fixed before loading, so that the verifier drops the code that is not needed.
struct call_settings {
	uint64_t slower_than_ns; // These two choose the calls to list.
	bool only_failures;
	bool lists, with_stacks, adds_up, ignores_pids;
	uint8_t mode; // An enum summary_mode.
};

struct call_shared {
	uint64_t entry_id, exit_id; // Of the recording's events.
	uint32_t entry_type, exit_type; // Of their tracepoints.
	bool sweeps_held; // Which calls a sweep lists: those held back, or those older than it.
	uint64_t untracked_calls; // For lack of memory.
	struct call_plan plans[CALL_PLANS];
};

// No two programs ever have one row at once, as it belongs to a thread or else to a CPU.
struct call_row_key {
	uint64_t group; // A thread's serial, a cgroup's id, or an object's hash; or 0.
	int64_t number;
	int32_t owner;
	uint32_t errnum;
};

struct call_row {
	struct call_totals totals;
	uint64_t last_ns; // This and the name are only of a thread.
	char comm[TASK_NAME_SIZE];
};

enum { UNLISTED_OBJECT = 1 }; // The group of those that found the map of objects full.

struct object_detail {
	struct detail_header header;
	uint8_t bytes[OBJECT_DETAIL];
};

// The fields of the two tracepoints.
struct raw_call {
	uint16_t type, flags;
	int32_t tid;
	int64_t number;
	uint64_t values[CALL_ARGUMENTS]; // An exit has one.
};
enum { RAW_EXIT_SIZE = 24 };

// What a sweep prints for each call, before the data of its entry.
struct swept_call {
	uint64_t time_ns;
	int32_t pid, tid;
	uint32_t cpu, size;
};

// The context of the program that finds the number of a call.
struct number_request {
	int32_t fd; // From syscall_catalog_open.
	int32_t number;
	char name[56]; // "sys_read", to confirm that the right thing was read.
};
