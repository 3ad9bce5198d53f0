/* Who wears the disk: data against the file system's own writes, and blocks written again. */
#include "explain/repeats.h"
#include "explain/topic.h"

#define MIN_OVERHEAD_BYTES (4 * MIB)
#define MIN_REWRITTEN_BYTES (4 * MIB)
#define MIN_HEAVY_BYTES (256 * MIB)

struct writer {
	int64_t bytes, bytes_by_kind[KIND_COUNT], rewritten_bytes;
	int64_t busy_ns, overhead_busy_ns;
};

struct written_place {
	int64_t count, last_id, bytes, rewritten_bytes, busy_ns;
	struct owners owners;
	uint8_t kind;
};

struct writes {
	struct explanation *explanation;
	struct writer total, *writers; /* by process */
	struct written_place *places;
	struct repeats rewrites;
	bool has_unselected;
};

static void begin(void *state)
{
	struct writes *writes = state;
	struct explanation *explanation = writes->explanation;
	writes->rewrites = repeats_empty();
	writes->writers =
		topic_array(explanation, explanation->names.processes.count, sizeof(struct writer));
	writes->places = topic_array(explanation, explanation->names.place_count,
				     sizeof(struct written_place));
}

static void add_write(struct writer *writer, const struct io *io, int64_t rewritten_bytes)
{
	writer->bytes += io->size_bytes;
	writer->bytes_by_kind[io->context.kind] += io->size_bytes;
	writer->rewritten_bytes += rewritten_bytes;
	writer->busy_ns += io->busy_ns;
	if (io->context.kind == KIND_JOURNAL || io->context.kind == KIND_METADATA)
		writer->overhead_busy_ns += io->busy_ns;
}

static void look_ahead(const void *state, const struct io *near, const struct io *far)
{
	const struct writes *writes = state;
	if (near->context.io_type == IO_WRITE) {
		__builtin_prefetch(&writes->places[near->place]);
		__builtin_prefetch((char *)&writes->places[near->place + 1] - 1);
	}
	repeats_look_ahead(&writes->rewrites, near, far);
}

static struct error *take(void *state, const struct io *io)
{
	struct writes *writes = state;
	if (io->context.io_type != IO_WRITE)
		return NULL;
	if (!io->is_selected) {
		writes->has_unselected = true;
		return NULL;
	}
	int64_t rewritten_bytes = 0;
	/* A journal is a ring, and is meant to be written over. */
	if (io->context.kind != KIND_JOURNAL)
		TRY(repeats_add(&writes->rewrites, io, &rewritten_bytes));
	add_write(&writes->total, io, rewritten_bytes);
	add_write(&writes->writers[io->context.process], io, rewritten_bytes);
	struct written_place *place = &writes->places[io->place];
	place->count += is_new_request(&place->last_id, io);
	place->kind = io->context.kind;
	place->bytes += io->size_bytes;
	place->rewritten_bytes += rewritten_bytes;
	place->busy_ns += io->busy_ns;
	owners_add(&place->owners, &writes->explanation->names, io->context.process);
	return NULL;
}

static int64_t overhead_bytes(const struct writer *writer)
{
	return writer->bytes_by_kind[KIND_JOURNAL] + writer->bytes_by_kind[KIND_METADATA];
}

/* An estimate can come out above all that was written. */
static int64_t rewritten_bytes(const struct written_place *place)
{
	return MIN(place->rewritten_bytes, place->bytes - place->bytes / MAX(place->count, 1));
}

static void describe_kinds(struct finding *finding, const struct writer *writer)
{
	const int64_t *bytes = writer->bytes_by_kind;
	int64_t other_bytes = writer->bytes - bytes[KIND_DATA] - overhead_bytes(writer);
	if (other_bytes < writer->bytes)
		add_evidence(finding,
			     "Of %s written, %s was files' data, %s journal and %s metadata%s.",
			     format_size(writer->bytes).text, format_size(bytes[KIND_DATA]).text,
			     format_size(bytes[KIND_JOURNAL]).text,
			     format_size(bytes[KIND_METADATA]).text,
			     other_bytes ? "; the rest was raw, swap or unknown" : "");
	else
		add_evidence(finding, "%s was written.", format_size(writer->bytes).text);
}

static struct error *report_writer(struct writes *writes, uint32_t process, bool for_overhead)
{
	struct explanation *explanation = writes->explanation;
	const struct writer *writer = &writes->writers[process];
	const char *name = process_text(explanation, process);
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){ TOPIC_WRITES, "heavy-writer", CONCERN_CONTEXT, writer->busy_ns,
				  .process = process_label(explanation, process),
				  .arrangement = { "kind,path", "requests,size", .top = 5 } },
		&finding));
	if (for_overhead) {
		finding->name = "overhead";
		finding->concern = CONCERN_COST;
		finding->weight_ns = writer->overhead_busy_ns;
		finding->headline = phrase(
			explanation, "%s caused %s of journal and metadata writes, for %s of data.",
			name, format_size(overhead_bytes(writer)).text,
			format_size(writer->bytes_by_kind[KIND_DATA]).text);
	} else {
		finding->headline = phrase(
			explanation, "%s wrote %s, %s of %s.", name,
			format_size(writer->bytes).text,
			percent_text(explanation, writer->bytes, writes->total.bytes),
			writes->has_unselected ? "the selected writes" : "all that was written");
	}
	describe_kinds(finding, writer);
	add_evidence(finding, "That is %s a second, over %s.",
		     format_size((int64_t)MIN((double)writer->bytes * NS_PER_S /
						      (double)MAX(explanation->span_ns, 1),
					      1e18))
			     .text,
		     format_duration(explanation->span_ns).text);
	describe_process(finding, process);
	TRY(select_types(&finding->selection, "write"));
	return select_process(explanation, &finding->selection, process);
}

static struct error *report_rewrites(struct writes *writes, uint32_t number)
{
	struct explanation *explanation = writes->explanation;
	const struct written_place *place = &writes->places[number];
	int64_t distinct_bytes = MAX(place->bytes - rewritten_bytes(place), 1);
	const char *hedge = repeats_hedge(&writes->rewrites);
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){ TOPIC_WRITES, "rewrite", CONCERN_COST, place->busy_ns,
				  .process = owners_name(&place->owners, &explanation->names),
				  .path = place_path(&explanation->names, number),
				  .arrangement = { "min_offset", "requests,size", "-size", 10 } },
		&finding));
	finding->headline =
		phrase(explanation, "%s wrote the same blocks of %s %s%.1f times over.",
		       owners_text(explanation, &place->owners), place_text(explanation, number),
		       hedge, (double)place->bytes / (double)distinct_bytes);
	add_evidence(finding, "%s put %s on only %s%s of the disk.",
		     counted(explanation, place->count, "write"), format_size(place->bytes).text,
		     hedge, format_size(distinct_bytes).text);
	if (place->owners.variety == ONE_PROCESS)
		describe_process(finding, place->owners.process);
	TRY(select_types(&finding->selection, "write"));
	return select_place(explanation, &finding->selection, number, place->kind);
}

static struct error *report_nothing(struct writes *writes)
{
	struct finding *finding;
	TRY(finding_add(
		writes->explanation,
		(struct finding){ TOPIC_WRITES, "no-wear", CONCERN_NONE,
				  .headline =
					  "No one process or file stands out for wearing the disk.",
				  .arrangement = { "kind,process", "requests,size", .top = 5 } },
		&finding));
	describe_kinds(finding, &writes->total);
	if (writes->has_unselected)
		add_evidence(finding, "The selection leaves other writes out.");
	return select_types(&finding->selection, "write");
}

static bool is_wasteful(const struct writes *writes, const struct writer *writer)
{
	return overhead_bytes(writer) >= MAX(MIN_OVERHEAD_BYTES, writer->bytes / 2) &&
	       overhead_bytes(writer) >= writes->total.bytes / 10;
}

static bool is_rewritten(const struct writes *writes, uint32_t number)
{
	const struct written_place *place = &writes->places[number];
	/* Where kinds are unknown, it could be a journal. */
	return rewritten_bytes(place) >= MAX(MIN_REWRITTEN_BYTES, place->bytes / 2) &&
	       (place->kind || place_path(&writes->explanation->names, number));
}

static struct error *conclude(void *state)
{
	struct writes *writes = state;
	struct explanation *explanation = writes->explanation;
	size_t earlier_count = explanation->findings.count;
	for (size_t process = 1; process < explanation->names.processes.count; process++) {
		const struct writer *writer = &writes->writers[process];
		if (!is_wasteful(writes, writer) && writer->bytes >= MIN_HEAVY_BYTES &&
		    writer->bytes > writes->total.bytes / 2)
			TRY(report_writer(writes, process, false));
	}
	RANK(wasteful, MAX_FINDINGS, i, explanation->names.processes.count,
	     i && is_wasteful(writes, &writes->writers[i]), overhead_bytes(&writes->writers[i]));
	RANK(rewritten, MAX_FINDINGS, i, explanation->names.place_count, is_rewritten(writes, i),
	     rewritten_bytes(&writes->places[i]));
	for_each_ranked(writer, &wasteful)
		TRY(report_writer(writes, writer->index, true));
	for_each_ranked(place, &rewritten)
		TRY(report_rewrites(writes, place->index));
	if (explanation->findings.count == earlier_count)
		TRY(report_nothing(writes));
	struct remarks *notes = &explanation->notes;
	if (writes->total.bytes && !explanation->names.has_kinds)
		TRY(ADD_REMARK(notes, "the trace does not tell data from journal and metadata"));
	if (writes->rewrites.thinning && explanation->topic == TOPIC_WRITES)
		TRY(ADD_REMARK(notes,
			       "bytes written again are estimated from 1 in %d of the blocks",
			       1 << writes->rewrites.thinning));
	return NULL;
}

static struct error *emit_writers(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "process", "Process" },
		{ "size", "Written", .unit = UNIT_BYTES },
		{ "size_share", "Share", .unit = UNIT_PERCENT },
		{ "data", "Data", .unit = UNIT_BYTES },
		{ "journal", "Journal", .unit = UNIT_BYTES },
		{ "metadata", "Metadata", .unit = UNIT_BYTES },
		{ "other", "Other", .unit = UNIT_BYTES },
		{ "rewritten", "Rewritten", .unit = UNIT_BYTES },
	};
	const struct writes *writes = state;
	const struct label_names *names = &writes->explanation->names;
	RANK(heaviest, max_rows, i, names->processes.count, writes->writers[i].bytes,
	     writes->writers[i].bytes);
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(ranked, &heaviest) {
		const struct writer *writer = &writes->writers[ranked->index];
		struct cell kinds[KIND_COUNT];
		for (int kind = 0; kind < KIND_COUNT; kind++)
			kinds[kind] = integer_cell(names->has_kinds ? writer->bytes_by_kind[kind] :
								      UNKNOWN);
		TRY(EMIT_ROW(sink, process_cell(writes->explanation, ranked->index),
			     integer_cell(writer->bytes),
			     ratio_cell(100.0 * writer->bytes, writes->total.bytes),
			     kinds[KIND_DATA], kinds[KIND_JOURNAL], kinds[KIND_METADATA],
			     integer_cell(writer->bytes - writer->bytes_by_kind[KIND_DATA] -
					  overhead_bytes(writer)),
			     integer_cell(MIN(writer->rewritten_bytes, writer->bytes))));
	}
	return NULL;
}

static struct error *emit_rewrites(void *state, size_t max_rows, const struct row_sink *sink)
{
	static const struct field fields[] = {
		{ "path", "Path" },
		{ "process", "Process", .null_text = "[no one process]" },
		{ "count", "Count", .unit = UNIT_COUNT },
		{ "size", "Written", .unit = UNIT_BYTES },
		{ "distinct", "Distinct", .unit = UNIT_BYTES },
		{ "rewritten", "Rewritten", .unit = UNIT_BYTES },
	};
	const struct writes *writes = state;
	const struct label_names *names = &writes->explanation->names;
	RANK(worst, max_rows, i, names->place_count, rewritten_bytes(&writes->places[i]),
	     rewritten_bytes(&writes->places[i]));
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(ranked, &worst) {
		const struct written_place *place = &writes->places[ranked->index];
		TRY(EMIT_ROW(sink, place_cell(writes->explanation, ranked->index),
			     text_cell(owners_name(&place->owners, names)),
			     integer_cell(place->count), integer_cell(place->bytes),
			     integer_cell(place->bytes - ranked->weight),
			     integer_cell(ranked->weight)));
	}
	return NULL;
}

static void release(void *state)
{
	repeats_free(&((struct writes *)state)->rewrites);
}

const struct topic_steps writes_topic = {
	sizeof(struct writes),
	begin,
	take,
	conclude,
	release,
	(const struct table_maker[]){
		{ "writers",
		  "Who wrote, and what",
		  emit_writers,
		  { "process,kind", "size,size:share" },
		  "write" },
		{ "rewrites", "Blocks that were written more than once", emit_rewrites },
		{ NULL },
	},
	look_ahead,
};
