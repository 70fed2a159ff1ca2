/* lld writes no rules for its PLT. With LD_BIND_NOT every call also takes the way to the resolver,
 * whose x86-64 rules need rbx.
 * build: $CC -fuse-ld=lld -Wl,-z,lazy -fno-builtin -o trap $SOURCE
 * run: sh -c "./trap && LD_BIND_NOT=1 ./trap"
 * expect: main > caller > labs@plt
 * expect: main > caller > _dl_fixup */
#include "trap.h"

FRAME static void caller(void)
{
	for (double end = thread_cpu() + 0.4; thread_cpu() < end;)
		for (long i = 0; i < 10000; i++)
			labs(i);
}

int main(void) { caller(); }
