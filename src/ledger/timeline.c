#include "ledger/timeline.h"

#include "base/sort.h"

struct error *timeline_expect(struct timeline *timeline, const struct disk_events *events,
			      int64_t after_ns, int64_t *seek_bytes)
{
	if (events->init_ns > after_ns)
		TRY(vector_push(&timeline->inits, events->init_ns));
	if (events->issue_ns > after_ns)
		TRY(vector_push(&timeline->issues, (struct issue){ *events, seek_bytes }));
	return NULL;
}

void timeline_withdraw(struct timeline *timeline, int64_t init_ns, const int64_t *seek_bytes)
{
	for (size_t i = timeline->inits_played; i < timeline->inits.count; i++) {
		if (timeline->inits.items[i] == init_ns) {
			timeline->inits.items[i] = timeline->inits.items[--timeline->inits.count];
			break;
		}
	}
	for (size_t i = timeline->issues_played; i < timeline->issues.count; i++) {
		if (timeline->issues.items[i].seek_bytes == seek_bytes) {
			timeline->issues.items[i] =
				timeline->issues.items[--timeline->issues.count];
			break;
		}
	}
}

static inline bool init_before(const void *a, const void *b)
{
	return *(const int64_t *)a < *(const int64_t *)b;
}

/* Requests issued at one instant are taken by offset, then size. */
static inline bool issue_before(const void *left, const void *right)
{
	const struct disk_events *a = left, *b = right;
	if (a->issue_ns != b->issue_ns)
		return a->issue_ns < b->issue_ns;
	if (a->offset_bytes != b->offset_bytes)
		return a->offset_bytes < b->offset_bytes;
	return a->size_bytes < b->size_bytes;
}

struct error *timeline_sort(struct timeline *timeline)
{
	vector_drop_front(&timeline->inits, timeline->inits_played);
	vector_drop_front(&timeline->issues, timeline->issues_played);
	timeline->inits_played = timeline->issues_played = 0;
	TRY(sort_nearly_sorted(timeline->inits.items, timeline->inits.count, sizeof(int64_t),
			       init_before));
	return sort_nearly_sorted(timeline->issues.items, timeline->issues.count,
				  sizeof(struct issue), issue_before);
}

struct error *timeline_play_to(struct timeline *timeline, int64_t time_ns)
{
	while (timeline->inits_played < timeline->inits.count &&
	       timeline->inits.items[timeline->inits_played] <= time_ns)
		TRY(queue_begin(&timeline->queue, timeline->inits.items[timeline->inits_played++]));
	for (; timeline->issues_played < timeline->issues.count; timeline->issues_played++) {
		const struct issue *issue = &timeline->issues.items[timeline->issues_played];
		if (issue->events.issue_ns > time_ns)
			break;
		*issue->seek_bytes =
			difference_if_known(issue->events.offset_bytes, timeline->head_bytes);
		timeline->head_bytes = issue->events.offset_bytes + issue->events.size_bytes;
	}
	return NULL;
}

struct error *timeline_derive(struct timeline *timeline, int64_t init_ns, int64_t time_ns,
			      enum io_state state, struct derived *derived)
{
	TRY(timeline_play_to(timeline, time_ns));
	if (known(init_ns))
		queue_complete(&timeline->queue, init_ns, time_ns, derived);
	else
		derived->qd_init = derived->busy_ns = UNKNOWN;
	if (!known(init_ns) || state == STATE_UNFINISHED)
		derived->service_ns = derived->ibca = derived->iacb = derived->iaca = UNKNOWN;
	return NULL;
}

void timeline_free(struct timeline *timeline)
{
	queue_free(&timeline->queue);
	vector_free(&timeline->inits);
	vector_free(&timeline->issues);
}
