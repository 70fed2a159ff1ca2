#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, LARGE_BLOCK = 8 << 20, HUGE_HEAP = 24 << 20 };

void memory_exhausted(void)
{
	quick_exit(EXIT_FAILURE);
}

static bool is_limited(int resource)
{
	struct rlimit limit;
	return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *memory_advice(void)
{
	if (is_limited(RLIMIT_AS))
		return "raise the limit on virtual memory (ulimit -v)";
	return is_limited(RLIMIT_DATA) ? "raise the limit on data (ulimit -d)" :
					 "free some memory, or use a shorter recording";
}

static void *present(void *block)
{
	if (!block)
		memory_exhausted();
	return block;
}

// Large tables are read at random, so that with small pages nearly every access misses the TLB.
static void *on_huge_pages(void *block, size_t size)
{
	size_t into_page = (uintptr_t)block % PAGE;
	if (size >= LARGE_BLOCK)
		madvise((char *)block - into_page, size + into_page, MADV_HUGEPAGE);
	return block;
}

// One large block is taken from the heap and given back, for the small ones to be cut from.
void memory_put_heap_on_huge_pages(void)
{
	// It cannot have a huge page, so it stays allocated, and unused.
	static void *unaligned_part;
	if (unaligned_part)
		return;
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_HEAP);
	mallopt(M_MMAP_THRESHOLD, HUGE_HEAP + PAGE);
	void *block = malloc(HUGE_HEAP);
	if (block)
		unaligned_part = realloc(on_huge_pages(block, HUGE_HEAP),
					 HUGE_PAGE - (uintptr_t)block % HUGE_PAGE);
}

void *memory_alloc(size_t count, size_t size)
{
	return on_huge_pages(present(calloc(MAX(count, 1), MAX(size, 1))), count * size);
}

void *memory_resize(void *block, size_t count, size_t size)
{
	return on_huge_pages(present(reallocarray(block, MAX(count, 1), MAX(size, 1))),
			     count * size);
}

void *memory_copy(const void *bytes, size_t size)
{
	void *copy = memory_resize(NULL, size, 1);
	return size ? memcpy(copy, bytes, size) : copy;
}

void memory_clear(void *bytes, size_t size)
{
	memset(bytes, 0, size);
}

char *string_copy(const char *string)
{
	return present(strdup(string));
}

char *string_copy_n(const char *string, size_t most)
{
	return present(strndup(string, most));
}

char *string_vprintf(const char *fmt, va_list args)
{
	char *string;
	return present(vasprintf(&string, fmt, args) < 0 ? NULL : string);
}

char *string_printf(const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	char *string = string_vprintf(fmt, args);
	va_end(args);
	return string;
}
