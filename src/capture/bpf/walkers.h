// The BPF walkers of languages' runtimes. Each is an object of its own, loaded when first needed.
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/error.h"
#include "runtime/walker_abi.h"

struct dwell_tracer;

// Zero it, and set `tracer`.
struct walkers {
	struct dwell_tracer *tracer;
	// Or NULL. Where the programs for system calls find their walkers.
	const struct bpf_map *call_slots;
	struct loaded_walker {
		struct bpf_object *object;
		int errnum; // Why it could not be loaded; then it is not tried again.
		_Atomic(struct bpf_link *) sweep; // Another thread may be sweeping.
	} each[MAX_WALKERS];
};

void walkers_deinit(struct walkers *walkers);
struct error *walkers_load(struct walkers *walkers, const char *name, uint32_t *index);
// Loads them all. The log gets what libbpf and the verifier say.
struct error *walkers_check(struct walkers *walkers, struct buffer *log);
// As in struct runtime_host.
struct error *walkers_start(struct walkers *walkers, const char *name, int32_t pid,
			    const struct walker_config *config);
void walkers_stop(struct walkers *walkers, int32_t pid);
