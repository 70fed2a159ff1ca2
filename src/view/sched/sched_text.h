// The pieces that the views of `sched` share. Times are cut to microseconds, not rounded.
#pragma once

#include "analysis/sched/sched_trace.h"

void put_seconds(struct buffer *out, uint64_t time_ns, int width); // "29.797484"
void put_milliseconds(struct buffer *out, uint64_t time_ns, int width); // "0.211"
// "comm[tid/pid]", or "comm[tid]" for a main thread. Widths are as for put_name.
void put_sched_thread(struct buffer *out, const struct sched_thread *thread, int width);
// Adds spaces until what was appended since `start` is `width` bytes long.
void put_padding(struct buffer *out, size_t start, size_t width);
