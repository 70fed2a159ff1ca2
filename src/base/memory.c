#include "base/memory.h"

#include <sys/mman.h>

enum { PAGE = 4096, LARGE_BLOCK = 8 << 20 };

static void *present(void *block)
{
	if (!block) {
		fputs("dwell: out of memory\n", stderr);
		abort();
	}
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
