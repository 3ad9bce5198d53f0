#include "base/percentile.h"

#include "base/hash.h"
#include "base/numbers.h"

size_t percentile_index(size_t count, int64_t percentile)
{
	size_t rank = ((__int128)count * percentile + 100 * PERCENT - 1) / (100 * PERCENT);
	return rank ? rank - 1 : 0;
}

int64_t select_value(int64_t *values, size_t count, size_t index)
{
	ptrdiff_t low = 0, high = count - 1, wanted = index;
	for (uint64_t random = count; low < high;) {
		random = hash_mix(random, high + 1);
		int64_t pivot = values[low + random % (high - low + 1)];
		ptrdiff_t left = low, right = high;
		while (left <= right) {
			while (values[left] < pivot)
				left++;
			while (values[right] > pivot)
				right--;
			if (left <= right) {
				int64_t moved = values[left];
				values[left++] = values[right];
				values[right--] = moved;
			}
		}
		if (wanted <= right)
			high = right;
		else if (wanted >= left)
			low = left;
		else
			break;
	}
	return values[index];
}

int compare_int64(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}
