/* How each file was read and written: in order or at random, in what sizes, and how often over. */
#include "base/hash.h"
#include "explain/readahead.h"
#include "explain/repeats.h"
#include "explain/topic.h"

#define MANY_IOS 1000
#define MANY_FILES 1000
#define SMALL_BYTES (32 * KIB)
#define MIN_REREAD_BYTES (8 * MIB)
#define RANDOM_BELOW 0.3
#define SEQUENTIAL_FROM 0.7
#define MIN_TO_JUDGE 8
/* Within less than this, there is nowhere to seek to. */
#define MIN_RANDOM_SPAN_BYTES MIB
/* A neighbour may be this many of the file's I/Os away: queues reorder, and readers interleave. */
#define REACH 32
#define EDGE_SLOTS (1 << 14)

/* The reads, or the writes, of one place. */
struct stream {
	int64_t count, last_id, bytes, busy_ns, repeated_bytes, ahead_bytes;
	int64_t placed_count, adjoining_count;		  /* of the parts whose offset is known */
	int64_t later_offset_bytes;			  /* on the disk, of the one played last */
	int64_t later_start, lowest_start, highest_start; /* in the file, where that is known */
	int64_t seek_count;
	double seek_bytes;
	struct owners owners;
	uint32_t place, largest_kib;
	uint8_t io_type, kind;
	bool has_uncached, has_indirect;
};

/* Where a recent I/O began or ended. */
struct edge {
	uint64_t key;
	int64_t placed_count;
};

struct reader {
	int64_t count, last_id, bytes, busy_ns; /* of files' contents */
	int64_t own_files, own_bytes;		/* that nobody else read */
};

struct pattern {
	struct explanation *explanation;
	uint32_t *stream_numbers; /* two for each place: the index + 1 */
	VECTOR(struct stream) streams;
	struct reader *readers; /* by process */
	int64_t count, last_id;
	struct repeats rereads;
	struct edge edges[EDGE_SLOTS];
};

static void begin(void *state)
{
	struct pattern *pattern = state;
	struct explanation *explanation = pattern->explanation;
	pattern->rereads = repeats_empty();
	pattern->stream_numbers =
		topic_array(explanation, explanation->names.place_count, 2 * sizeof(uint32_t));
	pattern->readers =
		topic_array(explanation, explanation->names.processes.count, sizeof(struct reader));
}

static uint64_t edge_key(uint32_t stream, int64_t offset_bytes, bool is_end)
{
	return hash_mix(hash_mix(stream, UINT64_C(1) << 40), 2 * offset_bytes + is_end);
}

/* Each pair of neighbours is counted once, by whichever is played second. */
static void note_order(struct pattern *pattern, uint32_t number, const struct io *io)
{
	struct stream *stream = &pattern->streams.items[number - 1];
	int64_t start = known(io->file_offset_bytes) ? io->file_offset_bytes : io->offset_bytes;
	if (!known(start))
		return;
	const int64_t offsets[] = { start, start + io->size_bytes };
	int adjoining = 0;
	if (!stream->placed_count++)
		stream->lowest_start = stream->highest_start = start;
	stream->lowest_start = MIN(stream->lowest_start, start);
	stream->highest_start = MAX(stream->highest_start, start);
	for (int is_end = 0; is_end < 2; is_end++) {
		uint64_t wanted = edge_key(number, offsets[is_end], !is_end);
		struct edge *edge = &pattern->edges[wanted % EDGE_SLOTS];
		if (edge->key == wanted && stream->placed_count - edge->placed_count <= REACH) {
			adjoining++;
			edge->key = 0;
			continue;
		}
		uint64_t key = edge_key(number, offsets[is_end], is_end);
		pattern->edges[key % EDGE_SLOTS] = (struct edge){ key, stream->placed_count };
	}
	/* A log's last block is written again as it fills. */
	if (!adjoining)
		adjoining = stream->later_start >= start && stream->later_start <= offsets[1];
	/* Compressed extents adjoin only on the disk. */
	if (!adjoining && known(io->offset_bytes))
		adjoining = io->offset_bytes + io->size_bytes == stream->later_offset_bytes;
	stream->adjoining_count += adjoining;
	stream->later_offset_bytes = io->offset_bytes;
	stream->later_start = start;
}

static uint32_t *stream_number(const struct pattern *pattern, const struct io *io)
{
	return &pattern->stream_numbers[2 * io->place + (io->context.io_type == IO_WRITE)];
}

static void look_ahead(const void *state, const struct io *near, const struct io *far)
{
	const struct pattern *pattern = state;
	__builtin_prefetch(stream_number(pattern, far));
	uint32_t number = *stream_number(pattern, near);
	for (size_t at = 0; number && at < sizeof(struct stream) + 63; at += 64)
		__builtin_prefetch((char *)&pattern->streams.items[number - 1] +
				   MIN(at, sizeof(struct stream) - 1));
	repeats_look_ahead(&pattern->rereads, near, far);
}

static struct error *take(void *state, const struct io *io)
{
	struct pattern *pattern = state;
	const struct io_context *context = &io->context;
	if (!io->is_selected || (context->io_type != IO_READ && context->io_type != IO_WRITE))
		return NULL;
	uint32_t *number = stream_number(pattern, io);
	if (!*number) {
		TRY(vector_push(&pattern->streams, (struct stream){ .later_offset_bytes = UNKNOWN,
								    .later_start = UNKNOWN,
								    .place = io->place,
								    .io_type = context->io_type }));
		*number = pattern->streams.count;
	}
	struct stream *stream = &pattern->streams.items[*number - 1];
	bool is_new = is_new_request(&stream->last_id, io);
	stream->kind = context->kind;
	stream->count += is_new;
	pattern->count += is_new_request(&pattern->last_id, io);
	stream->bytes += io->size_bytes;
	stream->busy_ns += io->busy_ns;
	stream->largest_kib = MAX(stream->largest_kib, io->size_bytes / KIB);
	stream->has_uncached |= !context->is_cached;
	stream->has_indirect |= !context->is_direct;
	if (known(io->seek_bytes) && is_new) {
		stream->seek_count++;
		stream->seek_bytes += (double)llabs(io->seek_bytes);
	}
	owners_add(&stream->owners, &pattern->explanation->names, context->process);
	note_order(pattern, *number, io);
	if (context->io_type != IO_READ)
		return NULL;
	if (io->place < pattern->explanation->names.text_count) {
		struct reader *reader = &pattern->readers[context->process];
		reader->count += is_new_request(&reader->last_id, io);
		reader->bytes += io->size_bytes;
		reader->busy_ns += io->busy_ns;
	}
	int64_t repeated_bytes;
	TRY(repeats_add(&pattern->rereads, io, &repeated_bytes));
	stream->repeated_bytes += repeated_bytes;
	stream->ahead_bytes += context->is_read_ahead ? io->size_bytes : 0;
	return NULL;
}

static double sequential_share(const struct stream *stream)
{
	return MIN((double)stream->adjoining_count / (double)MAX(stream->placed_count - 1, 1), 1);
}

static bool is_confined(const struct stream *stream)
{
	return stream->highest_start - stream->lowest_start < MIN_RANDOM_SPAN_BYTES;
}

/* NULL if there are too few I/Os to say. */
static const char *order_word(const struct stream *stream)
{
	if (stream->placed_count < MIN_TO_JUDGE)
		return NULL;
	if (is_confined(stream) && stream->bytes > 4 * MIN_RANDOM_SPAN_BYTES &&
	    stream->largest_kib * KIB < MIN_RANDOM_SPAN_BYTES)
		return "in place";
	double share = sequential_share(stream);
	return share < RANDOM_BELOW ? "random" : share < SEQUENTIAL_FROM ? "mixed" : "sequential";
}

/* An estimate can come out above all that was read. */
static int64_t reread_bytes(const struct stream *stream)
{
	return MIN(stream->repeated_bytes, stream->bytes - stream->largest_kib * KIB);
}

enum trouble {
	NO_TROUBLE,
	REREAD,
	RANDOM,
	SMALL_STEPS,
};

static enum trouble diagnose(const struct stream *stream)
{
	bool is_reread = reread_bytes(stream) >= MAX(MIN_REREAD_BYTES, stream->bytes / 2);
	/* A file system orders its own writes, and `writes` weighs them. */
	bool is_bookkeeping = stream->io_type == IO_WRITE &&
			      (stream->kind == KIND_JOURNAL || stream->kind == KIND_METADATA);
	bool is_small = stream->count >= MANY_IOS && stream->placed_count >= MANY_IOS &&
			stream->bytes / stream->count <= SMALL_BYTES && !is_bookkeeping &&
			!is_confined(stream);
	if (is_reread && !stream->has_uncached)
		return REREAD;
	if (is_small && sequential_share(stream) < RANDOM_BELOW)
		return RANDOM;
	if (is_reread)
		return REREAD;
	if (is_small && sequential_share(stream) >= SEQUENTIAL_FROM && !stream->has_indirect)
		return SMALL_STEPS;
	return NO_TROUBLE;
}

static void describe_rereads(struct pattern *pattern, const struct stream *stream,
			     struct finding *finding)
{
	struct explanation *explanation = pattern->explanation;
	int64_t distinct_bytes = MAX(stream->bytes - reread_bytes(stream), 1);
	const char *hedge = repeats_hedge(&pattern->rereads);
	finding->name = "reread";
	finding->headline = phrase(
		explanation, "%s read the same data of %s from the disk %s%.1f times over.",
		owners_text(explanation, &stream->owners), place_text(explanation, stream->place),
		hedge, (double)stream->bytes / (double)distinct_bytes);
	add_evidence(finding, "%s fetched %s, but only %s%s of it was different data.",
		     counted(explanation, stream->count, "read"), format_size(stream->bytes).text,
		     hedge, format_size(distinct_bytes).text);
	if (!stream->has_uncached)
		add_evidence(
			finding,
			"The page cache did not keep it: memory may be short, in the machine or the "
			"cgroup, or something dropped the cache.");
	else if (!stream->has_indirect)
		add_evidence(finding, "The reads were direct, so the page cache could not help.");
	if (explanation->has_waits && !explanation->has_calls &&
	    stream->ahead_bytes > stream->bytes / 2)
		add_evidence(
			finding,
			"Readahead fetched %s of it; unless the file is mapped, --file-io shows how much was used.",
			percent_text(explanation, stream->ahead_bytes, stream->bytes));
}

static void describe_small_ios(struct pattern *pattern, const struct stream *stream, bool is_random,
			       struct finding *finding)
{
	struct explanation *explanation = pattern->explanation;
	const char *noun = io_noun(stream->io_type);
	finding->name = is_random ? "random-io" : "small-io";
	finding->headline =
		phrase(explanation, "%s made %s small %s %ss %s %s.",
		       owners_text(explanation, &stream->owners), format_count(stream->count).text,
		       is_random ? "random" : "sequential", noun, io_preposition(stream->io_type),
		       place_text(explanation, stream->place));
	add_evidence(finding, "They averaged %s and came to %s, and %s followed on from another.",
		     format_size(stream->bytes / stream->count).text,
		     format_size(stream->bytes).text,
		     percent_text(explanation, sequential_share(stream), 1));
	if (!is_random)
		add_evidence(
			finding,
			"They were direct, so the page cache could not gather them into larger ones.");
	else if (stream->seek_count)
		add_evidence(finding, "The average seek was %s.",
			     format_size((int64_t)(stream->seek_bytes / (double)stream->seek_count))
				     .text);
}

static struct error *report_stream(struct pattern *pattern, const struct stream *stream)
{
	struct explanation *explanation = pattern->explanation;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_PATTERN, NULL, CONCERN_COST, stream->busy_ns,
			.process = owners_name(&stream->owners, &explanation->names),
			.path = place_path(&explanation->names, stream->place),
			.arrangement = { "process,path", "requests,size,size:avg,busy_time" } },
		&finding));
	enum trouble trouble = diagnose(stream);
	if (trouble == REREAD) {
		describe_rereads(pattern, stream, finding);
		finding->arrangement =
			(struct arrangement){ "cgroup,process,path", "requests,size,busy_time" };
	} else {
		describe_small_ios(pattern, stream, trouble == RANDOM, finding);
	}
	if (stream->busy_ns)
		add_evidence(finding, "The %ss kept the disk busy for %s.",
			     io_noun(stream->io_type), format_duration(stream->busy_ns).text);
	if (stream->owners.variety == ONE_PROCESS)
		describe_process(finding, stream->owners.process);
	TRY(select_types(&finding->selection, io_type_names[stream->io_type]));
	return select_place(explanation, &finding->selection, stream->place, stream->kind);
}

static struct error *report_small_files(struct pattern *pattern, uint32_t process)
{
	struct explanation *explanation = pattern->explanation;
	const struct reader *reader = &pattern->readers[process];
	struct finding *finding;
	TRY(finding_add(explanation,
			(struct finding){ TOPIC_PATTERN, "small-files", CONCERN_COST,
					  reader->busy_ns,
					  .process = process_label(explanation, process),
					  .arrangement = { "path_tree",
							   "path:distinct,requests,size,busy_time",
							   .top = 5 } },
			&finding));
	finding->headline = phrase(explanation, "%s read a little from each of %s%s.",
				   process_text(explanation, process),
				   reader->own_bytes < reader->bytes ? "more than " : "",
				   counted(explanation, reader->own_files, "file"));
	add_evidence(finding, "%s fetched %s in all, and kept the disk busy for %s.",
		     counted(explanation, reader->count, "read"), format_size(reader->bytes).text,
		     format_duration(reader->busy_ns).text);
	add_evidence(finding,
		     "Readahead stops at the end of a file, so each needs a read of its own.");
	TRY(select_types(&finding->selection, "read"));
	TRY(selection_add_condition(&finding->selection, "path NOT NULL"));
	return select_process(explanation, &finding->selection, process);
}

static struct error *report_nothing(struct pattern *pattern)
{
	struct explanation *explanation = pattern->explanation;
	int64_t bytes = 0;
	vector_for_each(stream, &pattern->streams)
		bytes += stream->bytes;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_PATTERN, "no-pattern", CONCERN_NONE,
			.headline =
				"No file had a great many small I/Os, or was read again and again.",
			.arrangement = { "io_type", "requests,size,size:avg" } },
		&finding));
	add_evidence(finding, "Reads and writes came to %s, in %s.", format_size(bytes).text,
		     counted(explanation, pattern->count, "request"));
	return select_types(&finding->selection, "read,write");
}

static struct error *add_notes(struct pattern *pattern)
{
	struct explanation *explanation = pattern->explanation;
	struct remarks *notes = &explanation->notes;
	if (pattern->streams.count && !explanation->names.has_paths)
		TRY(ADD_REMARK(
			notes,
			"the trace names no files, so patterns are those of each process on each disk"));
	if (pattern->rereads.thinning && explanation->topic == TOPIC_PATTERN)
		TRY(ADD_REMARK(notes, "bytes read again are estimated from 1 in %d of the blocks",
			       1 << pattern->rereads.thinning));
	return NULL;
}

static bool reads_small_files(const struct reader *reader)
{
	return reader->own_files >= MANY_FILES &&
	       reader->bytes / reader->own_files <= 2 * SMALL_BYTES;
}

static struct error *conclude(void *state)
{
	struct pattern *pattern = state;
	struct explanation *explanation = pattern->explanation;
	const struct label_names *names = &explanation->names;
	size_t earlier_count = explanation->findings.count;
	vector_for_each(stream, &pattern->streams) {
		if (stream->io_type == IO_READ && stream->owners.variety == ONE_PROCESS &&
		    place_path(names, stream->place)) {
			pattern->readers[stream->owners.process].own_files++;
			pattern->readers[stream->owners.process].own_bytes += stream->bytes;
		}
	}
	RANK(streams, MAX_FINDINGS, i, pattern->streams.count, diagnose(&pattern->streams.items[i]),
	     pattern->streams.items[i].busy_ns);
	RANK(readers, MAX_FINDINGS, i, names->processes.count,
	     i && reads_small_files(&pattern->readers[i]), pattern->readers[i].busy_ns);
	for_each_ranked(stream, &streams)
		TRY(report_stream(pattern, &pattern->streams.items[stream->index]));
	for_each_ranked(reader, &readers)
		TRY(report_small_files(pattern, reader->index));
	/* A trace without waits gives the findings that it always has. */
	if (explanation->has_waits)
		TRY(report_wasted_readahead(explanation));
	if (explanation->findings.count == earlier_count)
		TRY(report_nothing(pattern));
	return add_notes(pattern);
}

static struct error *emit_files(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "path", "Path" },
		{ "process", "Process", .null_text = "[no one process]" },
		{ "io_type", "Type" },
		{ "order", "Order", .null_text = "" },
		{ "sequential", "In Order", .unit = UNIT_PERCENT },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "size", "Size", .unit = UNIT_BYTES },
		{ "size_avg", "Size Avg", .unit = UNIT_BYTES },
		{ "seek_avg", "Seek Avg", .unit = UNIT_BYTES },
		{ "reread", "Reread", .unit = UNIT_BYTES },
	};
	struct pattern *pattern = state;
	const struct explanation *explanation = pattern->explanation;
	const struct cell blank = { CELL_BLANK };
	RANK(busiest, max_rows, i, pattern->streams.count, true, pattern->streams.items[i].busy_ns);
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(ranked, &busiest) {
		const struct stream *stream = &pattern->streams.items[ranked->index];
		TRY(EMIT_ROW(
			sink, place_cell(explanation, stream->place),
			text_cell(owners_name(&stream->owners, &explanation->names)),
			text_cell(io_type_names[stream->io_type]), text_cell(order_word(stream)),
			stream->placed_count > 1 ? real_cell(100 * sequential_share(stream)) :
						   blank,
			integer_cell(stream->count), integer_cell(stream->bytes),
			ratio_cell(stream->bytes, stream->count),
			ratio_cell(stream->seek_bytes, stream->seek_count),
			stream->io_type == IO_READ ? integer_cell(reread_bytes(stream)) : blank));
	}
	return NULL;
}

static void release(void *state)
{
	struct pattern *pattern = state;
	vector_free(&pattern->streams);
	repeats_free(&pattern->rereads);
}

const struct topic_steps pattern_topic = {
	sizeof(struct pattern),
	begin,
	take,
	conclude,
	release,
	(const struct table_maker[]){
		{ "files",
		  "Files, by the disk's time that they took",
		  emit_files,
		  { "path,io_type,size", "requests,size,busy_time", "-busy_time", 10 },
		  "read,write" },
		{ NULL },
	},
	look_ahead,
};
