// The library that --heap preloads. Each function passes its call on unchanged, and tells the
// sampler. No block is ever read or written, so a bad free meets the allocator as it would have.
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

#include "capture/heap/library/functions.h"
#include "capture/heap/library/sampler.h"

// The label keeps the definition apart from the C library's declaration of the same symbol.
#define INTERPOSE(result, name, ...)                          \
	__attribute__((visibility("default")))                \
	result interposed_##name(__VA_ARGS__) __asm__(#name); \
	result interposed_##name(__VA_ARGS__)
#define NEXT(name) ((__typeof__(interposed_##name) *)function_next(FUNCTION_##name))
#define CALLER __builtin_return_address(0)

// Some of these functions call others, as libstdc++'s new calls malloc, and some do not, as
// tcmalloc's. `before` is the countdown before the call, which tells.
static inline void count_once(uint64_t before, const void *block, size_t size, const void *caller)
{
	if (sampler_countdown == before && !sampler_passes_over(size))
		sampler_take(REPORT_ALLOC, block, size, caller);
}

static size_t string_size(const char *string)
{
	return string ? strlen(string) + 1 : 0;
}

// No function in the lists takes more than three words, so one signature serves for all.
#define ALLOCATES(name, size)                                    \
	INTERPOSE(void *, name, size_t a, size_t b, size_t c)    \
	{                                                        \
		uint64_t before = sampler_countdown;             \
		void *block = NEXT(name)(a, b, c);               \
		if (block)                                       \
			count_once(before, block, size, CALLER); \
		return block;                                    \
	}

#define REALLOCATES(name, size)                                  \
	INTERPOSE(void *, name, void *a, size_t b, size_t c)     \
	{                                                        \
		if (address_set_may_have((uintptr_t)a))          \
			sampler_free(a);                         \
		uint64_t before = sampler_countdown;             \
		void *block = NEXT(name)(a, b, c);               \
		if (block)                                       \
			count_once(before, block, size, CALLER); \
		return block;                                    \
	}

// The slow path is a function of its own, so that the fast one needs no stack frame.
#define FREES(name)                                                                     \
	INTERPOSE(void, name, void *a, size_t b, size_t c)                              \
	{                                                                               \
		void (*next)(void *, size_t, size_t) = next_functions[FUNCTION_##name]; \
		if (LIKELY(next && !address_set_may_have((uintptr_t)a)))                \
			next(a, b, c);                                                  \
		else                                                                    \
			free_slowly(a, b, c, FUNCTION_##name);                          \
	}

__attribute__((noinline)) static void free_slowly(void *a, size_t b, size_t c,
						  enum function function)
{
	sampler_free(a);
	((void (*)(void *, size_t, size_t))function_next(function))(a, b, c);
}

#define OTHER(name)
FUNCTIONS(ALLOCATES, REALLOCATES, FREES, OTHER)

__attribute__((noinline)) static void *allocate_slowly(size_t size, const void *caller)
{
	void *block = ((void *(*)(size_t))function_next(FUNCTION_malloc))(size);
	sampler_take(REPORT_ALLOC, block, size, caller);
	return block;
}

// Whatever gave the thread its countdown has resolved the function too.
INTERPOSE(void *, malloc, size_t size)
{
	if (!sampler_passes_over(size))
		return allocate_slowly(size, CALLER);
	return ((void *(*)(size_t))next_functions[FUNCTION_malloc])(size);
}

INTERPOSE(int, posix_memalign, void **out, size_t alignment, size_t size)
{
	uint64_t before = sampler_countdown;
	int errnum = NEXT(posix_memalign)(out, alignment, size);
	if (!errnum)
		count_once(before, *out, size, CALLER);
	return errnum;
}

// mremap cannot tell what it moves, so the set of addresses also has the starts of the mappings
// that are not counted. They are made odd, which no block is.
static uintptr_t uncounted_mark(const void *start)
{
	return (uintptr_t)start | 1;
}

static void count_mapping(void *start, size_t size, bool counts, const void *caller)
{
	if (!counts)
		address_set_add(uncounted_mark(start));
	else if (!sampler_passes_over(size))
		sampler_take(REPORT_MAP, start, size, caller);
}

// What the allocator maps is counted as it hands it out, and a reservation is not memory yet.
INTERPOSE(void *, mmap, void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *start = NEXT(mmap)(hint, size, protection, flags, fd, offset);
	if (start == MAP_FAILED || function_is_allocators(CALLER))
		return start;
	if (flags & MAP_FIXED)
		sampler_unmap(start, size);
	address_set_remove(uncounted_mark(start));
	count_mapping(start, size, flags & MAP_ANONYMOUS && protection != PROT_NONE, CALLER);
	return start;
}

__attribute__((visibility("default"),
	       alias("mmap"))) __typeof__(interposed_mmap) interposed_mmap64 __asm__("mmap64");

INTERPOSE(int, munmap, void *start, size_t size)
{
	__typeof__(interposed_munmap) *next = NEXT(munmap);
	if (!function_is_allocators(CALLER)) {
		address_set_remove(uncounted_mark(start));
		sampler_unmap(start, size);
	}
	return next(start, size);
}

INTERPOSE(void *, mremap, void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
	va_end(rest);
	void *start = NEXT(mremap)(old, old_size, size, flags, wanted);
	if (start == MAP_FAILED || function_is_allocators(CALLER))
		return start;
	sampler_unmap(old, old_size);
	count_mapping(start, size, !address_set_remove(uncounted_mark(old)), CALLER);
	return start;
}
