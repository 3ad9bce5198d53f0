#include "import/rows.h"

#include "import/job.h"
#include "store/pipeline.h"

#define LONGEST_TRACE_DAYS 1000
#define MAX_PIECES 65536
/* The ledger holds at most LAG_STEPS * STEP_ROWS rows; a slower request corrects stored ones. */
#define STEP_ROWS 4096
#define LAG_STEPS 32

struct row {
	int64_t time_ns; /* INT64_MAX if unfinished */
	struct row_tag tag;
	struct request request;
};

struct drain {
	struct job *job;
	struct pipeline pipeline;
	int64_t shift_ns;
	struct request request; /* being put together */
	struct row_tag tag;
	VECTOR(struct part) pieces;
	VECTOR(uint32_t) notes; /* beside the pieces */
	int64_t step_times_ns[LAG_STEPS];
};

/* The order of io_id, so that a request's id is known before the ledger gives it. */
static bool row_before(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;
	if (a->request.init_ns != b->request.init_ns)
		return a->request.init_ns < b->request.init_ns;
	return a->tag.order != b->tag.order ? a->tag.order < b->tag.order :
					      a->tag.merged < b->tag.merged;
}

struct rows rows_new(const char *trace_path)
{
	return (struct rows){ spool_new(sizeof(struct row), row_before, trace_path), UNKNOWN,
			      UNKNOWN, .zoned_disks = MAP_OF(uint32_t, char) };
}

void rows_free(struct rows *rows)
{
	spool_free(&rows->spool);
	map_free(&rows->zoned_disks);
}

struct error *rows_add_piece(struct rows *rows, const struct request *piece, struct row_tag tag)
{
	int64_t first_ns = request_began_ns(piece), last_ns = request_time_ns(piece);
	if (!known(last_ns))
		return error_new("the I/O has no time");
	if (first_ns > last_ns || piece->issue_ns > last_ns ||
	    (known(piece->issue_ns) && piece->issue_ns < first_ns))
		return error_new("the I/O's times run backwards");
	rows->first_ns = known(rows->first_ns) ? MIN(rows->first_ns, first_ns) : first_ns;
	rows->last_ns = MAX(rows->last_ns, last_ns);
	rows->longest_ns = MAX(rows->longest_ns, last_ns - first_ns);
	struct row row = { piece->state == STATE_UNFINISHED ? INT64_MAX : last_ns, tag, *piece };
	return spool_add(&rows->spool, &row);
}

struct error *rows_add(struct rows *rows, const struct request *request)
{
	return rows_add_piece(rows, request, (struct row_tag){ rows->next_order++ });
}

static void settle_append(const struct rows *rows, struct request *request)
{
	request->flags &= ~ZONE_APPEND_BIT;
	if (request->io_type == IO_OTHER && map_get(&rows->zoned_disks, &request->disk))
		request->io_type = IO_WRITE;
	/* Only one that succeeds is told where it went. */
	if (request->io_type == IO_WRITE && !request->part_count &&
	    (!known(request->complete_ns) || request->error))
		request->offset_bytes = UNKNOWN;
}

/* Stays behind the longest request where memory allows, so that no row needs correcting. */
static struct error *advance(struct drain *drain, int64_t now_ns)
{
	int64_t step = drain->job->result->requests / STEP_ROWS;
	int64_t *oldest_ns = &drain->step_times_ns[step % LAG_STEPS];
	int64_t horizon_ns = MAX(now_ns - drain->job->rows->longest_ns, *oldest_ns) - 1;
	*oldest_ns = now_ns;
	return pipeline_advance(&drain->pipeline, horizon_ns);
}

static struct error *put_note(const struct drain *drain, int64_t before_bytes, uint32_t note)
{
	struct job *job = drain->job;
	return note ? store_put_annotation(job->store, job->result->requests + 1, before_bytes,
					   note, names_text_of(&job->names, note)) :
		      NULL;
}

/* Pieces whose notes differ are kept as they came, since joining two would lose a note. */
static struct error *set_parts_and_notes(const struct drain *drain, struct request *request)
{
	const uint32_t *notes = drain->notes.items;
	size_t count = drain->pieces.count;
	bool notes_agree = true;
	for (size_t i = 1; i < count; i++)
		notes_agree &= notes[i] == notes[0];
	if (notes_agree || request->size_bytes > LARGEST_DIVIDED_BYTES) {
		TRY(put_note(drain, UNKNOWN, notes_agree ? notes[0] : 0));
		return count > 1 ? request_set_parts(request, drain->pieces.items, count) : NULL;
	}
	int64_t before_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		TRY(put_note(drain, before_bytes, notes[i]));
		before_bytes += drain->pieces.items[i].size_bytes;
	}
	request->parts = drain->pieces.items;
	request->part_count = count;
	return request_copy_parts(request);
}

static struct error *pass_on(struct drain *drain)
{
	struct request request = drain->request;
	struct import_result *result = drain->job->result;
	TRY(set_parts_and_notes(drain, &request));
	drain->pieces.count = drain->notes.count = 0;
	if (request.flags & ZONE_APPEND_BIT)
		settle_append(drain->job->rows, &request);
	TRY(pipeline_add_request(&drain->pipeline, &request));
	result->unfinished += request.state == STATE_UNFINISHED;
	result->partial += request.state == STATE_PARTIAL;
	result->requests++;
	if (result->requests % STEP_ROWS || request.state == STATE_UNFINISHED)
		return NULL;
	return advance(drain, request_time_ns(&request));
}

static bool joins(const struct drain *drain, const struct row *row)
{
	const struct request *whole = &drain->request, *piece = &row->request;
	return drain->pieces.count && drain->pieces.count < MAX_PIECES && row->tag.merged &&
	       row->tag.order == drain->tag.order && piece->disk == whole->disk &&
	       piece->init_ns == whole->init_ns && piece->complete_ns == whole->complete_ns &&
	       piece->size_bytes > 0 && whole->size_bytes > 0;
}

static struct error *take_row(struct drain *drain, struct row *row)
{
	struct request *piece = &row->request;
	int64_t *times[] = { &piece->init_ns, &piece->issue_ns, &piece->complete_ns };
	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		*times[i] = difference_if_known(*times[i], -drain->shift_ns);
	if (joins(drain, row)) {
		drain->request.size_bytes += piece->size_bytes;
		drain->request.offset_bytes = MIN(drain->request.offset_bytes, piece->offset_bytes);
	} else {
		if (drain->pieces.count)
			TRY(pass_on(drain));
		drain->request = *piece;
		drain->tag = row->tag;
	}
	TRY(vector_push(&drain->notes, row->tag.annotation));
	return vector_push(&drain->pieces,
			   (struct part){ piece->origin, piece->size_bytes, piece->offset_bytes,
					  piece->file_offset_bytes });
}

static struct error *drain_rows(struct drain *drain, int64_t end_ns)
{
	struct spool *spool = &drain->job->rows->spool;
	TRY(spool_sort(spool));
	while (spool->taken < spool->added) {
		struct row row;
		TRY(job_take(drain->job, "writing", spool, &row));
		TRY(take_row(drain, &row));
	}
	if (drain->pieces.count)
		TRY(pass_on(drain));
	return pipeline_finish(&drain->pipeline, end_ns);
}

struct error *rows_store(struct job *job, int64_t end_ns)
{
	const struct rows *rows = job->rows;
	bool shifts = known(rows->first_ns) && (rows->begins_with_first || rows->first_ns < 0);
	struct drain drain = { job, .shift_ns = shifts ? -rows->first_ns : 0 };
	end_ns = MAX(end_ns, rows->last_ns) + drain.shift_ns;
	if (end_ns > NS_PER_S * 86400 * LONGEST_TRACE_DAYS)
		return error_new(
			"the times span more than %d days, so some are wrong, or the files are of different traces",
			LONGEST_TRACE_DAYS);
	if (rows->begins_with_first)
		TRY(job_note(
			job, "shifted",
			"The file does not say when its tracer started, so time 0 is the start of the first I/O."));
	else if (shifts)
		TRY(job_note(
			job, "shifted",
			"The first I/O began before the file's time 0, so every time is %lld ns later than in the file.",
			(long long)drain.shift_ns));
	TRY(pipeline_open(&drain.pipeline, job->store, false));
	struct error *error = drain_rows(&drain, end_ns);
	pipeline_close(&drain.pipeline);
	vector_free(&drain.pieces);
	vector_free(&drain.notes);
	return error;
}
