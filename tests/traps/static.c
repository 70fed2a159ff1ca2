/* A static program has no loader, no index of its rules and, here, no build id.
 * build: $CC -static -Wl,--no-eh-frame-hdr,--build-id=none -o trap $SOURCE
 * expect: main > outer > hot */
#include "trap.h"

HOT(hot)
FRAME static void outer(void) { hot(); NO_TAIL_CALL(); }

int main(void) { outer(); }
