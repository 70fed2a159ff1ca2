/* The unlikely part of a function lies elsewhere, and starts with its frame already made.
 * expect: main > split.cold > rare */
#include "trap.h"

FRAME __attribute__((cold)) static void rare(void) { spin(150000000); }

FRAME static int split(int odd)
{
	volatile int frame[100];

	frame[0] = 0;
	if (odd) {
		rare();
		frame[0] = getpid();
	}
	return frame[0];
}

int main(void) { return !split(1); }
