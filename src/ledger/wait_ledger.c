#include "ledger/wait_ledger.h"

#include "base/sort.h"
#include "ledger/culprits.h"

struct wait_ledger {
	struct wait_sink sink;
	int64_t from_ns;
	VECTOR(struct io_wait) waits;
	size_t stored_count; /* of those, at the front */
	bool is_sorted;
	int64_t last_wait_id, last_time_ns;
	struct evidence evidence;
};

struct error *wait_ledger_new(const struct wait_sink *sink, int64_t from_ns,
			      struct wait_ledger **result)
{
	AUTO(wait_ledger_free) struct wait_ledger *ledger = calloc(1, sizeof(*ledger));
	if (!ledger)
		return error_no_memory();
	ledger->sink = *sink;
	ledger->from_ns = from_ns;
	ledger->last_time_ns = INT64_MIN;
	TRY(evidence_init(&ledger->evidence));
	*result = TAKE(ledger);
	return NULL;
}

void wait_ledger_free(struct wait_ledger *ledger)
{
	if (!ledger)
		return;
	vector_free(&ledger->waits);
	evidence_free(&ledger->evidence);
	free(ledger);
}

size_t wait_ledger_waiting(const struct wait_ledger *ledger)
{
	return ledger->waits.count - ledger->stored_count;
}

int64_t wait_ledger_unfollowed(const struct wait_ledger *ledger)
{
	return ledger->evidence.unfollowed_count;
}

void wait_ledger_note_name(struct wait_ledger *ledger, uint32_t file, uint32_t identity)
{
	note_identity(&ledger->evidence.identities, file, identity);
}

struct error *wait_ledger_add(struct wait_ledger *ledger, const struct io_wait *wait)
{
	vector_drop_front(&ledger->waits, TAKE_VALUE(ledger->stored_count, 0));
	ledger->is_sorted = false;
	return vector_push(&ledger->waits, *wait);
}

static struct error *store_wait(struct wait_ledger *ledger, struct io_wait *wait, int64_t time_ns)
{
	if (wait->traits & WAIT_ONLY_EVIDENCE || time_ns < ledger->from_ns)
		return NULL;
	struct wait_row row = { ledger->last_wait_id + 1, MAX(time_ns, ledger->last_time_ns), wait,
				nobody };
	wait_links *links = &ledger->evidence.links;
	links->count = 0;
	if (wait->state != WAIT_SUMMED) {
		TRY(find_culprit(&ledger->evidence, wait, time_ns, &row.culprit));
		if (wait->traits & WAIT_ONLY_EVIDENCE)
			return NULL;
	}
	ledger->last_wait_id++;
	ledger->last_time_ns = row.time_ns;
	TRY(ledger->sink.store(ledger->sink.target, &row));
	for (size_t i = 0; ledger->sink.link && i < links->count; i++)
		TRY(ledger->sink.link(ledger->sink.target, row.wait_id, links->items[i].io_id,
				      links->items[i].is_awaited));
	return NULL;
}

/* Unfinished ones come last. */
static bool ends_before(const void *left, const void *right)
{
	const struct io_wait *a = left, *b = right;
	return known(a->end_ns) && (!known(b->end_ns) || a->end_ns < b->end_ns);
}

struct error *wait_ledger_advance(struct wait_ledger *ledger, int64_t horizon_ns)
{
	if (!ledger->is_sorted)
		TRY(sort_nearly_sorted(ledger->waits.items, ledger->waits.count,
				       sizeof(struct io_wait), ends_before));
	ledger->is_sorted = true;
	for (; wait_ledger_waiting(ledger); ledger->stored_count++) {
		struct io_wait *wait = &ledger->waits.items[ledger->stored_count];
		if (!known(wait->end_ns) || wait->end_ns > horizon_ns)
			break;
		TRY(store_wait(ledger, wait, wait->end_ns));
		TRY(evidence_add_wait(&ledger->evidence, wait, wait->end_ns));
	}
	return NULL;
}

struct error *wait_ledger_take_rows(struct wait_ledger *ledger, const struct ledger_row *rows,
				    size_t count)
{
	for (const struct ledger_row *row = rows; row < rows + count; row++) {
		if (wait_ledger_waiting(ledger))
			TRY(wait_ledger_advance(ledger, row->time_ns - 1));
		TRY(evidence_add_io(&ledger->evidence, row));
	}
	return NULL;
}

struct error *wait_ledger_finish(struct wait_ledger *ledger, int64_t end_ns)
{
	TRY(wait_ledger_advance(ledger, INT64_MAX));
	/* Any of them may be waiting for any other. */
	for (size_t i = ledger->stored_count; i < ledger->waits.count; i++)
		TRY(evidence_add_wait(&ledger->evidence, &ledger->waits.items[i], end_ns));
	for (; wait_ledger_waiting(ledger); ledger->stored_count++)
		TRY(store_wait(ledger, &ledger->waits.items[ledger->stored_count], end_ns));
	return NULL;
}
