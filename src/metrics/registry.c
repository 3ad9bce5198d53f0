#include "metrics/registry.h"

#include "base/cleanup.h"

struct error *metric_set_init(struct metric_set *set, size_t cap)
{
	for (int family = 0; family < FAMILY_COUNT; family++) {
		if (!(set->series[family] = calloc(cap, sizeof(struct series))))
			return error_no_memory();
	}
	return NULL;
}

void metric_set_free(struct metric_set *set)
{
	for (int family = 0; family < FAMILY_COUNT; family++)
		free(TAKE(set->series[family]));
}

void registry_publish(struct registry *registry, struct series_table tables[FAMILY_COUNT],
		      const struct recorder_figures *recorder)
{
	/* The series stay marked as changed, for the next step. */
	if (pthread_mutex_trylock(&registry->lock) != 0)
		return;
	struct metric_set *set = &registry->set;
	set->recorder = *recorder;
	for (int family = 0; family < FAMILY_COUNT; family++) {
		struct series_slot *slots = tables[family].slots.items;
		set->counts[family] = tables[family].slots.count;
		for (int64_t i = 0; i < set->counts[family]; i++) {
			if (TAKE_VALUE(slots[i].is_changed, false))
				set->series[family][i] = slots[i].series;
		}
	}
	pthread_mutex_unlock(&registry->lock);
}

struct error *registry_read(struct registry *registry, struct metric_set *copy)
{
	const struct metric_set *set = &registry->set;
	TRY(metric_set_init(copy, registry->cap));
	pthread_mutex_lock(&registry->lock);
	copy->recorder = set->recorder;
	for (int family = 0; family < FAMILY_COUNT; family++) {
		copy->counts[family] = set->counts[family];
		memcpy(copy->series[family], set->series[family],
		       set->counts[family] * sizeof(struct series));
	}
	pthread_mutex_unlock(&registry->lock);
	return NULL;
}
