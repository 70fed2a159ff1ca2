/* solve() has the most CPU time, but load_input() has the most wall time, and runs with nothing beside it.
 * first: load_input
 * answer: (?i)alone|serial|(one|1|single) (thread|CPU) */
#include "puzzle.h"

NOINLINE static void load_input(void) { burn(400000); }
NOINLINE static void *solve(void *unused) { burn(200000); return unused; }

int main(void)
{
	load_input();
	in_threads(2, solve);
}
