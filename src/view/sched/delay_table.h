// The table of `sched latency`.
#pragma once

#include "analysis/sched/delays.h"

// `with_holders` adds a column for the thread that each longest delay was spent behind.
void delay_table_print(FILE *out, const struct delays *delays, bool with_holders);
