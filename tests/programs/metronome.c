// metronome: wakes on every millisecond for two seconds, and spends a sixth of it in each of two
// functions. A clock that is in step with it sees one of them all the time, or neither.
#include "workload.h"

enum { BEATS = 2000, BEAT_NS = 1000000 };

static inline __attribute__((always_inline)) double work(void)
{
	double began = wall(), now;
	while ((now = wall()) - began < BEAT_NS / 6e9)
		spin(500);
	return now - began;
}

FRAME static double first(void)
{
	return work();
}

FRAME static double second(void)
{
	return work();
}

int main(void)
{
	double first_s = 0, second_s = 0;
	long long start_ns = (long long)(wall() * 1e9);
	for (long long beat = 1; beat <= BEATS; beat++) {
		long long at_ns = start_ns + beat * BEAT_NS;
		struct timespec at = { at_ns / 1000000000, at_ns % 1000000000 };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
		first_s += first();
		second_s += second();
	}
	printf("truth first_s %.4f\ntruth second_s %.4f\n", first_s, second_s);
}
