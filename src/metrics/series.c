#include "metrics/series.h"

#include "base/cleanup.h"
#include "base/text.h"

#define CUT_MARK "…"

const int64_t latency_bounds_ns[LATENCY_BOUND_COUNT] = {
	100 * NS_PER_US, 250 * NS_PER_US, 500 * NS_PER_US,  NS_PER_MS,	      2500 * NS_PER_US,
	5 * NS_PER_MS,	 10 * NS_PER_MS,  25 * NS_PER_MS,   50 * NS_PER_MS,   100 * NS_PER_MS,
	250 * NS_PER_MS, 500 * NS_PER_MS, 1000 * NS_PER_MS, 2500 * NS_PER_MS, 10 * NS_PER_S,
};

struct error *label_text_add(struct label_text *labels, const char *name, const char *value)
{
	AUTO_FREE char *safe = text_for_terminal(value ? value : "");
	if (!safe)
		return error_no_memory();
	char escaped[LONGEST_LABEL + 8], *end = escaped;
	const char *next = safe;
	while (*next && end - escaped < LONGEST_LABEL) {
		size_t length = utf8_decode(next, strnlen(next, 4), &(uint32_t){ 0 });
		if (*next == '"' || *next == '\\')
			*end++ = '\\';
		end = mempcpy(end, next, length);
		next += length;
	}
	stpcpy(end, *next ? CUT_MARK : "");
	size_t used = strlen(labels->text), room = sizeof(labels->text) - used;
	if ((size_t)snprintf(labels->text + used, room, "%s%s=\"%s\"", used ? "," : "", name,
			     escaped) >= room)
		return error_new("the labels of a metric are too long");
	return NULL;
}

void series_add_latency(struct series *series, int64_t latency_ns)
{
	size_t bucket = 0;
	while (bucket < LATENCY_BOUND_COUNT && latency_ns > latency_bounds_ns[bucket])
		bucket++;
	series->latencies[bucket]++;
	series->latency_sum_ns += latency_ns;
}

struct series_table series_table_new(size_t cap)
{
	return (struct series_table){ cap, .by_labels = MAP_OF(struct label_text, uint32_t) };
}

void series_table_free(struct series_table *table)
{
	vector_free(&table->slots);
	vector_free(&table->free_slots);
	map_free(&table->by_labels);
}

static size_t room_for_names(const struct series_table *table)
{
	return table->cap * 3 / 4;
}

static bool has_room(const struct series_table *table, enum series_rank rank)
{
	if (rank == SERIES_NAMED && table->named_count >= room_for_names(table))
		return false;
	return rank == SERIES_ALL_OTHER || table->by_labels.count + 1 < table->cap;
}

static struct error *add_slot(struct series_table *table, const struct label_text *labels,
			      bool is_named, uint32_t **index)
{
	TRY(vector_reserve(&table->slots, table->slots.count + 1));
	if (!(*index = map_put(&table->by_labels, labels, NULL)))
		return error_no_memory();
	**index = table->free_slots.count ? table->free_slots.items[--table->free_slots.count] :
					    table->slots.count++;
	table->slots.items[**index] =
		(struct series_slot){ .series.labels = *labels, .is_named = is_named };
	table->named_count += is_named;
	return NULL;
}

struct error *series_table_find(struct series_table *table, const struct label_text *labels,
				enum series_rank rank, int64_t now_ns, int64_t *index)
{
	uint32_t *found = map_get(&table->by_labels, labels);
	if (!found && has_room(table, rank))
		TRY(add_slot(table, labels, rank == SERIES_NAMED, &found));
	*index = found ? (int64_t)*found : UNKNOWN;
	if (found) {
		struct series_slot *slot = &table->slots.items[*found];
		slot->used_ns = now_ns;
		slot->series.is_shown = slot->is_changed = true;
	}
	return NULL;
}

struct error *series_table_retire(struct series_table *table, int64_t now_ns)
{
	bool is_crowded = 2 * table->named_count >= table->cap;
	vector_for_each(slot, &table->slots) {
		if (!slot->is_named || now_ns - slot->used_ns < RETIRE_AFTER_NS)
			continue;
		if (slot->series.is_shown && is_crowded) {
			slot->series.is_shown = false;
			slot->is_changed = true;
			slot->retired_ns = now_ns;
		} else if (!slot->series.is_shown && now_ns - slot->retired_ns >= RETIRE_AFTER_NS) {
			TRY(vector_push(&table->free_slots, slot - table->slots.items));
			map_remove(&table->by_labels, &slot->series.labels);
			slot->is_named = false;
			table->named_count--;
		}
	}
	return NULL;
}
