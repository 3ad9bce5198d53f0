/* Who wears the disk: data against the file system's own writes, and blocks written again. */
#include "explain/ranking.h"
#include "explain/repeats.h"
#include "explain/users.h"

#define MIN_OVERHEAD_BYTES (4 * MIB)
#define MIN_REWRITTEN_BYTES (4 * MIB)
#define MIN_HEAVY_BYTES (256 * MIB)

struct writer {
	int64_t bytes, bytes_by_kind[KIND_COUNT], rewritten_bytes;
	int64_t busy_ns, overhead_busy_ns;
};

struct written_place {
	int64_t count, last_id, bytes, rewritten_bytes, busy_ns;
	struct users users;
};

struct writes {
	struct inquiry *inquiry;
	struct writer total, *writers; /* by process */
	struct written_place *places;
	struct repeats rewrites;
	bool has_unselected;
};

static struct error *begin(void *state)
{
	struct writes *writes = state;
	const struct roles *roles = &writes->inquiry->roles;
	writes->rewrites = repeats_empty();
	writes->writers = calloc(roles->processes.count, sizeof(*writes->writers));
	writes->places = calloc(roles->places.count + 1, sizeof(*writes->places));
	return writes->writers && writes->places ? NULL : error_no_memory();
}

static void add_write(struct writer *writer, const struct io *io, int64_t rewritten_bytes)
{
	writer->bytes += io->size_bytes;
	writer->bytes_by_kind[io->role.kind] += io->size_bytes;
	writer->rewritten_bytes += rewritten_bytes;
	writer->busy_ns += io->busy_ns;
	if (io->role.kind == KIND_JOURNAL || io->role.kind == KIND_METADATA)
		writer->overhead_busy_ns += io->busy_ns;
}

static struct error *take(void *state, const struct io *io)
{
	struct writes *writes = state;
	if (io->role.io_type != IO_WRITE)
		return NULL;
	if (!io->is_selected) {
		writes->has_unselected = true;
		return NULL;
	}
	int64_t rewritten_bytes = 0;
	/* A journal is a ring, and is meant to be written over. */
	if (io->role.kind != KIND_JOURNAL)
		TRY(repeats_add(&writes->rewrites, io, &rewritten_bytes));
	add_write(&writes->total, io, rewritten_bytes);
	add_write(&writes->writers[io->role.process], io, rewritten_bytes);
	struct written_place *place = &writes->places[io->role.place];
	place->count += is_new_request(&place->last_id, io);
	place->bytes += io->size_bytes;
	place->rewritten_bytes += rewritten_bytes;
	place->busy_ns += io->busy_ns;
	users_add(&place->users, &writes->inquiry->roles, io->role.process);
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

static void testify_to_kinds(struct inquiry *inquiry, struct finding *finding,
			     const struct writer *writer)
{
	const int64_t *bytes = writer->bytes_by_kind;
	int64_t other_bytes = writer->bytes - bytes[KIND_DATA] - overhead_bytes(writer);
	if (other_bytes < writer->bytes)
		testify(inquiry, finding,
			"Of %s written, %s was files' data, %s journal and %s metadata%s.",
			format_size(writer->bytes).text, format_size(bytes[KIND_DATA]).text,
			format_size(bytes[KIND_JOURNAL]).text,
			format_size(bytes[KIND_METADATA]).text,
			other_bytes ? "; the rest was raw, swap or unknown" : "");
	else
		testify(inquiry, finding, "%s was written.", format_size(writer->bytes).text);
}

static struct error *report_writer(struct writes *writes, uint32_t process, bool for_overhead)
{
	struct inquiry *inquiry = writes->inquiry;
	const struct writer *writer = &writes->writers[process];
	const char *name = process_text(inquiry, process);
	struct finding *finding;
	TRY(finding_add(
		inquiry,
		(struct finding){ TOPIC_WRITES, "heavy-writer", CONCERN_CONTEXT, writer->busy_ns,
				  .process = process_label(inquiry, process),
				  .arrangement = { "kind,path", "requests,size", .top = 5 } },
		&finding));
	if (for_overhead) {
		finding->name = "overhead";
		finding->concern = CONCERN_COST;
		finding->weight_ns = writer->overhead_busy_ns;
		finding->headline = phrase(
			inquiry, "%s caused %s of journal and metadata writes, for %s of data.",
			name, format_size(overhead_bytes(writer)).text,
			format_size(writer->bytes_by_kind[KIND_DATA]).text);
	} else {
		finding->headline = phrase(
			inquiry, "%s wrote %s, %s of %s.", name, format_size(writer->bytes).text,
			percent_text(inquiry, writer->bytes, writes->total.bytes),
			writes->has_unselected ? "the selected writes" : "all that was written");
	}
	testify_to_kinds(inquiry, finding, writer);
	testify(inquiry, finding, "That is %s a second, over %s.",
		format_size((int64_t)MIN((double)writer->bytes * NS_PER_S /
						 (double)MAX(inquiry->span_ns, 1),
					 1e18))
			.text,
		format_duration(inquiry->span_ns).text);
	testify_to_process(inquiry, finding, process);
	TRY(select_types(&finding->selection, "write"));
	return select_process(inquiry, &finding->selection, process);
}

static struct error *report_rewrites(struct writes *writes, uint32_t number)
{
	struct inquiry *inquiry = writes->inquiry;
	const struct written_place *place = &writes->places[number];
	int64_t distinct_bytes = MAX(place->bytes - rewritten_bytes(place), 1);
	const char *hedge = repeats_hedge(&writes->rewrites);
	struct finding *finding;
	TRY(finding_add(
		inquiry,
		(struct finding){ TOPIC_WRITES, "rewrite", CONCERN_COST, place->busy_ns,
				  .process = users_name(&place->users, &inquiry->roles),
				  .path = inquiry->roles.places.items[number].path,
				  .arrangement = { "min_offset", "requests,size", "-size", 10 } },
		&finding));
	finding->headline = phrase(inquiry, "%s wrote the same blocks of %s %s%.1f times over.",
				   users_text(&place->users, inquiry), place_text(inquiry, number),
				   hedge, (double)place->bytes / (double)distinct_bytes);
	testify(inquiry, finding, "%s put %s on only %s%s of the disk.",
		counted(inquiry, place->count, "write"), format_size(place->bytes).text, hedge,
		format_size(distinct_bytes).text);
	if (place->users.variety == ONE_PROCESS)
		testify_to_process(inquiry, finding, place->users.process);
	TRY(select_types(&finding->selection, "write"));
	return select_place(inquiry, &finding->selection, number);
}

static struct error *report_nothing(struct writes *writes)
{
	struct finding *finding;
	TRY(finding_add(
		writes->inquiry,
		(struct finding){ TOPIC_WRITES, "no-wear", CONCERN_NONE,
				  .headline =
					  "No one process or file stands out for wearing the disk.",
				  .arrangement = { "kind,process", "requests,size", .top = 5 } },
		&finding));
	testify_to_kinds(writes->inquiry, finding, &writes->total);
	if (writes->has_unselected)
		testify(writes->inquiry, finding, "The selection leaves other writes out.");
	return select_types(&finding->selection, "write");
}

static struct error *conclude(void *state)
{
	struct writes *writes = state;
	struct inquiry *inquiry = writes->inquiry;
	size_t earlier_count = inquiry->explanation->findings.count;
	RANKING(wasteful, MAX_FINDINGS);
	RANKING(rewritten, MAX_FINDINGS);
	for (size_t process = 1; process < inquiry->roles.processes.count; process++) {
		const struct writer *writer = &writes->writers[process];
		if (overhead_bytes(writer) >= MAX(MIN_OVERHEAD_BYTES, writer->bytes / 2) &&
		    overhead_bytes(writer) >= writes->total.bytes / 10)
			TRY(ranking_offer(&wasteful, overhead_bytes(writer), process));
		else if (writer->bytes >= MIN_HEAVY_BYTES &&
			 writer->bytes > writes->total.bytes / 2)
			TRY(report_writer(writes, process, false));
	}
	for (size_t i = 0; i < inquiry->roles.places.count; i++) {
		const struct written_place *place = &writes->places[i];
		/* Where kinds are unknown, it could be a journal. */
		const struct place *named = &inquiry->roles.places.items[i];
		if ((named->path || named->kind) &&
		    rewritten_bytes(place) >= MAX(MIN_REWRITTEN_BYTES, place->bytes / 2))
			TRY(ranking_offer(&rewritten, rewritten_bytes(place), i));
	}
	ranking_settle(&wasteful);
	ranking_settle(&rewritten);
	vector_for_each(writer, &wasteful.list)
		TRY(report_writer(writes, writer->index, true));
	vector_for_each(place, &rewritten.list)
		TRY(report_rewrites(writes, place->index));
	if (inquiry->explanation->findings.count == earlier_count)
		TRY(report_nothing(writes));
	struct remarks *notes = &inquiry->explanation->notes;
	if (writes->total.bytes && !inquiry->roles.has_kinds)
		TRY(ADD_REMARK(notes, "the trace does not tell data from journal and metadata"));
	if (writes->rewrites.thinning && inquiry->topic == TOPIC_WRITES)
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
	const struct roles *roles = &writes->inquiry->roles;
	RANKING(heaviest, max_rows);
	for (size_t process = 0; process < roles->processes.count; process++) {
		if (writes->writers[process].bytes)
			TRY(ranking_offer(&heaviest, writes->writers[process].bytes, process));
	}
	ranking_settle(&heaviest);
	TRY(BEGIN_TABLE(sink, fields));
	vector_for_each(ranked, &heaviest.list) {
		const struct writer *writer = &writes->writers[ranked->index];
		struct cell kinds[KIND_COUNT];
		for (int kind = 0; kind < KIND_COUNT; kind++)
			kinds[kind] = integer_cell(roles->has_kinds ? writer->bytes_by_kind[kind] :
								      UNKNOWN);
		TRY(EMIT_ROW(sink, process_cell(writes->inquiry, ranked->index),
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
	const struct roles *roles = &writes->inquiry->roles;
	RANKING(worst, max_rows);
	for (size_t i = 0; i < roles->places.count; i++) {
		if (rewritten_bytes(&writes->places[i]))
			TRY(ranking_offer(&worst, rewritten_bytes(&writes->places[i]), i));
	}
	ranking_settle(&worst);
	TRY(BEGIN_TABLE(sink, fields));
	vector_for_each(ranked, &worst.list) {
		const struct written_place *place = &writes->places[ranked->index];
		TRY(EMIT_ROW(sink, place_cell(writes->inquiry, ranked->index),
			     text_cell(users_name(&place->users, roles)),
			     integer_cell(place->count), integer_cell(place->bytes),
			     integer_cell(place->bytes - ranked->weight),
			     integer_cell(ranked->weight)));
	}
	return NULL;
}

static void release(void *state)
{
	struct writes *writes = state;
	free(writes->writers);
	free(writes->places);
	repeats_free(&writes->rewrites);
}

const struct examiner writes_examiner = {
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
};
