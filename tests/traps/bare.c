/* There are neither rules nor frame pointers, only the instructions.
 * build: $CC -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables -o trap $SOURCE
 * expect: main > outer > hot */
#include "trap.h"

HOT(hot)
FRAME static void outer(void) { hot(); NO_TAIL_CALL(); }

int main(void) { outer(); }
