#include "flight/window.h"

#include "base/cleanup.h"
#include "base/memory_lock.h"

#define TRIM_EVERY_NS NS_PER_S
/* How much further back rows are kept, for the sake of a slow request or wait that overlaps them.
 */
#define LONGEST_MARGIN_NS (60 * NS_PER_S)
/* A wait's culprit may have written this long before it began. */
#define CULPRIT_LEAD_NS (2 * NS_PER_S)
#define NOTABLE_BYTES (8 * MIB)

static int64_t segment_bytes(const struct segment *segment)
{
	return sizeof(*segment) + segment->facts.size_bytes;
}

static void drop_oldest(struct window *window)
{
	struct segment *oldest = TAKE_VALUE(window->oldest, window->oldest->next);
	window->whole_from_ns = MAX(window->whole_from_ns, oldest->facts.last_ns + 1);
	window->bytes -= segment_bytes(oldest);
	free(oldest);
}

static struct segment_facts begin_segment(struct window *window)
{
	window->scratch.count = 0;
	return (struct segment_facts){ window->horizon_ns, INT64_MAX, window->horizon_ns,
				       .before = window->counters };
}

static struct error *pack_rows(struct window *window, const struct batch *batch, bool unfinished,
			       struct segment_facts *facts)
{
	const struct request *last = NULL;
	vector_for_each(request, &batch->requests) {
		int64_t time_ns = request_time_ns(request);
		if ((request->state == STATE_UNFINISHED) != unfinished || !known(time_ns))
			continue;
		TRY(pack_request(&window->scratch, request, TAKE_VALUE(last, request)));
		if (request->state != STATE_PARTIAL)
			facts->first_ns = MIN(facts->first_ns, request_began_ns(request));
		facts->last_ns = MAX(facts->last_ns, time_ns);
		facts->row_count++;
	}
	vector_for_each(call, &batch->calls) {
		if (known(call->end_ns) == unfinished)
			continue;
		TRY(pack_call(&window->scratch, call));
		facts->last_ns = MAX(facts->last_ns, call_time_ns(call));
		facts->row_count++;
	}
	vector_for_each(wait, &batch->waits) {
		if (known(wait->end_ns) == unfinished)
			continue;
		TRY(pack_wait(&window->scratch, wait));
		/* A sleep for events may have been idle until its I/O began. */
		if (wait->state != WAIT_SUMMED && !(wait->traits & WAIT_FOR_EVENTS))
			facts->first_ns = MIN(facts->first_ns, wait->start_ns - CULPRIT_LEAD_NS);
		facts->last_ns = MAX(facts->last_ns, wait_time_ns(wait));
		facts->row_count++;
	}
	return NULL;
}

static struct error *end_segment(const struct window *window, const struct segment_facts *facts,
				 struct segment **result)
{
	struct segment *segment = *result = malloc(sizeof(*segment) + window->scratch.count);
	if (!segment)
		return error_no_memory();
	*segment = (struct segment){ NULL, *facts };
	segment->facts.size_bytes = window->scratch.count;
	if (window->scratch.count)
		memcpy(segment->bytes, window->scratch.items, window->scratch.count);
	return NULL;
}

static void note_sleepers(struct window *window, const struct batch *batch)
{
	window->knows_sleepers = true;
	window->asleep_from_ns = window->horizon_ns - SLEEPER_NS;
	vector_for_each(sleeper, &batch->sleepers)
		window->asleep_from_ns = MIN(window->asleep_from_ns, sleeper->start_ns);
}

struct error *window_add(struct window *window, const struct batch *batch)
{
	if (batch->has_sleepers)
		note_sleepers(window, batch);
	window->horizon_ns = MAX(window->horizon_ns, batch->horizon_ns);
	struct segment_facts facts = begin_segment(window);
	TRY(pack_rows(window, batch, false, &facts));
	vector_for_each(mark, &batch->marks) {
		TRY(pack_mark(&window->scratch, mark));
		facts.last_ns = MAX(facts.last_ns, mark->time_ns);
	}
	memcpy(window->counters.losses, batch->counters.losses, sizeof(window->counters.losses));
	window->counters.empty_writes = batch->counters.empty_writes;
	if (!window->scratch.count &&
	    memcmp(&facts.before, &window->counters, sizeof(facts.before)) == 0)
		return NULL;

	struct segment *segment;
	TRY(end_segment(window, &facts, &segment));
	*(window->oldest ? &window->newest->next : &window->oldest) = segment;
	window->newest = segment;
	window->bytes += segment_bytes(segment);
	while (window->oldest && window->bytes > window->max_bytes)
		drop_oldest(window);
	window->peak_bytes = MAX(window->peak_bytes, window->bytes);
	return NULL;
}

void window_trim(struct window *window, const struct batch *batch, int64_t from_ns)
{
	if (!known(batch->horizon_ns) || window->horizon_ns - window->trimmed_ns < TRIM_EVERY_NS)
		return;
	window->trimmed_ns = window->horizon_ns;
	int64_t needed_ns = from_ns;
	if (window->knows_sleepers)
		needed_ns = MIN(needed_ns, window->asleep_from_ns - CULPRIT_LEAD_NS);
	vector_for_each(request, &batch->in_flight)
		needed_ns = MIN(needed_ns, request->init_ns);
	for (const struct segment *segment = window->oldest; segment; segment = segment->next) {
		if (segment->facts.last_ns >= from_ns)
			needed_ns = MIN(needed_ns, segment->facts.first_ns);
	}
	window->needed_from_ns = needed_ns = MAX(needed_ns, from_ns - LONGEST_MARGIN_NS);
	/* The newest of those that could go stays, for the seek and service time of the next. */
	while (window->oldest && window->oldest->next &&
	       window->oldest->next->facts.last_ns < needed_ns)
		drop_oldest(window);
	/* Names that lie among the freed segments would keep the heap from shrinking. */
	if (window->bytes < window->peak_bytes / 2 - NOTABLE_BYTES) {
		memory_trim();
		window->peak_bytes = window->bytes;
	}
}

struct error *window_pack_unfinished(struct window *window, const struct batch *batch,
				     struct segment **result)
{
	struct segment_facts facts = begin_segment(window);
	TRY(pack_rows(window, batch, true, &facts));
	return end_segment(window, &facts, result);
}

void window_free(struct window *window)
{
	while (window->oldest)
		drop_oldest(window);
	vector_free(&window->scratch);
}
