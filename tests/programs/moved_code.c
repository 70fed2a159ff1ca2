// Moves its own code to anonymous memory at the same address, as servers do to get huge pages. Then
// it prints a line, and computes until it is ended.
#include "workload.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

extern char etext[];

FRAME static void leaf(void)
{
	spin(1000000);
}
FRAME static void middle(void)
{
	leaf();
	NO_TAIL_CALL();
}

int main(void)
{
	uintptr_t page = sysconf(_SC_PAGESIZE);
	uintptr_t start = (uintptr_t)main / page * page;
	size_t size = ((uintptr_t)etext + page - 1) / page * page - start;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(copy, (void *)start, size);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) == MAP_FAILED)
		return 1;
	alarm(60);
	puts("moved");
	fflush(stdout);
	for (;;)
		middle();
}
