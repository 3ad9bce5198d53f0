#include "metrics/registry.h"

#include "base/cleanup.h"
#include "base/clock.h"

#define PATIENCE_NS (5 * NS_PER_S)
#define RETRY_AFTER_US 200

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
	struct metric_set *set = &registry->set;
	seqlock_begin_write(&registry->lock);
	seqlock_copy(&set->recorder, recorder, sizeof(*recorder));
	for (int family = 0; family < FAMILY_COUNT; family++) {
		struct series_slot *slots = tables[family].slots.items;
		int64_t count = tables[family].slots.count;
		seqlock_copy(&set->counts[family], &count, sizeof(count));
		for (int64_t i = 0; i < count; i++) {
			if (TAKE_VALUE(slots[i].is_changed, false))
				seqlock_copy(&set->series[family][i], &slots[i].series,
					     sizeof(struct series));
		}
	}
	seqlock_end_write(&registry->lock);
}

/* Even in a torn copy each count is one that was published, and so lies within the cap. */
static bool try_to_read(const struct registry *registry, struct metric_set *copy)
{
	const struct metric_set *set = &registry->set;
	uint64_t began = seqlock_begin_read(&registry->lock);
	seqlock_copy(&copy->recorder, &set->recorder, sizeof(copy->recorder));
	seqlock_copy(copy->counts, set->counts, sizeof(copy->counts));
	for (int family = 0; family < FAMILY_COUNT; family++)
		seqlock_copy(copy->series[family], set->series[family],
			     copy->counts[family] * sizeof(struct series));
	return seqlock_read_was_whole(&registry->lock, began);
}

struct error *registry_read(const struct registry *registry, struct metric_set *copy)
{
	TRY(metric_set_init(copy, registry->cap));
	int64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	while (!try_to_read(registry, copy)) {
		if (monotonic_ns() > deadline_ns)
			return error_new("the figures changed each time that they were read");
		usleep(RETRY_AFTER_US);
	}
	return NULL;
}
