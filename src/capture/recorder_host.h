// The recorder's side of struct runtime_host.
#pragma once

#include "capture/target/workload.h"
#include "capture/transport/readers.h"
#include "runtime/runtime_host.h"

struct recorder_host {
	struct runtime_host host;
	struct tracer *tracer;
	struct readers *readers;
};

// Loads the walker that the target will need, if the name of its program tells: that takes longer
// than a short program runs. Returns whether a command is about to start a runtime.
bool prepare_for_runtime(const struct transport *transport, const struct workload *workload);

// Returns NULL if the recording copies no stacks.
struct runtime_host *recorder_host_init(struct recorder_host *recorder,
					const struct transport *transport, struct readers *readers);
