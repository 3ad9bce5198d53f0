#include "export/trace_event.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "export/tracks.h"
#include "output/markup.h"
#include "store/info_keys.h"

/* Disks, and lanes that are no real thread, get ids above any of Linux's. */
#define FIRST_OWN_ID 5000000
#define MAX_ARROWS 200000
#define MAX_COUNTER_STEPS 1000

struct writer {
	FILE *file;
	const struct dataset *dataset;
	const struct source *source;
	struct tracks tracks;
	int64_t offset_ns; /* of the clock, from the trace's */
	bool has_events;
};

static const char *text_of(const struct writer *writer, int64_t id)
{
	return known(id) ? pool_text(&writer->dataset->texts, id) : "[unknown]";
}

static bool is_real_id(int64_t id)
{
	return id > 0 && id < FIRST_OWN_ID;
}

struct track {
	int64_t pid, tid;
};

/* A thread's first lane has its own ids, so that it joins that thread in a program's own trace. */
static struct track track_of(const struct writer *writer, uint32_t index)
{
	const struct slice_lane *lane = &writer->tracks.lanes.items[index];
	const struct slice *slice = lane->first;
	int64_t own_id = FIRST_OWN_ID + index;
	return (struct track){ is_real_id(slice->pid) ? slice->pid : own_id - lane->rank,
			       is_real_id(slice->pid) && is_real_id(slice->owner) && !lane->rank ?
				       slice->owner :
				       own_id };
}

static void put_microseconds(FILE *file, const char *key, int64_t ns)
{
	fprintf(file, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / NS_PER_US, ns % NS_PER_US);
}

static void begin_event(struct writer *writer, char phase, const char *name, struct track track,
			int64_t time_ns)
{
	FILE *file = writer->file;
	fprintf(file, "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"name\":",
		TAKE_VALUE(writer->has_events, true) ? "," : "", phase, track.pid, track.tid);
	put_json_string(file, name);
	if (known(time_ns))
		put_microseconds(file, "ts", time_ns + writer->offset_ns);
}

static void put_name(struct writer *writer, const char *what, struct track track,
		     const char *before, const char *name, const char *after)
{
	begin_event(writer, 'M', what, track, UNKNOWN);
	fprintf(writer->file, ",\"args\":{\"name\":\"%s", before);
	put_json_text(writer->file, name);
	fprintf(writer->file, "%s\"}}", after);
}

static void put_sort_index(struct writer *writer, const char *what, struct track track,
			   int64_t index)
{
	begin_event(writer, 'M', what, track, UNKNOWN);
	fprintf(writer->file, ",\"args\":{\"sort_index\":%" PRId64 "}}", index);
}

static void put_lane(struct writer *writer, uint32_t index)
{
	const struct slice_lane *lane = &writer->tracks.lanes.items[index];
	const struct slice *slice = lane->first;
	struct track track = track_of(writer, index);
	bool is_disk = slice->table == TABLE_DISK_IO;
	char number[32] = "";
	if (is_disk || lane->rank)
		snprintf(number, sizeof(number), " lane %" PRIu32, lane->rank + 1);
	if (!index || track_of(writer, index - 1).pid != track.pid) {
		put_name(writer, "process_name", track, is_disk ? "Disk " : "",
			 text_of(writer, is_disk ? slice->owner : slice->process), "");
		if (is_disk)
			put_sort_index(writer, "process_sort_index", track, -1);
	}
	put_name(writer, "thread_name", track, "",
		 text_of(writer, is_disk ? slice->owner : slice->thread), number);
	put_sort_index(writer, "thread_sort_index", track, index);
}

/* Viewers colour slices by name, so it says what tells them apart at a glance. */
static struct error *put_slice(struct writer *writer, const struct slice *slice)
{
	FILE *file = writer->file;
	const struct export_columns *columns = &writer->tracks.columns[slice->table];
	bool has_process = slice->table == TABLE_DISK_IO && known(slice->values[2]);
	AUTO_FREE char *name =
		text_format("%s%s%s%s", slice->table == TABLE_IO_WAIT ? "wait: " : "",
			    text_of(writer, slice->values[1]), has_process ? " by " : "",
			    has_process ? text_of(writer, slice->values[2]) : "");
	if (!name)
		return error_no_memory();
	begin_event(writer, 'X', name, track_of(writer, slice->lane), slice->start_ns);
	put_microseconds(file, "dur", slice->end_ns - slice->start_ns);
	fprintf(file, ",\"cat\":\"%s\",\"args\":{", trace_tables[slice->table].name);
	for (size_t i = 0; i < columns->count; i++) {
		const struct field *field = &columns->items[i]->field;
		if (!known(slice->values[i]))
			continue;
		fprintf(file, "%s\"%s%s\":", i ? "," : "", field->name,
			unit_suffix(field->unit, false));
		if (field->unit == UNIT_TEXT)
			put_json_string(file, text_of(writer, slice->values[i]));
		else
			fprintf(file, "%" PRId64, slice->values[i]);
	}
	fputs("}}", file);
	return NULL;
}

enum counter {
	QUEUE_DEPTH,
	REQUESTS,
	READ_BYTES,
	WRITTEN_BYTES,
	COUNTER_COUNT
};

static const struct {
	const char *name, *unit;
} counters[COUNTER_COUNT] = {
	{ "Queue depth", "mean" },
	{ "Requests", "per second" },
	{ "Read", "bytes per second" },
	{ "Written", "bytes per second" },
};

/* 1, 2 or 5 times a power of ten. */
static int64_t counter_step_ns(const struct tracks *tracks)
{
	int64_t step_ns = NS_PER_US;
	for (int i = 0; (tracks->to_ns - tracks->from_ns) / step_ns >= MAX_COUNTER_STEPS; i++)
		step_ns = i % 3 == 1 ? step_ns / 2 * 5 : step_ns * 2;
	return step_ns;
}

static size_t size_position(const struct export_columns *columns)
{
	size_t position = 0;
	while (!column_is(columns->items[position], "size"))
		position++;
	return position;
}

/* Each sum is in a unit that a step's length turns into the counter's. */
static void count_request(const struct writer *writer, const struct slice *io, int64_t step_ns,
			  double (*sums)[COUNTER_COUNT])
{
	const struct tracks *tracks = &writer->tracks;
	int64_t from_ns = MAX(io->start_ns, tracks->from_ns) - tracks->from_ns;
	int64_t to_ns = MIN(io->end_ns, tracks->to_ns) - tracks->from_ns;
	for (int64_t step = from_ns / step_ns; step * step_ns < to_ns; step++)
		sums[step][QUEUE_DEPTH] +=
			(double)(MIN(to_ns, (step + 1) * step_ns) - MAX(from_ns, step * step_ns));
	if (io->is_unfinished || io->end_ns > tracks->to_ns || to_ns < 0)
		return;
	double *at_end = sums[MIN(to_ns, tracks->to_ns - tracks->from_ns - 1) / step_ns];
	double size_bytes =
		(double)MAX(io->values[size_position(&tracks->columns[TABLE_DISK_IO])], 0);
	at_end[REQUESTS] += NS_PER_S;
	at_end[READ_BYTES] +=
		io->values[1] == writer->source->read_word ? size_bytes * NS_PER_S : 0;
	at_end[WRITTEN_BYTES] +=
		io->values[1] == writer->source->write_word ? size_bytes * NS_PER_S : 0;
}

/* Of the disk whose slices begin at *next, which it moves past them. */
static void put_counters(struct writer *writer, const struct slice **next, const struct slice *end)
{
	const struct tracks *tracks = &writer->tracks;
	const struct slice *first = *next;
	int64_t step_ns = counter_step_ns(tracks), span_ns = tracks->to_ns - tracks->from_ns;
	double sums[MAX_COUNTER_STEPS + 1][COUNTER_COUNT] = { 0 };
	for (; *next < end && (*next)->table == TABLE_DISK_IO && (*next)->owner == first->owner;
	     ++*next)
		count_request(writer, *next, step_ns, sums);
	for (int counter = 0; counter < COUNTER_COUNT; counter++) {
		double last = -1;
		/* One more, of 0, ends the last step. */
		for (int64_t step = 0; (step - 1) * step_ns < span_ns; step++) {
			int64_t length_ns = MIN(span_ns - step * step_ns, step_ns);
			double value = length_ns > 0 ? sums[step][counter] / (double)length_ns : 0;
			if (TAKE_VALUE(last, value) == value)
				continue;
			begin_event(writer, 'C', counters[counter].name,
				    track_of(writer, first->lane),
				    tracks->from_ns + MIN(step * step_ns, span_ns));
			fprintf(writer->file, ",\"args\":{\"%s\":%.9g}}", counters[counter].unit,
				value);
		}
	}
}

struct slice_key {
	int64_t table, id;
};

static void put_arrow_end(struct writer *writer, char phase, const struct row_link *link,
			  const struct slice *slice, int64_t time_ns)
{
	begin_event(writer, phase, link->waited ? "awaited" : "culprit",
		    track_of(writer, slice->lane), time_ns);
	fprintf(writer->file, ",\"cat\":\"io_wait\",\"id\":%td%s}",
		link - writer->tracks.wait_links.items + 1, phase == 'f' ? ",\"bp\":\"e\"" : "");
}

/* An arrow binds to the slices that hold its ends, and must lead forward in time. */
static struct error *put_arrows(struct writer *writer, struct remarks *notes)
{
	AUTO_MAP struct map slices = MAP_OF(struct slice_key, const struct slice *);
	vector_for_each(slice, &writer->tracks.slices) {
		const struct slice **place = map_put(
			&slices, &(struct slice_key){ slice->table, slice->values[0] }, NULL);
		if (!place)
			return error_no_memory();
		*place = slice;
	}
	size_t count = 0;
	vector_for_each(link, &writer->tracks.wait_links) {
		const struct slice **wait =
			map_get(&slices, &(struct slice_key){ TABLE_IO_WAIT, link->row_id });
		const struct slice **io =
			map_get(&slices, &(struct slice_key){ TABLE_DISK_IO, link->io_id });
		if (!wait || !io)
			continue;
		int64_t from_ns = MAX((*wait)->start_ns, (*io)->start_ns);
		int64_t third_ns = (MIN((*wait)->end_ns, (*io)->end_ns) - from_ns) / 3;
		if (third_ns <= 0)
			continue;
		if (count++ == MAX_ARROWS)
			return ADD_REMARK(
				notes,
				"only the first %s arrows from waits to I/O are drawn; a shorter range has them all",
				format_count(MAX_ARROWS).text);
		put_arrow_end(writer, 's', link, *wait, from_ns + third_ns);
		put_arrow_end(writer, 'f', link, *io, from_ns + 2 * third_ns);
	}
	return NULL;
}

static void put_marks(struct writer *writer)
{
	vector_for_each(mark, &writer->source->facts->marks) {
		if (mark->time_ns < writer->tracks.from_ns || mark->time_ns > writer->tracks.to_ns)
			continue;
		begin_event(writer, 'i', mark->text, track_of(writer, 0), mark->time_ns);
		fputs(",\"cat\":\"mark\",\"s\":\"g\"}", writer->file);
	}
}

static struct error *put_events(struct writer *writer, struct remarks *notes)
{
	const struct tracks *tracks = &writer->tracks;
	if (!tracks->slices.count)
		return error_new(
			"no I/O, call or wait matches the selection, so there is no timeline");
	fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", writer->file);
	for (uint32_t lane = 0; lane < tracks->lanes.count; lane++)
		put_lane(writer, lane);
	vector_for_each(slice, &tracks->slices)
		TRY(put_slice(writer, slice));
	for (const struct slice *next = tracks->slices.items, *end = next + tracks->slices.count;
	     next < end && next->table == TABLE_DISK_IO;)
		put_counters(writer, &next, end);
	put_marks(writer);
	TRY(put_arrows(writer, notes));
	fputs("\n]}\n", writer->file);
	return NULL;
}

struct error *export_trace_events(struct dataset *dataset, const struct selection *selection,
				  enum timeline_clock clock, FILE *file, struct remarks *notes)
{
	struct writer writer = { file, dataset, &dataset->sources.items[0] };
	if (clock == TIMELINE_MONOTONIC)
		writer.offset_ns = trace_info_number(writer.source->trace, INFO_STARTED_MONOTONIC);
	if (writer.offset_ns < 0 || writer.offset_ns > INT64_MAX / 4)
		return error_new(
			"%s does not have the monotonic clock, which imports, redacted traces and those of format 1 "
			"lack; leave out --clock",
			writer.source->facts->path);
	/* Viewers drop what comes before 0. */
	struct error *error = tracks_make(dataset, selection, -writer.offset_ns, &writer.tracks);
	if (!error)
		error = put_events(&writer, notes);
	tracks_free(&writer.tracks);
	return error;
}
