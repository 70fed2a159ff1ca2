#include "base/memory.h"

static void *present(void *block)
{
	if (!block) {
		fputs("dwell: out of memory\n", stderr);
		abort();
	}
	return block;
}

void *memory_alloc(size_t count, size_t size)
{
	return present(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
	return present(reallocarray(block, MAX(count, 1), MAX(size, 1)));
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
