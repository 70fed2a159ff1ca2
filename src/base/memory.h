// Allocation that cannot fail, and scope guards.
//
// Running out of memory ends the program. Callers therefore never test for NULL, and must check a
// size that comes from a file against the bytes that are there, or a stated limit, before they
// allocate.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRINTF_LIKE(fmt, first) __attribute__((format(printf, fmt, first)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, for qsort.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Ends the program by quick_exit, which nothing else uses: its handlers tidy up and say why.
_Noreturn void memory_exhausted(void);
const char *memory_advice(void); // What the user can do about a lack of memory.

// For a program that is about to fill many small tables: saves a page fault for every 4 KB of them.
// Finding a huge page can stall a machine that is short of memory, so a recorder does without.
void memory_put_heap_on_huge_pages(void);

#define NEVER_NULL __attribute__((returns_nonnull))
NEVER_NULL void *memory_alloc(size_t count, size_t size); // Zeroed.
NEVER_NULL void *memory_resize(void *block, size_t count, size_t size); // New bytes are not zeroed.
NEVER_NULL void *memory_copy(const void *bytes, size_t size);
// For a large struct that is cleared for every sample. GCC would use `rep stos`, which on AMD's
// processors is much slower than the C library.
void memory_clear(void *bytes, size_t size);
NEVER_NULL char *string_copy(const char *string);
NEVER_NULL char *string_copy_n(const char *string, size_t most);
NEVER_NULL char *string_printf(const char *fmt, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *string_vprintf(const char *fmt, va_list args) PRINTF_LIKE(1, 0);

#define NEW(type) ((type *)memory_alloc(1, sizeof(type)))

// Calls release(&variable) when the variable leaves its scope. Always give it an initializer.
#define SCOPED(release) __attribute__((cleanup(release)))

// Hands a guarded pointer over to a new owner.
#define TAKE(pointer)                                 \
	({                                            \
		__typeof__(pointer) taken_ = pointer; \
		(pointer) = NULL;                     \
		taken_;                               \
	})

// Defines the guard NAME_release for `struct NAME *`, given a NAME_destroy that accepts NULL.
#define DEFINE_RELEASE(name)                                    \
	static inline void name##_release(struct name **object) \
	{                                                       \
		name##_destroy(*object);                        \
	}

static inline void memory_release(void *pointer_to_block)
{
	free(*(void **)pointer_to_block);
}

static inline void fd_release(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline int fd_take(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

static inline void stdio_release(FILE **file)
{
	if (*file)
		fclose(*file);
}
