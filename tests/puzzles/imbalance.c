/* One OpenMP thread of eight has nearly all the work.
 * build: $CC -fopenmp -o puzzle $SOURCE
 * first: solve_row
 * answer: \b(1|one|7|seven)\b.*\b(8|eight)\b
 * forbid: idle threads are left out */
#include "puzzle.h"

NOINLINE static void solve_row(int row) { burn(row < 8 ? 50000 : 1000); }

int main(void)
{
#pragma omp parallel for schedule(static) num_threads(8)
	for (int row = 0; row < 64; row++)
		solve_row(row);
}
