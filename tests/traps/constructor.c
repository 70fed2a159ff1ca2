/* A library's constructor runs before main, under the loader's entry, which has no rules.
 * build: $CC -shared -fPIC -DLIBRARY -o early.so $SOURCE
 * build: $CC -o trap $SOURCE -Wl,--no-as-needed ./early.so
 * expect: prepare > hot */
#include "trap.h"

#ifdef LIBRARY
HOT(hot)
FRAME __attribute__((constructor)) static void prepare(void) { hot(); NO_TAIL_CALL(); }
#else
int main(void) { return 0; }
#endif
