#include "base/containers/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(MAX(needed, 8), *capacity * 2);
	return memory_resize(items, *capacity, item_size);
}

void string_vector_deinit(string_vector *strings)
{
	vector_for_each(string, strings)
		free(*string);
	vector_deinit(strings);
}
