#include "explain/ranking.h"

#define SPARE_ROOM 1000

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->index, b->index);
}

void ranking_settle(struct ranking *ranking)
{
	vector_sort(&ranking->list, compare_ranked);
	ranking->list.count = MIN(ranking->list.count, ranking->most);
}

struct error *ranking_offer(struct ranking *ranking, int64_t weight, size_t index)
{
	if (ranking->list.count > SPARE_ROOM &&
	    (ranking->list.count - SPARE_ROOM) / 2 > ranking->most)
		ranking_settle(ranking);
	return vector_push(&ranking->list, (struct ranked){ weight, index });
}
