#include "top/interval.h"

#include <inttypes.h>

#include "store/losses.h"

void interval_free(struct interval *interval)
{
	if (interval)
		dataset_close(interval->dataset);
	free(interval);
}

struct error *interval_pivot(const struct interval *interval, const struct selection *selection,
			     const struct arrangement *arrangement, bool for_people,
			     struct pivot **result)
{
	char from[32], to[32];
	snprintf(from, sizeof(from), "%" PRId64 "ns", interval->from_ns);
	snprintf(to, sizeof(to), "%" PRId64 "ns", interval->to_ns);
	struct selection within = *selection;
	within.from = from;
	within.to = to;
	return pivot_make(interval->dataset, &within, arrangement, for_people, result);
}

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static struct error *warn_of_stuck(const struct stuck_rows *stuck, const char *noun,
				   const char *state, struct remarks *remarks)
{
	if (!stuck->count)
		return NULL;
	return ADD_REMARK(remarks, "%s %s%s %s for %s%s: %s", format_count(stuck->count).text, noun,
			  plural(stuck->count), state, stuck->count == 1 ? "" : "up to ",
			  format_duration(stuck->oldest_ns).text, stuck->oldest);
}

struct error *interval_warnings(const struct interval *interval, enum table_id table,
				struct remarks *remarks)
{
	int64_t lost = count_losses(interval->losses, LOSES_ROWS);
	if (lost)
		TRY(ADD_REMARK(remarks,
			       "%s I/O%s lost, so these figures are too low; raise --buffer",
			       format_count(lost).text, plural(lost)));
	TRY(warn_of_stuck(&interval->stuck, "I/O", "in flight", remarks));
	TRY(warn_of_stuck(&interval->asleep, "thread", "waiting", remarks));
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		const struct loss_counter *counter = &loss_counters[loss];
		bool is_of_waits = counter->effect == LOSES_WAITS && table == TABLE_IO_WAIT;
		if (interval->losses[loss] && (counter->effect == LOSES_DETAILS || is_of_waits))
			TRY(ADD_REMARK(remarks, "%s lost (%s): %s%s%s",
				       loss == LOSS_WAITS ? "waits" : "details",
				       format_count(interval->losses[loss]).text, counter->meaning,
				       counter->advice ? "; " : "",
				       counter->advice ? counter->advice : ""));
	}
	if (interval->is_cut_short)
		TRY(ADD_REMARK(remarks, "this interval ended after %s, to bound memory",
			       format_duration(interval->to_ns - interval->from_ns).text));
	return NULL;
}

struct error *interval_earlier_losses(const struct interval *interval, struct remarks *remarks)
{
	int64_t ios = count_losses(interval->earlier_losses, LOSES_ROWS);
	int64_t details = count_losses(interval->earlier_losses, LOSES_DETAILS);
	if (!ios && !details)
		return NULL;
	return ADD_REMARK(remarks, "lost in earlier intervals: %s I/O%s, %s detail%s",
			  format_count(ios).text, plural(ios), format_count(details).text,
			  plural(details));
}
