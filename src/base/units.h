// Numbers, times and sizes, as users type and read them.
#pragma once

#include <time.h>

#include "base/containers/vector.h"
#include "base/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

// Each parser takes the whole text, and its error gives an example.
struct error *parse_u64(const char *text, uint64_t *out); // Decimal, or hex after 0x.
struct error *parse_int(const char *text, int *out);
struct error *parse_double(const char *text, double *out);
struct error *parse_size(const char *text, uint64_t *bytes); // "4096", "64K", "1.5G", "16MiB".
// "100us", "1.5s", "2m"; a bare number counts in units of `bare_ns`.
struct error *parse_time(const char *text, uint64_t bare_ns, uint64_t *time_ns);
// "0,2-5": appends the numbers, then sorts them and drops repeats. For CPUs, pids and tids.
struct error *parse_number_list(const char *text, u32_vector *numbers);

// Returned by value, so that a call can stand in printf's arguments: format_time(ns).text.
struct short_text {
	char text[32];
};
struct short_text format_time(uint64_t time_ns); // "850 us", "1.25 s".
struct short_text format_size(uint64_t bytes); // "512 B", "3.1 MB".
struct short_text format_count(uint64_t count); // "12,368".

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
