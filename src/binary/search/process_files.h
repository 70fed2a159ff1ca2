// Reaching the files of a running process, which may live in a container.
#pragma once

#include <sys/types.h>

#include "base/memory.h"

// Its folder under /proc, or that of another thread if the main one has exited. -1 if it is gone.
int process_open_folder(int32_t pid);
// Its root, for file_open_regular. -1 if it is gone, or not ours to look at.
int process_open_root(int32_t pid);
bool is_own_root(int root_fd);

struct process_identity {
	int32_t inner_pid; // As it knows itself, in its own pid namespace.
	uid_t uid;
};
bool process_identify(int32_t pid, struct process_identity *out);
