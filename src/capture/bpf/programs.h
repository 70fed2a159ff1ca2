// Loads the BPF programs that a recording needs, and hooks them into the kernel.
#pragma once

#include "capture/bpf/abi.h"
#include "capture/bpf/tracer.h"

enum { MAX_HOOKS = 10 };

// Descriptors are -1 where the program was not needed.
struct programs {
	struct bpf_object *object;
	struct bpf_link *hooks[MAX_HOOKS];
	size_t hook_count;
	int sample_fd, name_fd;
	int visit_link_fd, sweep_link_fd; // For bpf_iter_create.
	struct control *control;
};

struct ring_layout;

// On failure too, call programs_deinit afterwards.
struct error *programs_load(struct programs *programs, const struct tracer_settings *settings,
			    const struct ring_layout *layout);
// Call it once the rings are ready to be written.
struct error *programs_hook(struct programs *programs);
void programs_deinit(struct programs *programs); // Accepts a zeroed struct.

int programs_map_fd(const struct programs *programs, const char *name);

// Whether the settings let the target's CPU time be counted.
static inline bool counts_cpu_time(const struct tracer_settings *settings)
{
	return settings->scope != TRACE_ALL && !settings->only_these_cpus;
}
