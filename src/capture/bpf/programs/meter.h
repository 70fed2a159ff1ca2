// The programs time themselves. The kernel's own statistics would slow every BPF program on the
// machine, by more than a hook costs.
#pragma once

#include "rings.h"

enum {
	HOOKS_PER_TIMING = 251, // A prime, so that the hooks take turns.
	LONGEST_HOOK_NS = 5000, // If one takes longer, the hypervisor had the CPU.
};

// Returns 0, unless this call of a hook is one of those that are timed.
INLINE uint64_t hook_begin(struct ring *cpu)
{
	if (cpu->hooks_until_timing--)
		return 0;
	cpu->hooks_until_timing = HOOKS_PER_TIMING - 1;
	return bpf_ktime_get_ns();
}

INLINE void hook_end(struct ring *cpu, uint64_t began_ns)
{
	if (!began_ns)
		return;
	uint64_t took_ns = bpf_ktime_get_ns() - began_ns;
	cpu->meter.hooks_ns += HOOKS_PER_TIMING * MIN(took_ns, LONGEST_HOOK_NS);
}

INLINE void entry_end(struct ring *cpu, uint64_t began_ns)
{
	cpu->meter.entries_ns += bpf_ktime_get_ns() - began_ns;
}
