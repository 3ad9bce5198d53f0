#include "import/flushes.h"

#define MAX_WAITERS 1024
/* One that just missed a flush gets the next at once. Past this, its completion was lost. */
#define LONGEST_WAIT_AFTER_MISS_NS (100 * NS_PER_MS)

static void remove_waiter(struct flushes *flushes, struct waiter *waiter)
{
	const struct waiter *end = flushes->waiters.items + --flushes->waiters.count;
	memmove(waiter, waiter + 1, (end - waiter) * sizeof(*waiter));
}

struct error *flushes_wait(struct flushes *flushes, enum wait_kind kind, int64_t asked_ns,
			   const struct request *bio)
{
	/* A thread that asks again has been served. Left here, it would take the next flush too. */
	vector_for_each(old, &flushes->waiters) {
		if (kind == WAIT_EMPTY_WRITE && old->kind == kind && known(old->passed_ns) &&
		    old->origin.thread == bio->origin.thread) {
			remove_waiter(flushes, old);
			break;
		}
	}
	if (flushes->waiters.count == MAX_WAITERS)
		remove_waiter(flushes, flushes->waiters.items);
	struct waiter waiter = { kind,
				 asked_ns,
				 bio->offset_bytes,
				 bio->origin,
				 kind == WAIT_AFTER_DATA ? UNKNOWN : bio->volume_ns,
				 UNKNOWN };
	return vector_push(&flushes->waiters, waiter);
}

static bool overdue(const struct waiter *waiter, int64_t now_ns)
{
	return waiter->kind != WAIT_BEFORE_DATA && known(waiter->passed_ns) &&
	       (waiter->kind == WAIT_INSERTED ||
		now_ns - waiter->passed_ns > LONGEST_WAIT_AFTER_MISS_NS);
}

/* A task delayed between asking and joining the queue misses the flush that seemed its own. */
static bool still_waits(const struct flushes *flushes, const struct waiter *waiter, int64_t sent_ns)
{
	bool would_have_completed =
		waiter->kind == WAIT_EMPTY_WRITE || waiter->kind == WAIT_AFTER_DATA;
	return !waiter->first || (would_have_completed && !flushes->look_like_writes &&
				  known(waiter->passed_ns) && waiter->passed_ns < sent_ns);
}

void flushes_find_first_waiter(struct flushes *flushes, struct request *flush)
{
	int64_t sent_ns = known(flush->issue_ns) ? flush->issue_ns : flush->complete_ns;
	struct waiter *first = NULL;
	vector_for_each(waiter, &flushes->waiters) {
		if (!still_waits(flushes, waiter, sent_ns) || waiter->asked_ns > sent_ns)
			continue;
		if (!first || (overdue(first, sent_ns) && !overdue(waiter, sent_ns)))
			first = waiter;
	}
	if (first && !(first->kind == WAIT_INSERTED && overdue(first, sent_ns))) {
		first->first = true;
		flush->init_ns = MIN(first->asked_ns + (first->kind == WAIT_AFTER_DATA), sent_ns);
		flush->origin = first->origin;
		flush->volume_ns = first->volume_ns;
	}
	for (size_t i = flushes->waiters.count; i--;) {
		struct waiter *waiter = &flushes->waiters.items[i];
		if (waiter != first && overdue(waiter, sent_ns))
			remove_waiter(flushes, waiter);
		else if (waiter->asked_ns <= sent_ns && (waiter == first || !waiter->first))
			waiter->passed_ns = flush->complete_ns;
	}
}

static struct waiter *find_waiter(const struct flushes *flushes, enum wait_kind kind,
				  int64_t offset_bytes)
{
	vector_for_each(waiter, &flushes->waiters) {
		if (waiter->kind == kind && waiter->offset_bytes == offset_bytes)
			return waiter;
	}
	return NULL;
}

bool flushes_precede_data(const struct flushes *flushes, int64_t offset_bytes)
{
	const struct waiter *waiter = find_waiter(flushes, WAIT_BEFORE_DATA, offset_bytes);
	return waiter && !known(waiter->passed_ns);
}

bool flushes_follow_data(const struct flushes *flushes, int64_t offset_bytes)
{
	return find_waiter(flushes, WAIT_AFTER_DATA, offset_bytes);
}

int64_t flushes_release_data(struct flushes *flushes, int64_t offset_bytes)
{
	struct waiter *waiter = find_waiter(flushes, WAIT_BEFORE_DATA, offset_bytes);
	if (!waiter)
		return UNKNOWN;
	int64_t flushed_ns = waiter->passed_ns;
	remove_waiter(flushes, waiter);
	return flushed_ns;
}

void flushes_end_wait(struct flushes *flushes, int64_t offset_bytes)
{
	struct waiter *empty = NULL;
	vector_for_each(waiter, &flushes->waiters) {
		bool same_place = waiter->offset_bytes == offset_bytes;
		if (waiter->kind == WAIT_AFTER_DATA && same_place) {
			remove_waiter(flushes, waiter);
			return;
		}
		if (waiter->kind == WAIT_EMPTY_WRITE && known(waiter->passed_ns) &&
		    (same_place || offset_bytes <= 0) &&
		    (!empty || (waiter->first && !empty->first)))
			empty = waiter;
	}
	if (empty)
		remove_waiter(flushes, empty);
}

bool flushes_completion_due(const struct flushes *flushes)
{
	vector_for_each(waiter, &flushes->waiters) {
		if (waiter->kind == WAIT_EMPTY_WRITE && waiter->first)
			return true;
	}
	return false;
}
