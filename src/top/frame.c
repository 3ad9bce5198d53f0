#include "top/frame.h"

#include <inttypes.h>

#include "store/losses.h"

void frame_free(struct frame *frame)
{
	if (frame)
		dataset_close(frame->dataset);
	free(frame);
}

struct error *frame_pivot(const struct frame *frame, const struct selection *selection,
			  const struct arrangement *arrangement, bool for_people,
			  struct pivot **result)
{
	char from[32], to[32];
	snprintf(from, sizeof(from), "%" PRId64 "ns", frame->from_ns);
	snprintf(to, sizeof(to), "%" PRId64 "ns", frame->to_ns);
	struct selection within = *selection;
	within.from = from;
	within.to = to;
	return pivot_make(frame->dataset, &within, arrangement, for_people, result);
}

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

struct error *frame_warnings(const struct frame *frame, struct remarks *remarks)
{
	int64_t lost = count_losses(frame->losses, LOSES_ROWS);
	if (lost)
		TRY(ADD_REMARK(remarks,
			       "%s I/O%s lost, so these figures are too low; raise --buffer",
			       format_count(lost).text, plural(lost)));
	const struct stuck_requests *stuck = &frame->stuck;
	if (stuck->count)
		TRY(ADD_REMARK(remarks, "%s I/O%s in flight for %s%s: %s",
			       format_count(stuck->count).text, plural(stuck->count),
			       stuck->count == 1 ? "" : "up to ",
			       format_duration(stuck->oldest_ns).text, stuck->oldest));
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		const struct loss_counter *counter = &loss_counters[loss];
		if (frame->losses[loss] && counter->effect == LOSES_DETAILS)
			TRY(ADD_REMARK(remarks, "details lost (%s): %s%s%s",
				       format_count(frame->losses[loss]).text, counter->meaning,
				       counter->advice ? "; " : "",
				       counter->advice ? counter->advice : ""));
	}
	if (frame->is_cut_short)
		TRY(ADD_REMARK(remarks, "this interval ended after %s, to bound memory",
			       format_duration(frame->to_ns - frame->from_ns).text));
	return NULL;
}

struct error *frame_earlier_losses(const struct frame *frame, struct remarks *remarks)
{
	int64_t ios = count_losses(frame->earlier_losses, LOSES_ROWS);
	int64_t details = count_losses(frame->earlier_losses, LOSES_DETAILS);
	if (!ios && !details)
		return NULL;
	return ADD_REMARK(remarks, "lost in earlier intervals: %s I/O%s, %s detail%s",
			  format_count(ios).text, plural(ios), format_count(details).text,
			  plural(details));
}
