/* The program moves its own code to anonymous memory, as is done to get it huge pages.
 * expect: main > outer > hot */
#include "trap.h"
#include <string.h>
#include <sys/mman.h>

HOT(hot)
FRAME static void outer(void) { hot(); NO_TAIL_CALL(); }

int main(void)
{
	size_t size = (size_t)getpagesize();
	void *text = (void *)((unsigned long)hot & -size);
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	mremap(memcpy(copy, text, size), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text);
	mprotect(text, size, PROT_READ | PROT_EXEC);
	outer();
}
