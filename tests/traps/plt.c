/* lld writes no rules for its PLT. With LD_BIND_NOT every call also takes the way to the resolver,
 * whose x86-64 rules need rbx.
 * build: $CC -fuse-ld=lld -Wl,-z,lazy -fno-builtin -o trap $SOURCE
 * run: env LD_BIND_NOT=1 ./trap
 * expect: main > caller > _dl_fixup */
#include "trap.h"

static volatile long sink;

FRAME static void caller(void)
{
	for (double end = thread_cpu() + 0.2; thread_cpu() < end;)
		for (long i = 0; i < 10000; i++)
			sink = labs(i);
}

int main(void) { caller(); }
