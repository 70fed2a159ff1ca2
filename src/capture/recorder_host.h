// The recorder's side of struct runtime_host.
#pragma once

#include "capture/transport/readers.h"
#include "runtime/runtime_host.h"

struct recorder_host {
	struct runtime_host host;
	struct tracer *tracer;
	struct readers *readers;
};

// Returns NULL if the recording copies no stacks.
struct runtime_host *recorder_host_init(struct recorder_host *recorder,
					const struct transport *transport, struct readers *readers);
