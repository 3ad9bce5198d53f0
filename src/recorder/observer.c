#include "recorder/observer.h"

#include "recorder/hold.h"

static struct error *show_rows(void *target, const struct ledger_row *rows, size_t count)
{
	const struct observation *observation = target;
	const struct observer *observer = &observation->observer;
	/* The unfinished come last. */
	while (count && rows[count - 1].request->state == STATE_UNFINISHED)
		count--;
	return observer->rows && count ?
		       observer->rows(observer->target, observation->book, rows, count) :
		       NULL;
}

struct error *observation_open(struct observation *observation, const struct observer *observer,
			       const struct book *book)
{
	*observation = (struct observation){ *observer, book };
	return ledger_new(&(struct ledger_sink){ observation, show_rows, .never_corrects = true },
			  &observation->ledger);
}

static struct error *add_copy(struct ledger *ledger, const struct request *request)
{
	struct request copy = *request;
	TRY(request_copy_parts(&copy));
	return ledger_add(ledger, &copy);
}

struct error *observation_take(struct observation *observation, const struct batch *batch,
			       bool is_last)
{
	const struct observer *observer = &observation->observer;
	struct ledger *ledger = observation->ledger;
	if (observer->batch)
		TRY(observer->batch(observer->target, observation->book, batch));
	if (!observer->rows && !observer->advanced)
		return NULL;
	if (known(batch->horizon_ns))
		TRY(ledger_report_in_flight(ledger, batch->in_flight.items,
					    batch->in_flight.count));
	vector_for_each(request, &batch->requests) {
		if (is_last || request->state != STATE_UNFINISHED)
			TRY(add_copy(ledger, request));
	}
	if (!known(batch->horizon_ns))
		return NULL;
	ledger_settle_in_flight(ledger);
	int64_t horizon_ns = is_last ? batch->horizon_ns :
				       held_horizon_ns(ledger_waiting(ledger), batch->horizon_ns);
	if (horizon_ns <= observation->horizon_ns && !is_last)
		return NULL;
	observation->horizon_ns = horizon_ns;
	TRY((is_last ? ledger_finish : ledger_advance)(ledger, horizon_ns));
	return observer->advanced ?
		       observer->advanced(observer->target, observation->book, horizon_ns) :
		       NULL;
}

void observation_close(struct observation *observation)
{
	ledger_free(TAKE(observation->ledger));
}
