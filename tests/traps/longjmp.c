/* longjmp leaves frames behind, and its own rules keep the caller's state in odd registers.
 * build: $CC -U_FORTIFY_SOURCE -o trap $SOURCE
 * expect: main > bounce */
#include "trap.h"
#include <setjmp.h>

static jmp_buf home;

FRAME static void away(void) { _longjmp(home, 1); }

FRAME static void bounce(void)
{
	for (volatile long i = 0; i < 15000000; i++)
		if (!_setjmp(home))
			away();
}

int main(void) { bounce(); }
