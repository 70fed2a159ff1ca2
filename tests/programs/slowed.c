// slowed [PERCENT] [ROUNDS]: five functions that take 10 to 30% of the time each. The one that
// takes 20%, middle(), does PERCENT more work.
#include "workload.h"

#define WORKER(name)                        \
	FRAME static void name(long rounds) \
	{                                   \
		spin(rounds);               \
	}

WORKER(smallest)
WORKER(small)
WORKER(middle)
WORKER(large)
WORKER(largest)

int main(int argc, char **argv)
{
	long percent = 100 + argument(argc, argv, 1, 0);
	for (long round = argument(argc, argv, 2, 1000); round > 0; round--) {
		smallest(100000);
		small(150000);
		middle(2000 * percent);
		large(250000);
		largest(300000);
	}
}
