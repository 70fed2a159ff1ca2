// Runs generated x86-64 functions, one after the other at the same address, and prints its pid.
// Usage: generate map|dump [MILLISECONDS_TO_LINGER [FUNCTIONS]]
#include "workload.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

// 1: imul rax, rax; dec rdi; jnz 1b; ret
static const char code[] = "\x48\x0f\xaf\xc0\x48\xff\xcf\x75\xf7\xc3";

static void dump_function(FILE *file, const void *address, const char *name)
{
	uint64_t words[] = { (uint64_t)(wall() * 1e9), 0, 0, (uintptr_t)address, sizeof code, 0 };
	uint32_t header[] = { 0, 8 + sizeof words + strlen(name) + 1 + sizeof code };
	fwrite(header, sizeof header, 1, file);
	fwrite(words, sizeof words, 1, file);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(code, sizeof code, 1, file);
}

int main(int argc, char **argv)
{
	int dumps = argc > 1 && strcmp(argv[1], "dump") == 0;
	char path[32];
	snprintf(path, sizeof path, dumps ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	FILE *file = fopen(path, "w+");
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!file || page == MAP_FAILED)
		return 1;
	if (dumps) { // The mapping is how a profiler hears of the file.
		fwrite((const uint32_t[10]){ 0x4a695444, 1, 40, 62 }, 40, 1, file);
		(void)!mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
	}
	static const char *const names[] = { "first", "second" };
	long count = argument(argc, argv, 3, 2);
	for (long i = 0; i < count; i++) {
		char numbered[32];
		snprintf(numbered, sizeof numbered, "function_%ld", i);
		const char *name = count == 2 ? names[i] : numbered;
		if (dumps)
			dump_function(file, page, name);
		else
			fprintf(file, "%p %zx %s\n", page, sizeof code, name);
		fflush(file);
		((void (*)(long))memcpy(page, code, sizeof code))(100000000 / count);
	}
	printf("%d\n", getpid());
	usleep(1000 * argument(argc, argv, 2, 0));
	return fclose(file);
}
