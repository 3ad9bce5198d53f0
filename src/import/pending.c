#include "import/pending.h"

struct place {
	int64_t offset_bytes, io_type;
};

struct chain {
	struct pending *oldest, *newest;
	size_t count;
};

void pending_free(struct pending *pending)
{
	if (pending) {
		vector_free(&pending->pieces);
		vector_free(&pending->writes_since);
	}
	free(pending);
}

struct pending_table pending_table_new(void)
{
	return (struct pending_table){ MAP_OF(struct place, struct chain) };
}

void pending_table_free(struct pending_table *table)
{
	for (size_t i = 0; i < table->places.count; i++) {
		for (struct pending *pending = pending_at_index(table, i), *next; pending;
		     pending = next) {
			next = pending->next;
			pending_free(pending);
		}
	}
	map_free(&table->places);
}

static struct place place_of(const struct pending *pending)
{
	return (struct place){ pending->offset_bytes, pending->request.io_type };
}

struct error *pending_put(struct pending_table *table, struct pending *pending)
{
	struct place place = place_of(pending);
	struct chain *chain = map_put(&table->places, &place, NULL);
	if (!chain) {
		pending_free(pending);
		return error_no_memory();
	}
	pending->next = NULL;
	*(chain->newest ? &chain->newest->next : &chain->oldest) = pending;
	chain->newest = pending;
	chain->count++;
	table->count++;
	return NULL;
}

struct pending *pending_at(const struct pending_table *table, uint8_t io_type, int64_t offset_bytes)
{
	const struct chain *chain =
		map_get(&table->places, &(struct place){ offset_bytes, io_type });
	return chain ? chain->oldest : NULL;
}

struct pending *pending_like(const struct pending_table *table, const struct request *request)
{
	return pending_at(table, request->io_type, request->offset_bytes);
}

size_t pending_count_beside(const struct pending_table *table, const struct pending *pending)
{
	struct place place = place_of(pending);
	return ((const struct chain *)map_get(&table->places, &place))->count;
}

struct pending *pending_at_index(const struct pending_table *table, size_t index)
{
	const struct chain *chain = map_value_at(&table->places, index);
	return chain->oldest;
}

struct pending *pending_take(struct pending_table *table, struct pending *pending)
{
	struct place place = place_of(pending);
	struct chain *chain = map_get(&table->places, &place);
	struct pending **link = &chain->oldest, *previous = NULL;
	for (; *link != pending; link = &previous->next)
		previous = *link;
	*link = pending->next;
	if (chain->newest == pending)
		chain->newest = previous;
	table->count--;
	if (!--chain->count)
		map_remove(&table->places, &place);
	return pending;
}

struct pending *pending_new(const struct request *request)
{
	struct pending *pending = malloc(sizeof(*pending));
	if (pending)
		*pending = (struct pending){ NULL, *request, request->offset_bytes,
					     request->size_bytes };
	return pending;
}
