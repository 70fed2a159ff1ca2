// Growable arrays. A zeroed vector is empty. The macros take a pointer to the vector and may
// evaluate it more than once.
#pragma once

#include "base/memory.h"

#define VECTOR(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

// Vectors that cross function boundaries need a name.
typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;
typedef VECTOR(char *) string_vector; // Owns its strings.

NEVER_NULL void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

// Makes room for `extra` more items.
#define vector_reserve(v, extra)                                                            \
	((void)((v)->count + (extra) > (v)->capacity &&                                     \
		((v)->items = vector_grow((v)->items, &(v)->capacity, (v)->count + (extra), \
					  sizeof *(v)->items))))

// Appends a value, which must not be computed from the vector itself.
#define vector_push(v, ...) (vector_reserve(v, 1), (void)((v)->items[(v)->count++] = (__VA_ARGS__)))

// Appends a zeroed item and returns a pointer to it, valid until the vector grows again.
#define vector_add(v)          \
	(vector_reserve(v, 1), \
	 (__typeof__(&*(v)->items))memset(&(v)->items[(v)->count++], 0, sizeof *(v)->items))

#define vector_last(v) (&(v)->items[(v)->count - 1])

// Declares `item`, a pointer to each item in turn.
#define vector_for_each(item, v)                                                                 \
	for (__typeof__(&*(v)->items) item = (v)->items; item && item < (v)->items + (v)->count; \
	     item++)

#define vector_sort(v, compare) \
	((v)->count > 1 ? qsort((v)->items, (v)->count, sizeof *(v)->items, compare) : (void)0)

#define vector_deinit(v) (free((v)->items), (void)memset(v, 0, sizeof *(v)))

// The guard for any vector: `items` is its first member.
#define vector_release memory_release

void string_vector_deinit(string_vector *strings); // Frees the strings too; usable as a guard.
