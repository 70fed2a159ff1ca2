/* Generated x86-64 code without a frame pointer, as CPython 3.12 makes under -X perf.
 * build: $CC -rdynamic -o trap $SOURCE
 * expect: main > enter > py::work > _PyEval_EvalFrameDefault */
#include "trap.h"
#include <string.h>
#include <sys/mman.h>

/* sub rsp, 8; call rcx; add rsp, 8; ret */
static const char code[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
typedef void trampoline(long, long, long, void (*)(void));

FRAME void _PyEval_EvalFrameDefault(void) { spin(150000000); }
FRAME static void enter(trampoline *function) { function(0, 0, 0, _PyEval_EvalFrameDefault); NO_TAIL_CALL(); }

int main(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%lx %zx py::work\n", (unsigned long)page, sizeof code);
	fclose(map);
	enter(memcpy(page, code, sizeof code));
}
