/* Eight threads queue for one mutex, which they take through a wrapper of their own.
 * needs: c++
 * build: $CXX -o puzzle $SOURCE
 * first: update_stats
 * answer: stats_mutex
 * forbid: lll_lock */
#include <mutex>

#include "puzzle.h"

struct Guard {
	std::mutex &mutex;
	NOINLINE explicit Guard(std::mutex &held) : mutex(held) { mutex.lock(); burn(0); }
	NOINLINE ~Guard() { mutex.unlock(); __asm__ volatile(""); }
};

std::mutex stats_mutex, log_mutex;

NOINLINE void update_stats() { Guard guard(stats_mutex); burn(60); }
NOINLINE void write_log() { Guard guard(log_mutex); burn(1); }

NOINLINE void *serve(void *)
{
	for (int i = 0; i < 800; i++) {
		burn(5);
		update_stats();
		write_log();
	}
	return nullptr;
}

int main() { in_threads(8, serve); }
