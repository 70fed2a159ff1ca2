// What the user asked to know of system calls.
#pragma once

#include "kernel/syscalls/selection.h"

struct syscall_settings {
	struct syscall_catalog *catalog;
	struct syscall_selection selection;
	u32_vector ignored_pids;

	// What BPF does with the calls. Without BPF each is a pair of samples, whatever these say.
	bool lists, adds_up;
	enum summary_mode mode;
	uint64_t slower_than_ns; // These two choose the calls to list.
	bool only_failures;
	bool with_data; // The first bytes of what is read and written.
	bool no_paths, no_arguments; // No strings or addresses; no arguments of commands.
};
