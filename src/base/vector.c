#include "base/vector.h"

#include "base/numbers.h"

struct error *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown_capacity = MAX(MAX(wanted, 8), *capacity + *capacity / 2);
	void *array;
	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, grown_capacity, item_size);
	if (!array)
		return error_no_memory();
	memcpy(items, &array, sizeof(array));
	*capacity = grown_capacity;
	return NULL;
}

void vector_free(void *vector)
{
	VECTOR(void) any;
	memcpy(&any, vector, sizeof(any));
	free(any.items);
	memset(vector, 0, sizeof(any));
}
