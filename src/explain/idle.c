/* When each disk had nothing in flight, and who put an end to that. */
#include <inttypes.h>

#include "base/percentile.h"
#include "explain/topic.h"

#define LONG_GAP_NS NS_PER_S
#define MIN_WAKINGS 4
#define MAX_IOS_SHOWN 20

static const struct {
	const char *label;
	int64_t from_ns;
} buckets[] = {
	{ "under 1 ms", 0 },
	{ "1 to 10 ms", NS_PER_MS },
	{ "10 to 100 ms", 10 * NS_PER_MS },
	{ "0.1 to 1 s", 100 * NS_PER_MS },
	{ "1 to 10 s", NS_PER_S },
	{ "10 to 60 s", 10 * NS_PER_S },
	{ "1 to 10 min", 60 * NS_PER_S },
	{ "10 min or more", 600 * NS_PER_S },
};

struct long_gap {
	int64_t length_ns;
	int64_t burst_bytes; /* from its end to the next long gap */
	struct io waker;
};

struct idle_disk {
	bool is_seen;
	struct io earliest; /* to begin, of those played so far */
	int64_t burst_bytes;
	int64_t counts[ARRAY_SIZE(buckets)], sums_ns[ARRAY_SIZE(buckets)];
	int64_t long_count; /* whoever ended them */
};

struct idle {
	struct explanation *explanation;
	struct idle_disk *disks;
	VECTOR(struct long_gap) gaps; /* at most one a second for each disk */
	int64_t longest_ns;
	bool has_unselected; /* a gap was ended by such I/O */
};

static void begin(void *state)
{
	struct idle *idle = state;
	idle->disks = topic_array(idle->explanation, idle->explanation->names.disks.count,
				  sizeof(*idle->disks));
}

static struct error *take_gap(struct idle *idle, struct idle_disk *disk, int64_t length_ns)
{
	struct long_gap gap = { length_ns, disk->burst_bytes, disk->earliest };
	if (length_ns >= LONG_GAP_NS) {
		disk->burst_bytes = 0;
		disk->long_count++;
	}
	if (!gap.waker.is_selected) {
		idle->has_unselected = true;
		return NULL;
	}
	size_t bucket = 0;
	while (bucket + 1 < ARRAY_SIZE(buckets) && length_ns >= buckets[bucket + 1].from_ns)
		bucket++;
	disk->counts[bucket]++;
	disk->sums_ns[bucket] += length_ns;
	idle->longest_ns = MAX(idle->longest_ns, length_ns);
	return length_ns >= LONG_GAP_NS ? vector_push(&idle->gaps, gap) : NULL;
}

static struct error *take(void *state, const struct io *io)
{
	struct idle *idle = state;
	struct idle_disk *disk = &idle->disks[io->context.disk];
	if (io->context.disk == NO_DISK)
		return NULL;
	/*
	 * The steps of one write lie 1 ns apart. What completes after the selected range is not
	 * played, but shows in the queue depth.
	 */
	int64_t length_ns = io_start_ns(&disk->earliest) - io->end_ns;
	if (disk->is_seen && length_ns > 1 && !disk->earliest.found_disk_busy)
		TRY(take_gap(idle, disk, length_ns));
	disk->burst_bytes += io_moved_bytes(io);
	if (!disk->is_seen || (io->is_earliest && io_start_ns(io) <= io_start_ns(&disk->earliest)))
		disk->earliest = *io;
	disk->is_seen = true;
	return NULL;
}

/* By name, since a job that runs now and then is a new process each time. */
static int compare_wakers(const void *left, const void *right, void *target)
{
	const struct label_names *names = target;
	const struct io *a = &((const struct long_gap *)left)->waker;
	const struct io *b = &((const struct long_gap *)right)->waker;
	const char *a_name = names->processes.items[a->context.process].name;
	const char *b_name = names->processes.items[b->context.process].name;
	if (a->context.disk != b->context.disk)
		return COMPARE(a->context.disk, b->context.disk);
	return strcmp(a_name ? a_name : "", b_name ? b_name : "");
}

static int compare_gaps(const void *left, const void *right, void *names)
{
	const struct long_gap *a = left, *b = right;
	int order = compare_wakers(a, b, names);
	return order ? order : COMPARE(a->waker.id, b->waker.id);
}

/* *period_ns is 0 unless three in four of the wakings keep to within a quarter of it. */
static struct error *find_period(const struct long_gap *gaps, size_t count, int64_t *period_ns)
{
	AUTO_VECTOR VECTOR(int64_t) steps = { 0 };
	for (size_t i = 1; i < count; i++)
		TRY(vector_push(&steps,
				io_start_ns(&gaps[i].waker) - io_start_ns(&gaps[i - 1].waker)));
	int64_t median_ns = select_value(steps.items, steps.count, steps.count / 2);
	size_t regular = 0;
	vector_for_each(step, &steps)
		regular += llabs(*step - median_ns) <= median_ns / 4;
	*period_ns = 4 * regular >= 3 * steps.count ? median_ns : 0;
	return NULL;
}

static void describe_wakings(struct finding *finding, const struct long_gap *gaps, size_t count)
{
	struct explanation *explanation = finding->explanation;
	const struct io_context *first = &gaps->waker.context;
	const char *path = place_path(&explanation->names, gaps->waker.place);
	const char *place = place_text(explanation, gaps->waker.place);
	bool same_type = true, same_place = true;
	int64_t burst_bytes = 0;
	for (const struct long_gap *gap = gaps; gap < gaps + count; gap++) {
		same_type &= gap->waker.context.io_type == first->io_type;
		same_place &= place_text(explanation, gap->waker.place) == place;
		burst_bytes += gap->burst_bytes;
	}
	finding->path = same_place ? path : NULL;
	if (same_type && first->io_type == IO_PASSTHROUGH)
		add_evidence(
			finding,
			"Each time it sent a passthrough command, as a SMART or media poll does.");
	else if (same_type && same_place)
		add_evidence(finding, "Each time it began with a %s %s %s.",
			     io_noun(first->io_type), io_preposition(first->io_type), place);
	if (burst_bytes)
		add_evidence(finding,
			     "On average the disk then moved %s before its next long rest.",
			     format_size(burst_bytes / MAX((int64_t)count, 1)).text);
}

static struct error *report_waker(struct idle *idle, const struct long_gap *gaps, size_t count)
{
	struct explanation *explanation = idle->explanation;
	uint16_t disk = gaps->waker.context.disk;
	struct owners owners = { 0 };
	int64_t period_ns, sum_ns = 0, longest_ns = 0;
	const char *ids = "";
	for (size_t i = 0; i < count; i++) {
		owners_add(&owners, &explanation->names, gaps[i].waker.context.process);
		sum_ns += gaps[i].length_ns;
		longest_ns = MAX(longest_ns, gaps[i].length_ns);
		if (i < MAX_IOS_SHOWN)
			ids = phrase(explanation, "%s%s%" PRId64, ids, i ? ", " : "",
				     gaps[i].waker.id);
	}
	TRY(find_period(gaps, count, &period_ns));
	struct finding *finding;
	TRY(finding_add(explanation,
			(struct finding){ TOPIC_IDLE, "waker", CONCERN_CONTEXT, sum_ns,
					  .process = owners_name(&owners, &explanation->names),
					  .arrangement = { "init_time",
							   "process,io_type,path,size,qd_init" } },
			&finding));
	finding->headline =
		phrase(explanation, "%s woke %s %s%s.", owners_text(explanation, &owners),
		       disk_text(explanation, disk), counted(explanation, count, "time"),
		       period_ns ? phrase(explanation, ", about every %s",
					  format_duration(period_ns).text) :
				   "");
	add_evidence(
		finding,
		"That ended %s of the disk's %s idle gaps of a second or more; the longest was %s.",
		(int64_t)count == idle->disks[disk].long_count ? "all" : format_count(count).text,
		format_count(idle->disks[disk].long_count).text, format_duration(longest_ns).text);
	describe_wakings(finding, gaps, count);
	describe_process(finding, owners.process);
	describe_losses(finding);
	if (count > MAX_IOS_SHOWN)
		add_evidence(finding, "The summary lists the first %d.", MAX_IOS_SHOWN);
	return selection_add_condition(&finding->selection,
				       phrase(explanation, "io_id IN (%s)", ids));
}

static struct error *report_nothing(struct idle *idle)
{
	struct explanation *explanation = idle->explanation;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){ TOPIC_IDLE, "no-waker", CONCERN_NONE,
				  .headline = "No one process kept waking an idle disk.",
				  .arrangement = { "disk", "requests,busy_time,busy_time:rate" } },
		&finding));
	add_evidence(finding, "%s there %s of a second or more.",
		     idle->has_unselected ? "Before the selected I/Os" : "Between I/Os",
		     !idle->gaps.count ?
			     "was no idle gap" :
			     phrase(explanation, "%s %s", idle->gaps.count == 1 ? "was" : "were",
				    counted(explanation, idle->gaps.count, "idle gap")));
	if (idle->longest_ns)
		add_evidence(finding, "The longest %sgap was %s.",
			     idle->has_unselected ? "such " : "",
			     format_duration(idle->longest_ns).text);
	describe_losses(finding);
	return NULL;
}

static struct error *conclude(void *state)
{
	struct idle *idle = state;
	struct label_names *names = &idle->explanation->names;
	struct long_gap *gaps = idle->gaps.items;
	if (idle->gaps.count)
		qsort_r(gaps, idle->gaps.count, sizeof(*gaps), compare_gaps, names);
	bool has_found = false;
	for (size_t first = 0, end = 0; first < idle->gaps.count; first = end) {
		while (end < idle->gaps.count && !compare_wakers(&gaps[first], &gaps[end], names))
			end++;
		const struct io_context *context = &gaps[first].waker.context;
		int64_t count = end - first;
		if (context->process != NO_PROCESS && count >= MIN_WAKINGS &&
		    4 * count >= idle->disks[context->disk].long_count) {
			TRY(report_waker(idle, gaps + first, count));
			has_found = true;
		}
	}
	return has_found ? NULL : report_nothing(idle);
}

/* A histogram is never cut. */
static struct error *emit_histogram(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "disk", "Disk" },
		{ "gap", "Gap" },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "idle_time", "Idle Time", .unit = UNIT_DURATION },
		{ "idle_time_share", "Of All Time", .unit = UNIT_PERCENT },
	};
	const struct idle *idle = state;
	const struct explanation *explanation = idle->explanation;
	(void)max_rows;
	TRY(BEGIN_TABLE(sink, fields));
	for (size_t number = 1; number < explanation->names.disks.count; number++) {
		const struct idle_disk *disk = &idle->disks[number];
		size_t end = ARRAY_SIZE(buckets);
		while (end && !disk->counts[end - 1])
			end--;
		for (size_t i = 0; i < end; i++)
			TRY(EMIT_ROW(sink, text_cell(explanation->names.disks.items[number]),
				     text_cell(buckets[i].label), integer_cell(disk->counts[i]),
				     integer_cell(disk->sums_ns[i]),
				     ratio_cell(100.0 * disk->sums_ns[i], explanation->span_ns)));
	}
	return NULL;
}

static struct error *emit_wakers(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "disk", "Disk" },
		{ "idle_time", "Idle For", .unit = UNIT_DURATION },
		{ "init_time", "Until", .unit = UNIT_INSTANT },
		{ "process", "Ended By" },
		{ "io_type", "Type" },
		{ "path", "Path" },
		{ "size", "Size", .unit = UNIT_BYTES },
		{ "io_id", "I/O", .unit = UNIT_NONE },
	};
	const struct idle *idle = state;
	const struct explanation *explanation = idle->explanation;
	RANK(longest, max_rows, i, idle->gaps.count, true, idle->gaps.items[i].length_ns);
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(gap, &longest) {
		const struct io *io = &idle->gaps.items[gap->index].waker;
		TRY(EMIT_ROW(sink, text_cell(explanation->names.disks.items[io->context.disk]),
			     integer_cell(gap->weight), integer_cell(io_start_ns(io)),
			     process_cell(explanation, io->context.process),
			     text_cell(io_type_names[io->context.io_type]),
			     place_cell(explanation, io->place), integer_cell(io->size_bytes),
			     integer_cell(io->id)));
	}
	return NULL;
}

static void release(void *state)
{
	struct idle *idle = state;
	vector_free(&idle->gaps);
}

const struct topic_steps idle_topic = {
	sizeof(struct idle),
	begin,
	take,
	conclude,
	release,
	(const struct table_maker[]){
		{ "gaps", "Idle gaps between I/Os", emit_histogram },
		{ "wakers", "Who ended each gap of a second or more, longest first", emit_wakers },
		{ NULL },
	},
};
