// The recorded system as of the last record: its threads, their mappings, the kernel's, and
// cgroups.
#pragma once

#include "binary/language.h"
#include "model/address_space.h"

struct machine;

// With `guests_apart` each virtual machine has a kernel of its own, even if no record describes it.
struct machine *machine_create(struct binary_set *binaries, bool guests_apart);
void machine_destroy(struct machine *machine);
DEFINE_RELEASE(machine)

// Takes in a record that is not a sample, and sets the event's task and binary.
struct error *machine_apply(struct machine *machine, struct sideband_event *sideband);

// A thread and the code that it could be running, as they were at one moment.
struct task_snapshot {
	struct task task;
	struct address_space *user_space, *kernel_space; // Held; either may be NULL.
	bool in_exec; // Its user registers may still be those of the program before.
};

void machine_locate(struct machine *machine, int32_t pid, int32_t tid, uint8_t cpumode,
		    struct task_snapshot *out);
void task_snapshot_deinit(struct task_snapshot *snapshot); // Accepts a zeroed one.

struct function_table *machine_functions(const struct machine *machine);
const char *machine_cgroup_path(const struct machine *machine, uint64_t id); // Or NULL.
// How far a counter of a sample-read group has grown since this was last asked.
uint64_t machine_advance_counter(struct machine *machine, uint64_t id, uint64_t value);

// Unmaps the processes that exited a moment before `time_ns`, and then does
// binary_set_close_unheld.
bool machine_close_unmapped(struct machine *machine, uint64_t time_ns, forget_fn *forget,
			    void *context);

// Gives records from which an empty machine would become this one, less the dead. `binary` is set
// for a mapping. It stops at the first error.
typedef struct error *describe_fn(void *context, const struct side_record *side,
				  struct binary *binary);
struct error *machine_describe(const struct machine *machine, describe_fn *describe, void *context);
