/*
 * An I/O's part of a period is how far its disk's busy clock moved while it was in flight there.
 * What rounding leaves is settled so that each I/O's parts add up to its stored busy time, and each
 * period's to the time that the disk was busy in it, if all of its I/Os were read.
 */
#include "query/spread.h"

#include <math.h>

#include "query/sweep.h"

/* The most intervals that one pivot may have. */
#define MAX_INTERVALS 10000000

struct disk {
	int64_t name;
	struct sweep sweep; /* its periods end early where the disk fell idle */
	int64_t paid_ns;    /* of the period, to the I/Os that have left */
};

struct spreader {
	const struct pivot_pass *pass;
	struct map *groups;
	struct map disks; /* by name */
	struct map keys;  /* with no interval or mark; an I/O's group is an index into them */
	struct disk *last_disk;
	int64_t earliest_ns;
	struct periods periods;
	struct windows windows;
	VECTOR(int64_t) due_ns; /* beside the I/Os in flight, to the period being closed */
	int64_t key[MAX_LEVELS];
};

/*
 * Periods end at the bounds of intervals, of phases if rows are by mark, and of the selected
 * range. This is the start of the one that holds an instant of the range.
 */
static int64_t period_start(const void *target, int64_t time_ns)
{
	const struct pivot_pass *pass = target;
	const struct filter *filter = pass->filter;
	int64_t start_ns = filter->from_ns;
	if (pass->plan->interval_ns)
		start_ns = MAX(start_ns, interval_start(time_ns, pass->plan->interval_ns));
	if (!pass->plan->by_mark)
		return start_ns;
	return MAX(start_ns, phase_start_ns(filter->source, phase_at(filter->source, time_ns)));
}

struct periods periods_of(const struct pivot_pass *pass)
{
	return (struct periods){ pass->filter->from_ns, pass->filter->to_ns, period_start, pass };
}

static struct error *give(struct spreader *spreader, int32_t key, int64_t time_ns,
			  int64_t amount_ns)
{
	const struct plan *plan = spreader->pass->plan;
	const struct filter *filter = spreader->pass->filter;
	if (key == UNSELECTED || !amount_ns || time_ns < filter->from_ns ||
	    time_ns >= filter->to_ns)
		return NULL;
	memcpy(spreader->key, map_key_at(&spreader->keys, key), spreader->keys.key_size);
	for (size_t i = 0; i < plan->level_count; i++) {
		if (plan->levels[i].is_interval)
			spreader->key[i] = interval_start(time_ns, plan->interval_ns);
		else if (plan->levels[i].is_mark)
			spreader->key[i] =
				phase_text(filter->source, phase_at(filter->source, time_ns));
	}
	struct group *group = map_put(spreader->groups, spreader->key, NULL);
	if (!group)
		return error_no_memory();
	TRY(check_group_count(plan, spreader->groups));
	for (size_t i = 0; i < plan->measures.count; i++) {
		if (plan->measures.items[i].is_spread)
			TRY(tally_add(&group->tallies[i], &plan->measures.items[i], amount_ns));
	}
	return NULL;
}

static struct error *close_period(struct spreader *spreader, struct disk *disk)
{
	struct sweep *sweep = &disk->sweep;
	struct sweep_io *ios = sweep->in_flight.items;
	size_t count = sweep->in_flight.count;
	TRY(vector_reserve(&spreader->due_ns, count));
	int64_t *due_ns = spreader->due_ns.items;
	int64_t unpaid_ns = sweep->end_ns - sweep->now_ns - TAKE_VALUE(disk->paid_ns, 0);
	double clock_ns = busy_clock_ns(&sweep->clock);
	for (size_t i = 0; i < count; i++) {
		double exact_ns = (clock_ns - ios[i].paid_to_ns) * ios[i].weight;
		due_ns[i] = exact_ns < (double)ios[i].left_ns ? llround(MAX(exact_ns, 0)) :
								ios[i].left_ns;
		unpaid_ns -= due_ns[i];
	}
	if (!windows_cover(&spreader->windows, (struct window){ sweep->now_ns, sweep->end_ns }))
		unpaid_ns = 0;
	/* First a nanosecond each, as rounding took; then the rest to whichever has room. */
	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; unpaid_ns && i < count; i++) {
			int64_t change_ns = round ? unpaid_ns : COMPARE(unpaid_ns, 0);
			change_ns = MIN(MAX(change_ns, -due_ns[i]), ios[i].left_ns - due_ns[i]);
			due_ns[i] += change_ns;
			unpaid_ns -= change_ns;
		}
	}
	for (size_t i = 0; i < count; i++) {
		TRY(give(spreader, ios[i].group, sweep->start_ns, due_ns[i]));
		ios[i].left_ns -= due_ns[i];
		ios[i].paid_to_ns += (double)due_ns[i] / ios[i].weight - clock_ns;
	}
	sweep_enter(sweep, bound_at_or_before(&spreader->periods, sweep->now_ns - 1),
		    sweep->now_ns);
	return NULL;
}

/* Stops short if the disk falls idle, so that empty periods cost nothing. */
static struct error *go_back_to(struct spreader *spreader, struct disk *disk, int64_t time_ns)
{
	struct sweep_io io;
	for (enum sweep_stop stop;
	     disk->sweep.in_flight.count && (stop = sweep_next(&disk->sweep, time_ns, &io));) {
		if (stop == SWEEP_INIT) {
			disk->paid_ns += io.left_ns;
			TRY(give(spreader, io.group, io.init_ns, io.left_ns));
		} else {
			TRY(close_period(spreader, disk));
		}
	}
	return NULL;
}

static struct error *find_key(struct spreader *spreader, const struct io_row *row, int32_t *key)
{
	const struct plan *plan = spreader->pass->plan;
	make_key(spreader->pass, row, spreader->key);
	for (size_t i = 0; i < plan->level_count; i++) {
		if (plan->levels[i].is_interval || plan->levels[i].is_mark)
			spreader->key[i] = 0;
	}
	bool added;
	int32_t *index = map_put(&spreader->keys, spreader->key, &added);
	if (!index)
		return error_no_memory();
	if (added)
		*index = (int32_t)spreader->keys.count - 1;
	*key = *index;
	return NULL;
}

static struct error *take_row(void *target, const struct io_row *row)
{
	struct spreader *spreader = target;
	const int64_t *field = row->field;
	int64_t time_ns = field[IO_TIME];
	/* The bounds hold in any sound trace, and keep a damaged one from overflowing. */
	if (field[IO_BUSY] < 0 || field[IO_SINCE_INIT] < 0 || time_ns < spreader->earliest_ns ||
	    time_ns > spreader->pass->filter->source->facts->end_ns)
		return NULL;
	bool added = false;
	int64_t name = row_label(spreader->pass->filter->source, LABEL_DISK, row);
	if (!spreader->last_disk || spreader->last_disk->name != name)
		spreader->last_disk = map_put(&spreader->disks, &name, &added);
	struct disk *disk = spreader->last_disk;
	if (!disk)
		return error_no_memory();
	disk->name = name;
	struct sweep *sweep = &disk->sweep;
	time_ns = added ? time_ns : MIN(time_ns, sweep->now_ns);
	TRY(go_back_to(spreader, disk, time_ns));
	if (sweep->in_flight.count) {
		sweep_move(sweep, time_ns);
	} else {
		bool is_same_period = !added && time_ns > sweep->start_ns;
		sweep_enter(sweep,
			    is_same_period ? sweep->start_ns :
					     bound_at_or_before(&spreader->periods, time_ns - 1),
			    time_ns);
		disk->paid_ns = 0;
	}

	struct sweep_io io = {
		.init_ns = time_ns - MIN(field[IO_SINCE_INIT], time_ns - spreader->earliest_ns),
		.weight = row->weight,
		.group = UNSELECTED,
		.is_request = !row->merged,
		.left_ns = MIN(field[IO_BUSY], field[IO_SINCE_INIT]),
		.paid_to_ns = busy_clock_ns(&sweep->clock),
	};
	if (io.init_ns < bound_at_or_before(&spreader->periods, field[IO_TIME]) &&
	    filter_admits(spreader->pass->filter, row)) {
		TRY(find_key(spreader, row, &io.group));
		TRY(give(spreader, io.group, field[IO_TIME], -io.left_ns));
	}
	return sweep_add(sweep, io);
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
	struct spreader spreader = {
		pass,
		groups,
		MAP_OF(int64_t, struct disk),
		{ groups->key_size, sizeof(int32_t) },
		.periods = periods_of(pass),
		.earliest_ns = -(int64_t)MIN((__int128)MAX_INTERVALS *
						     (interval_ns ? interval_ns : NS_PER_S),
					     INT64_MAX / 4),
	};
	struct scan scan = filter_scan(filter);
	scan.within = &spreader.windows.rows;
	scan.last_id = facts->last_ids[TABLE_DISK_IO];
	scan.backwards = true;
	scan.fields = pass->plan->needs.fields;
	scan.parts = pass->parts;
	scan.visit = take_row;
	scan.target = &spreader;
	struct error *error =
		windows_find(trace, pass->segments, &spreader.periods, false, &spreader.windows);
	if (!error)
		error = trace_scan(trace, &scan);
	for (size_t i = 0; i < spreader.disks.count; i++) {
		struct disk *disk = map_value_at(&spreader.disks, i);
		if (!error)
			error = go_back_to(&spreader, disk, spreader.earliest_ns);
		vector_free(&disk->sweep.in_flight);
	}
	map_free(&spreader.disks);
	map_free(&spreader.keys);
	windows_free(&spreader.windows);
	vector_free(&spreader.due_ns);
	return error;
}
