/* A frame that is both realigned and of variable size is found through an expression.
 * expect: main > outer > aligned > hot */
#include "trap.h"

HOT(hot)

FRAME static void aligned(int size)
{
	volatile char fixed[64] __attribute__((aligned(64))), varying[size];

	fixed[0] = varying[0] = 0;
	hot();
	(void)fixed[0], (void)varying[0];
}

FRAME static void outer(void) { aligned(1000); NO_TAIL_CALL(); }

int main(void) { outer(); }
