/* Generated x86-64 code lives in a memfd that is mapped twice, once to write and once to run.
 * expect: main > enter > made_here */
#include "trap.h"

#include <string.h>
#include <sys/mman.h>

// 1: imul rax, rax; dec rdi; jnz 1b; ret
static const char code[] = "\x48\x0f\xaf\xc0\x48\xff\xcf\x75\xf7\xc3";

FRAME static void enter(void *start) { ((void (*)(long))start)(150000000); NO_TAIL_CALL(); }

int main(void)
{
	int heap = memfd_create("heap", 0);
	if (ftruncate(heap, 4096) != 0)
		return 1;
	memcpy(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, heap, 0), code, sizeof code);
	void *start = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, heap, 0);
	char path[32];
	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%p %zx made_here\n", start, sizeof code);
	fclose(map);
	enter(start);
	usleep(300000); // Its code can be read only while it lives.
}
