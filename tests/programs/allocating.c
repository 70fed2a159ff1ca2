// allocating MODE: asks for memory in the ways that a heap profiler can get wrong. Each function
// that starts with "keep" leaves KEPT bytes held, and each that starts with "drop" leaves none.
#include "workload.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { MB = 1 << 20, KEPT = 8 * MB, HANDED = 400 };
static void *volatile escaped;
static void *handed[HANDED];

static char *map(size_t size, int protection)
{
	return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *aligned(size_t size)
{
	void *block = NULL;
	return posix_memalign(&block, 64, size) ? NULL : block;
}

#define KEEP(name, call)                    \
	FRAME static void keep_##name(void) \
	{                                   \
		escaped = call;             \
	}
#define DROP(name, call)                    \
	FRAME static void drop_##name(void) \
	{                                   \
		free(escaped = call);       \
		NO_TAIL_CALL();             \
	}

static char text[KEPT];
KEEP(malloc, malloc(KEPT))
KEEP(calloc, calloc(KEPT / 16, 16))
KEEP(realloc, realloc(escaped = malloc(1), KEPT))
KEEP(reallocarray, reallocarray(NULL, KEPT / 16, 16))
KEEP(posix_memalign, aligned(KEPT))
KEEP(aligned_alloc, aligned_alloc(4096, KEPT))
KEEP(memalign, memalign(4096, KEPT))
KEEP(valloc, valloc(KEPT))
KEEP(strdup, strdup(text))
KEEP(mmap, map(KEPT, PROT_READ | PROT_WRITE))
KEEP(mremap, mremap(map(4 * MB, PROT_READ | PROT_WRITE), 4 * MB, KEPT, MREMAP_MAYMOVE))
DROP(malloc, malloc(KEPT))
DROP(realloc, realloc(escaped = malloc(KEPT), 2 * KEPT))
DROP(too_much, malloc((size_t)1 << 62))

FRAME static void keep_parts_of_a_mapping(void)
{
	char *start = map(KEPT + 3 * MB, PROT_READ | PROT_WRITE);
	munmap(start, MB);
	munmap(start + 4 * MB, MB);
	munmap(start + KEPT + 2 * MB, MB);
	NO_TAIL_CALL();
}

FRAME static void drop_reservation(void)
{
	escaped = map(64 * KEPT, PROT_NONE);
}

FRAME static void drop_moved_file(void)
{
	int fd = memfd_create("file", 0);
	escaped = mremap(mmap(NULL, MB, PROT_READ, MAP_SHARED, fd, 0), MB, KEPT, MREMAP_MAYMOVE);
}

static void use_every_function(void)
{
	memset(text, 'x', KEPT - 1);
	keep_malloc(), keep_calloc(), keep_realloc(), keep_reallocarray(), keep_posix_memalign();
	keep_aligned_alloc(), keep_memalign(), keep_valloc(), keep_strdup(), keep_mmap();
	keep_mremap(), keep_parts_of_a_mapping();
	drop_malloc(), drop_realloc(), drop_too_much(), drop_reservation(), drop_moved_file();
}

KEEP(in_thread, malloc(KEPT))
KEEP(before_fork, malloc(KEPT))
KEEP(in_child, malloc(KEPT))
KEEP(after_exec, malloc(KEPT))

FRAME static void drop_by_exec(void)
{
	escaped = malloc(KEPT);
}

FRAME static void *drop_in_another_thread(void *unused)
{
	for (int i = 0; i < HANDED; i++)
		handed[i] = malloc(4096);
	keep_in_thread();
	return NULL;
}

static void use_threads_and_children(const char *self)
{
	pthread_join(start(drop_in_another_thread, NULL), NULL);
	for (int i = 0; i < HANDED; i++)
		free(handed[i]);
	keep_before_fork();
	if (fork() == 0) {
		free(escaped); // Only the child's copy.
		keep_in_child();
		_exit(0);
	}
	wait(NULL);
	if (fork() == 0) {
		drop_by_exec();
		execl(self, self, "execed", NULL);
	}
	wait(NULL);
}

FRAME static void keep_pages(void)
{
	char *start = map(KEPT, PROT_READ | PROT_WRITE);
	madvise(start, KEPT, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < KEPT; i += 4096)
		start[i] = 1;
}

FRAME static void drop_pages(void)
{
	for (int round = 0; round < 12; round++) {
		char *start = map(MB, PROT_READ | PROT_WRITE);
		for (size_t i = 0; i < MB; i += 4096)
			start[i] = 1;
		munmap(start, MB);
	}
}

// Takes one step for each line of input.
static void serve(void)
{
	for (int letter; puts("ready"), fflush(stdout), (letter = getchar()) != EOF; getchar()) {
		keep_pages();
		drop_pages();
		keep_malloc();
		drop_malloc();
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "functions")) {
		use_every_function();
	} else if (!strcmp(mode, "tasks")) {
		use_threads_and_children(argv[0]);
	} else if (!strcmp(mode, "execed")) {
		keep_after_exec();
	} else if (!strcmp(mode, "serve")) {
		serve();
	} else if (!strcmp(mode, "twice")) {
		escaped = malloc(64);
		free(escaped);
		free(escaped);
	} else if (!strcmp(mode, "wild")) {
		escaped = text + 1;
		free(escaped);
	}
	return 0;
}
