/*
 * Spreads each I/O's busy time over the intervals in which it accrued.
 *
 * Rows are stored by completion, so going backwards each I/O appears just when its flight begins,
 * and only those in flight are held. A disk's clock of shares advances by the time that passes
 * divided by the number in flight; an I/O's part of an interval is how far that clock moved. What
 * rounding leaves is settled so that each I/O's parts add up to its stored busy time, and each
 * interval's to the time that the disk was busy in it.
 */
#include "query/spread.h"

#include <math.h>

#include "base/heap.h"

/* The most intervals that one pivot may have. */
#define MAX_INTERVALS 10000000
/* Of a flight that only crowds the others: it is not selected, or is counted whole elsewhere. */
#define NO_KEY SIZE_MAX

struct flight {
	int64_t init_ns;
	int64_t left_ns;	/* of its busy time, not yet given to an interval */
	int64_t due_ns;		/* of that, to the interval being closed */
	double shares_at_start; /* less what rounding has kept from it so far */
	double weight;
	size_t key;	 /* an index into the sweep's keys */
	bool is_request; /* and not a later part of one */
};

struct disk_sweep {
	int64_t id;
	VECTOR(struct flight) heap; /* the latest init on top */
	int64_t request_count;
	int64_t now_ns;
	int64_t start_ns;  /* of the stretch that holds the instant just before now_ns */
	double shares;	   /* since the stretch was entered */
	int64_t unpaid_ns; /* busy time of the stretch that no flight has been given yet */
};

struct sweep {
	const struct pivot_pass *pass;
	struct map *groups;
	struct map disks; /* by id */
	struct map keys;  /* with no interval or mark */
	struct disk_sweep *last_disk;
	int64_t earliest_ns;
	int64_t key[MAX_LEVELS];
};

static struct error *give(struct sweep *sweep, size_t key, int64_t time_ns, int64_t amount_ns)
{
	const struct plan *plan = sweep->pass->plan;
	const struct filter *filter = sweep->pass->filter;
	if (key == NO_KEY || !amount_ns || time_ns < filter->from_ns || time_ns >= filter->to_ns)
		return NULL;
	memcpy(sweep->key, map_key_at(&sweep->keys, key), sweep->keys.key_size);
	for (size_t i = 0; i < plan->level_count; i++) {
		if (plan->levels[i].is_interval)
			sweep->key[i] = interval_start(time_ns, plan->interval_ns);
		else if (plan->levels[i].is_mark)
			sweep->key[i] =
				phase_text(filter->source, phase_at(filter->source, time_ns));
	}
	struct group *group = map_put(sweep->groups, sweep->key, NULL);
	if (!group)
		return error_no_memory();
	TRY(check_group_count(plan, sweep->groups));
	for (size_t i = 0; i < plan->measures.count; i++) {
		if (plan->measures.items[i].is_spread)
			TRY(tally_add(&group->tallies[i], &plan->measures.items[i], amount_ns));
	}
	return NULL;
}

static struct error *close_stretch(struct sweep *sweep, struct disk_sweep *disk)
{
	vector_for_each(flight, &disk->heap) {
		double due_ns = (disk->shares - flight->shares_at_start) * flight->weight;
		flight->due_ns = due_ns < (double)flight->left_ns ? llround(MAX(due_ns, 0)) :
								    flight->left_ns;
		disk->unpaid_ns -= flight->due_ns;
	}
	/* First a nanosecond each, as rounding took; then the rest to whichever has room. */
	for (int round = 0; round < 2; round++) {
		vector_for_each(flight, &disk->heap) {
			int64_t change_ns = round ? disk->unpaid_ns : COMPARE(disk->unpaid_ns, 0);
			change_ns = MIN(MAX(change_ns, -flight->due_ns),
					flight->left_ns - flight->due_ns);
			flight->due_ns += change_ns;
			disk->unpaid_ns -= change_ns;
		}
	}
	vector_for_each(flight, &disk->heap) {
		TRY(give(sweep, flight->key, disk->start_ns, flight->due_ns));
		flight->left_ns -= flight->due_ns;
		flight->shares_at_start += (double)flight->due_ns / flight->weight - disk->shares;
	}
	disk->shares = 0;
	disk->unpaid_ns = 0;
	disk->start_ns = stretch_start(sweep->pass, disk->now_ns - 1);
	return NULL;
}

static struct error *go_back_to(struct sweep *sweep, struct disk_sweep *disk, int64_t time_ns)
{
	while (disk->heap.count) {
		int64_t init_ns = disk->heap.items[0].init_ns;
		int64_t next_ns = MAX(MAX(init_ns, disk->start_ns), time_ns);
		disk->shares +=
			(double)(disk->now_ns - next_ns) / (double)MAX(disk->request_count, 1);
		disk->unpaid_ns += disk->now_ns - next_ns;
		disk->now_ns = next_ns;
		if (next_ns == init_ns) {
			struct flight flight = heap_pop(&disk->heap, init_ns);
			disk->request_count -= flight.is_request;
			disk->unpaid_ns -= flight.left_ns;
			TRY(give(sweep, flight.key, init_ns, flight.left_ns));
		} else if (next_ns == disk->start_ns) {
			TRY(close_stretch(sweep, disk));
		} else {
			return NULL;
		}
	}
	disk->now_ns = time_ns;
	disk->shares = 0;
	disk->unpaid_ns = 0;
	return NULL;
}

static struct error *find_key(struct sweep *sweep, const struct io_row *row, size_t *key)
{
	const struct plan *plan = sweep->pass->plan;
	make_key(sweep->pass, row, sweep->key);
	for (size_t i = 0; i < plan->level_count; i++) {
		if (plan->levels[i].is_interval || plan->levels[i].is_mark)
			sweep->key[i] = 0;
	}
	bool added;
	size_t *index = map_put(&sweep->keys, sweep->key, &added);
	if (!index)
		return error_no_memory();
	if (added)
		*index = sweep->keys.count - 1;
	*key = *index;
	return NULL;
}

static struct error *take_row(void *target, const struct io_row *row)
{
	struct sweep *sweep = target;
	const int64_t *field = row->field;
	int64_t time_ns = field[IO_TIME];
	/* The bounds hold in any sound trace, and keep a damaged one from overflowing. */
	if (field[IO_BUSY] < 0 || field[IO_SINCE_INIT] < 0 || time_ns < sweep->earliest_ns ||
	    time_ns > sweep->pass->filter->source->facts->end_ns)
		return NULL;
	bool added = false;
	int64_t name = row_label(sweep->pass->filter->source, LABEL_DISK, row);
	if (!sweep->last_disk || sweep->last_disk->id != name)
		sweep->last_disk = map_put(&sweep->disks, &name, &added);
	struct disk_sweep *disk = sweep->last_disk;
	if (!disk)
		return error_no_memory();
	disk->id = name;
	time_ns = added ? time_ns : MIN(time_ns, disk->now_ns);
	TRY(go_back_to(sweep, disk, time_ns));
	if (added || (!disk->heap.count && time_ns <= disk->start_ns))
		disk->start_ns = stretch_start(sweep->pass, time_ns - 1);

	int64_t length_ns = MIN(field[IO_SINCE_INIT], time_ns - sweep->earliest_ns);
	struct flight flight = {
		.init_ns = time_ns - length_ns,
		.left_ns = MIN(field[IO_BUSY], field[IO_SINCE_INIT]),
		.shares_at_start = disk->shares,
		.weight = row->weight,
		.key = NO_KEY,
		.is_request = !row->merged,
	};
	if (straddles(sweep->pass, row) && filter_admits(sweep->pass->filter, row))
		TRY(find_key(sweep, row, &flight.key));
	disk->request_count += flight.is_request;
	return heap_push(&disk->heap, init_ns, flight);
}

struct error *spread_busy_time(const struct pivot_pass *pass, struct trace *trace,
			       struct map *groups)
{
	const struct filter *filter = pass->filter;
	const struct trace_facts *facts = filter->source->facts;
	int64_t interval_ns = pass->plan->interval_ns;
	int64_t span_ns = MIN(facts->end_ns, filter->to_ns) - MAX(filter->from_ns, 0);
	if (interval_ns && span_ns / interval_ns > MAX_INTERVALS)
		return error_usage("--interval %s makes more than %s intervals; lengthen it, or "
				   "narrow the range with --from and --to",
				   format_duration(interval_ns).text,
				   format_count(MAX_INTERVALS).text);
	struct sweep sweep = {
		pass,
		groups,
		MAP_OF(int64_t, struct disk_sweep),
		{ groups->key_size, sizeof(size_t) },
		.earliest_ns = -(int64_t)MIN((__int128)MAX_INTERVALS *
						     (interval_ns ? interval_ns : NS_PER_S),
					     INT64_MAX / 4),
	};
	/* To the trace's end: an I/O that completed after the range may have begun within it. */
	struct scan scan = filter_scan(filter);
	scan.last_id = facts->last_ids[TABLE_DISK_IO];
	scan.backwards = true;
	scan.fields = pass->plan->needs.fields;
	scan.parts = pass->parts;
	scan.visit = take_row;
	scan.target = &sweep;
	struct error *error = trace_scan(trace, &scan);
	for (size_t i = 0; i < sweep.disks.count; i++) {
		struct disk_sweep *disk = map_value_at(&sweep.disks, i);
		if (!error)
			error = go_back_to(&sweep, disk, sweep.earliest_ns);
		vector_free(&disk->heap);
	}
	map_free(&sweep.disks);
	map_free(&sweep.keys);
	return error;
}
