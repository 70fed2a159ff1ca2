// What the decoder and the encoder of samples must agree on.
#pragma once

#include <linux/perf_event.h>

// In branch_sample_type since Linux 6.8: a word for each branch follows the branches.
#define SAMPLE_BRANCH_COUNTERS (1U << 19)

// Bits of a sample's header.misc that the kernel leaves zero hold its enum stack_end.
enum { MISC_STACK_END_SHIFT = 4, MISC_STACK_END_MASK = 0xf };

// A wait's details; docs/file-format.md has their layout.
enum { WAIT_FLAG_SUMMED = 1 << 0, WAIT_FLAG_UNFINISHED = 1 << 1 };
enum { WAKER_COMM_SIZE = 16 };

// Other readers ignore what follows a sample's last field. dwell puts trailers there: each is a u16
// tag, a u16 that depends on the tag, a u32 size, and that many bytes, which are a multiple of 8.
enum trailer_tag { TRAILER_LANGUAGE = 1, TRAILER_WAKER_LANGUAGE, TRAILER_CALL, TRAILER_CPU_HOLDER };
