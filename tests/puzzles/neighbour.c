/* Other processes take the one CPU that the program may use.
 * build: $CC -o puzzle $SOURCE && cp puzzle indexer
 * start: taskset -c 0 ./indexer forever
 * start: taskset -c 0 ./indexer forever
 * run: -- taskset -c 0 ./puzzle
 * first: waiting for a CPU
 * answer: indexer
 * forbid: taskset */
#include "puzzle.h"

NOINLINE static void crunch(long us) { burn(us); }

int main(int argc, char **argv)
{
	crunch(argc > 1 ? 20000000 : 150000);
}
