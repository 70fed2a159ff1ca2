// What one sampling interrupt takes from the thread that it strikes. No handler can time that: in a
// virtual machine, most of it passes in the host.
#pragma once

#include <stdint.h>

// Spins for about a millisecond under a fast clock, and times the gaps. Returns 0 if this process
// may not open an event on a CPU.
uint64_t interrupt_cost_measure_ns(void);
