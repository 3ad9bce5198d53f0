#include "flight/snapshot.h"

#include "base/text.h"
#include "flight/playback.h"
#include "recorder/scribe.h"
#include "store/info_keys.h"
#include "store/losses.h"

/* Too few rather than too many: a trace that turns out too large is begun again. */
#define MIN_ROW_BYTES 40

/* These two take the rows of a segment to be spread evenly over its time. */
static double rows_before(const struct image *image, int64_t time_ns)
{
	double count = 0;
	int64_t from_ns = image->facts.whole_from_ns;
	vector_for_each(segment, &image->segments) {
		int64_t to_ns = MAX(segment->facts.last_ns, from_ns + 1);
		if (time_ns < to_ns)
			return count + (double)segment->facts.row_count *
					       (double)MAX(time_ns - from_ns, 0) /
					       (double)(to_ns - from_ns);
		count += (double)segment->facts.row_count;
		from_ns = to_ns;
	}
	return count;
}

static int64_t time_of_row(const struct image *image, double row, int64_t from_ns, int64_t to_ns)
{
	while (from_ns < to_ns) {
		int64_t middle_ns = from_ns + (to_ns - from_ns) / 2;
		if (rows_before(image, middle_ns) < row)
			from_ns = middle_ns + 1;
		else
			to_ns = middle_ns;
	}
	return from_ns;
}

/* The latest rows, but no more of them after a slow I/O than before it. */
static void narrow_span(struct playback *playback, double max_rows)
{
	const struct image *image = playback->image;
	int64_t seen_ns = image->facts.slow_seen_ns;
	if (rows_before(image, playback->end_ns) - rows_before(image, playback->from_ns) <=
	    max_rows)
		return;
	if (seen_ns > playback->from_ns && seen_ns < playback->end_ns)
		playback->end_ns = time_of_row(image, rows_before(image, seen_ns) + max_rows / 2,
					       seen_ns, playback->end_ns);
	playback->from_ns = time_of_row(image, rows_before(image, playback->end_ns) - max_rows,
					playback->from_ns, playback->end_ns);
}

/* Of whole segments, so that no loss within the span goes untold. */
static struct capture_counters span_counters(const struct playback *playback)
{
	const struct image *image = playback->image;
	const struct image_segment *first = image->segments.items,
				   *last = first + image->segments.count - 1;
	while (first < last && first->facts.last_ns < playback->from_ns)
		first++;
	while (last > first + 1 && last[-2].facts.horizon_ns > playback->end_ns)
		last--;
	const struct tallies *before = &first->facts.before, *after = &last->facts.before;
	struct capture_counters counters = { .naming_died = image->facts.naming_died };
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		counters.losses[loss] = (uint64_t)after->losses[loss] - before->losses[loss];
	counters.empty_writes = (uint64_t)after->empty_writes - before->empty_writes;
	return counters;
}

static void describe_shortfall(const struct playback *playback, struct snapshot_result *result)
{
	const struct image_facts *facts = &playback->image->facts;
	const char *cause = NULL;
	if (playback->from_ns > facts->from_ns || playback->end_ns < facts->end_ns)
		cause = "to stay within --max-size, or the room on its disk";
	else if (facts->from_ns > facts->wanted_from_ns)
		cause = facts->from_ns > facts->whole_from_ns ?
				"since the names in it filled their memory" :
				"since its rows filled --keep-memory";
	if (cause)
		snprintf(result->shortfall, sizeof(result->shortfall),
			 "The snapshot holds %s and not %s, %s.",
			 format_duration(result->span_ns).text,
			 format_duration(facts->end_ns - facts->wanted_from_ns).text, cause);
}

static struct error *store_notes(const struct playback *playback,
				 const struct snapshot_result *result)
{
	const struct image_facts *facts = &playback->image->facts;
	if (known(facts->slow_from_ns))
		TRY(store_put_mark(playback->store,
				   MAX(facts->slow_from_ns, playback->from_ns) - playback->from_ns,
				   SLOW_IO_MARK));
	if (*result->shortfall)
		TRY(store_put_info_text(playback->store, INFO_NOTE_PREFIX "shortened",
					result->shortfall));
	TRY(store_put_info_text(
		playback->store, INFO_NOTE_PREFIX "snapshot",
		"This is a flight recorder's window. I/O that was under way when it began has an init time below 0, and busy time from 0."));
	if (!playback->cut_count)
		return NULL;
	AUTO_FREE char *note = text_format(
		"The rows that overlapped the start of %s I/O%s were no longer kept. Their queue columns are unknown.",
		format_count(playback->cut_count).text, playback->cut_count == 1 ? "" : "s");
	return note ? store_put_info_text(playback->store, INFO_NOTE_PREFIX "overlaps", note) :
		      error_no_memory();
}

/* Leaves no file if the trace is too large. */
static struct error *try_span(struct playback *playback, const struct store_options *target,
			      struct snapshot_result *result)
{
	const struct image_facts *facts = &playback->image->facts;
	AUTO(store_close) struct store_writer *store = NULL;
	TRY(store_create(target, &store));
	playback->store = store;
	TRY(playback_run(playback));
	if (playback->too_large)
		return NULL;
	*result = (struct snapshot_result){ playback->end_ns - playback->from_ns,
					    playback->row_count, playback->call_count };
	describe_shortfall(playback, result);
	struct capture_counters counters = span_counters(playback);
	TRY(describe_recording(store, facts->options, facts->stacks,
			       facts->end_unix_ns - (facts->end_ns - playback->from_ns)));
	TRY(store_counters(store, &counters, facts->stacks, facts->file_io, result->span_ns));
	TRY(store_put_info_text(store, INFO_STOP_REASON, facts->reason));
	TRY(store_notes(playback, result));
	TRY(store_commit(store));
	TRY(playback_measure(playback));
	result->trace_bytes = playback->trace_bytes;
	result->lost_ios = count_losses(counters.losses, LOSES_ROWS);
	result->lost_calls = counters.losses[LOSS_CALLS];
	return playback->too_large ? NULL : store_finish(store);
}

struct error *snapshot_save(int image_fd, const struct store_options *target, int64_t max_bytes,
			    bool (*is_interrupted)(void), struct snapshot_result *result)
{
	__attribute__((cleanup(image_close))) struct image image = { 0 };
	TRY(image_open(&image, image_fd));
	for (int64_t max_rows = max_bytes ? max_bytes / MIN_ROW_BYTES : INT64_MAX; max_rows;) {
		struct playback playback = { &image, image.facts.from_ns, image.facts.end_ns,
					     .max_bytes = max_bytes, is_interrupted };
		narrow_span(&playback, (double)max_rows);
		struct error *error = try_span(&playback, target, result);
		if (error)
			return playback.store ? error_wrap(error, "cannot save %s", target->path) :
						error;
		if (!playback.too_large)
			return NULL;
		double tried = MIN((double)max_rows, rows_before(&image, playback.end_ns) -
							     rows_before(&image, playback.from_ns));
		double fitted = (double)(playback.row_count + playback.call_count) *
				(double)max_bytes / (double)playback.trace_bytes;
		max_rows = (int64_t)(0.9 * MAX(MIN(fitted, tried), tried / 2));
	}
	return error_new("cannot save %s: no part of the window fits in %s", target->path,
			 format_size(max_bytes).text);
}
