/* The code lies at a fixed address, far from its file offset.
 * build: $CC -no-pie -Wl,-Ttext-segment=0x30000000,-Ttext=0x30234000 -o trap $SOURCE
 * expect: main > outer > hot */
#include "trap.h"

HOT(hot)
FRAME static void outer(void) { hot(); NO_TAIL_CALL(); }

int main(void) { outer(); }
