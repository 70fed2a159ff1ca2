/* Without section headers, only the loader's tables lead to the names.
 * build: $CC -rdynamic -o trap $SOURCE
 * build: head -c8 /dev/zero | dd of=trap bs=1 seek=40 conv=notrunc status=none
 * build: head -c4 /dev/zero | dd of=trap bs=1 seek=60 conv=notrunc status=none
 * expect: main > outer > hot */
#include "trap.h"

FRAME void hot(void) { spin(150000000); }
FRAME void outer(void) { hot(); NO_TAIL_CALL(); }

int main(void) { outer(); }
