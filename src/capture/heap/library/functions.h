// The functions that the library stands in for, and the way to those that it hides.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// Each list gives a symbol to the macro for its kind: ALLOCATES, REALLOCATES (its first argument),
// FREES (likewise), or OTHER. The first two come with the size, by the arguments a, b and c.
#define CORE_FUNCTIONS(ALLOCATES, REALLOCATES, FREES, OTHER) \
	OTHER(malloc)                                        \
	ALLOCATES(calloc, (a * b))                           \
	REALLOCATES(realloc, b)                              \
	FREES(free)                                          \
	OTHER(mmap)                                          \
	OTHER(munmap)                                        \
	OTHER(mremap)

// Those of the C library, then of C++, then of jemalloc. mimalloc has its own strdup.
#define FURTHER_FUNCTIONS(ALLOCATES, REALLOCATES, FREES, OTHER) \
	OTHER(posix_memalign)                                   \
	ALLOCATES(aligned_alloc, b)                             \
	ALLOCATES(memalign, b)                                  \
	ALLOCATES(valloc, a)                                    \
	ALLOCATES(pvalloc, a)                                   \
	REALLOCATES(reallocarray, (b * c))                      \
	ALLOCATES(strdup, string_size(block))                   \
	ALLOCATES(strndup, string_size(block))                  \
	ALLOCATES(_Znwm, a)                                     \
	ALLOCATES(_Znam, a)                                     \
	ALLOCATES(_ZnwmRKSt9nothrow_t, a)                       \
	ALLOCATES(_ZnamRKSt9nothrow_t, a)                       \
	ALLOCATES(_ZnwmSt11align_val_t, a)                      \
	ALLOCATES(_ZnamSt11align_val_t, a)                      \
	ALLOCATES(_ZnwmSt11align_val_tRKSt9nothrow_t, a)        \
	ALLOCATES(_ZnamSt11align_val_tRKSt9nothrow_t, a)        \
	FREES(_ZdlPv)                                           \
	FREES(_ZdaPv)                                           \
	FREES(_ZdlPvm)                                          \
	FREES(_ZdaPvm)                                          \
	FREES(_ZdlPvRKSt9nothrow_t)                             \
	FREES(_ZdaPvRKSt9nothrow_t)                             \
	FREES(_ZdlPvSt11align_val_t)                            \
	FREES(_ZdaPvSt11align_val_t)                            \
	FREES(_ZdlPvmSt11align_val_t)                           \
	FREES(_ZdaPvmSt11align_val_t)                           \
	FREES(_ZdlPvSt11align_val_tRKSt9nothrow_t)              \
	FREES(_ZdaPvSt11align_val_tRKSt9nothrow_t)              \
	ALLOCATES(mallocx, a)                                   \
	REALLOCATES(rallocx, b)                                 \
	FREES(dallocx)                                          \
	FREES(sdallocx)                                         \
	FREES(free_sized)                                       \
	FREES(free_aligned_sized)

#define FUNCTIONS(...) CORE_FUNCTIONS(__VA_ARGS__) FURTHER_FUNCTIONS(__VA_ARGS__)

enum function {
#define INDEX(name, ...) FUNCTION_##name,
	FUNCTIONS(INDEX, INDEX, INDEX, INDEX)
#undef INDEX
		FUNCTION_COUNT
};

extern void *_Atomic next_functions[FUNCTION_COUNT];

void *function_resolve(enum function function);

// The definition that the program would have called without this library. Never NULL.
static inline void *function_next(enum function function)
{
	return atomic_load_explicit(&next_functions[function], memory_order_relaxed) ?:
		       function_resolve(function);
}

// Whether the code is of the library that has malloc. Valid once any function is resolved.
bool function_is_allocators(const void *code);

#pragma GCC visibility pop
