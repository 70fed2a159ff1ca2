// What runtimes need from the recorder. A live source that copies stacks provides it.
#pragma once

#include "base/error.h"
#include "runtime/walker_abi.h"

struct runtime_host {
	// Tells that a runtime has been met. With `hurry`, records are handed on sooner from now
	// on, which costs the recorder about a hundred more wake-ups a second.
	void (*found)(struct runtime_host *host, bool hurry);
	// Runs a BPF walker at each sample of a process and of the children that it forks, until
	// they exec. It loads the walker if need be. Both are NULL without BPF.
	struct error *(*start_walker)(struct runtime_host *host, const char *walker, int32_t pid,
				      const struct walker_config *config);
	void (*stop_walker)(struct runtime_host *host, int32_t pid);
};
