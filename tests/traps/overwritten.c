/* Another program takes the place of the first, in the same inode.
 * build: $CC -DNAME=first -DSIZE=256 -o trap $SOURCE
 * build: $CC -DNAME=second -DSIZE=2048 -o next $SOURCE
 * run: sh -c "./trap && cp next trap && ./trap"
 * expect: main > first
 * expect: main > second */
#include "trap.h"

FRAME static void NAME(void) { volatile char frame[SIZE]; frame[0] = 0; spin(150000000); (void)frame[0]; }

int main(void) { NAME(); return usleep(200000); }
