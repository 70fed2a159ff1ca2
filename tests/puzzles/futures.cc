/* The main thread waits for a future, whose task waits for another, which reads a slow pipe.
 * build: $CXX -o puzzle $SOURCE
 * first: build_page
 * answer: fetch_rates|sleep
 * forbid: _M_|__atomic_futex|std::future */
#include "puzzle.h"
#include <future>

NOINLINE static int fetch_rates()
{
	FILE *pipe = popen("sleep 0.1; echo 1", "r");
	int rate = fgetc(pipe);
	return rate + pclose(pipe);
}

NOINLINE static int price_basket() { return std::async(std::launch::async, fetch_rates).get() + 1; }

NOINLINE static int build_page() { return std::async(std::launch::async, price_basket).get() + 1; }

int main()
{
	for (int i = 0; i < 6; i++)
		build_page();
}
