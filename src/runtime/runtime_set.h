// The runtimes in the processes of a live recording. All calls come in time order.
#pragma once

#include "runtime/runtime.h"
#include "runtime/runtime_host.h"

struct runtime_set;

struct runtime_set *runtime_set_create(struct runtime_host *host, struct function_table *functions,
				       enum arch arch, struct notes *notes);
void runtime_set_destroy(struct runtime_set *set); // Accepts NULL.

// Takes in a mapping, fork, exec or exit. `binary` is what a mapping of code refers to, or NULL.
void runtime_set_apply(struct runtime_set *set, const struct side_record *side,
		       struct binary *binary);
// Tries again what was not ready, and forgets processes that have ended.
void runtime_set_end_round(struct runtime_set *set);

// Takes a stack with its time, thread, owner and raw stack. Returns the runtime that is to give it
// frames, once it is unwound. With NULL, the stack's `end` says why there is none.
struct runtime_process *runtime_set_begin_stack(struct runtime_set *set, int32_t pid,
						struct runtime_stack *stack);
enum step_result runtime_step(struct runtime_process *process, struct runtime_stack *stack,
			      struct frame_step *step);
void runtime_finish_stack(struct runtime_process *process, struct runtime_stack *stack);

// Gives the next COMM record for a thread that its runtime has named, valid until the next call.
bool runtime_set_take_name(struct runtime_set *set, struct side_record *out);

// The latest sample of a thread that ran with its process's GIL.
struct gil_holder {
	uint64_t time_ns; // 0 if there has been none.
	int32_t tid;
	u64_vector addresses, language_frames;
	enum stack_end end;
};
const struct gil_holder *runtime_gil_holder(const struct runtime_process *process);

// The runtime whose file or command has this base name, or NULL.
const struct runtime *runtime_for_file(const char *file_name);
