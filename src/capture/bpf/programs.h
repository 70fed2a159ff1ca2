// Loads the BPF programs that a recording needs, and attaches them to the kernel's hooks. They,
// their maps and their variables are members of `struct dwell_tracer`, the skeleton that bpftool
// makes.
#pragma once

#include "capture/bpf/abi.h"
#include "capture/bpf/rings.h"
#include "capture/bpf/tracer.skel.h"

// On failure too, pass *out to dwell_tracer__destroy.
struct error *programs_load(const struct tracer_settings *settings,
			    const struct ring_layout *layout, struct dwell_tracer **out);
// Call it once the rings are ready to be written.
struct error *programs_attach(struct dwell_tracer *bpf, const struct tracer_settings *settings);
// Before another object is loaded: a map that the tracer has too, its variables and settings
// included, becomes the tracer's. Returns 0, or a negative errno value.
int programs_share_maps(const struct dwell_tracer *tracer, struct bpf_object *object);
// Where this thread puts what libbpf says about other objects; NULL for nowhere.
void programs_log_to(struct buffer *log);

// Whether the settings let the target's CPU time be counted.
static inline bool counts_cpu_time(const struct tracer_settings *settings)
{
	return settings->scope != TRACE_ALL && !settings->only_these_cpus;
}
