#include "ledger/history.h"

#include "base/cleanup.h"

#define CHUNK_ROWS 16384

/* The state before anything happened. It stands in when no checkpoint is early enough. */
static const struct checkpoint beginning = { .time_ns = UNKNOWN, .head_bytes = UNKNOWN };

static const struct checkpoint *last_checkpoint(const struct history *history)
{
	size_t count = history->checkpoints.count;
	return count ? &history->checkpoints.items[count - 1] : &beginning;
}

/* Keeps each gap under half its age: a rewind goes at most half as far again as it must. */
static void thin_out(struct history *history, int64_t now_ns)
{
	struct checkpoint *all = history->checkpoints.items;
	size_t count = history->checkpoints.count, kept = 1;
	for (size_t i = 1; i < count; i++) {
		if (i + 1 < count &&
		    all[i + 1].time_ns - all[kept - 1].time_ns < (now_ns - all[i + 1].time_ns) / 2)
			queue_free(&all[i].queue);
		else
			all[kept++] = all[i];
	}
	history->checkpoints.count = kept;
}

struct error *history_save(struct history *history, const struct timeline *timeline,
			   int64_t time_ns, int64_t last_io_id)
{
	if (history->wrong || time_ns <= last_checkpoint(history)->time_ns)
		return NULL;
	struct checkpoint checkpoint = { time_ns, last_io_id, .head_bytes = timeline->head_bytes };
	TRY(vector_reserve(&history->checkpoints, history->checkpoints.count + 1));
	TRY(queue_copy(&checkpoint.queue, &timeline->queue));
	history->checkpoints.items[history->checkpoints.count++] = checkpoint;
	thin_out(history, time_ns);
	return NULL;
}

void history_invalidate(struct history *history, int64_t time_ns, int64_t now_ns)
{
	while (history->checkpoints.count && last_checkpoint(history)->time_ns >= time_ns)
		queue_free(&history->checkpoints.items[--history->checkpoints.count].queue);
	/* Waiting as long again lets a steady stream of late requests share each replay. */
	if (!history->wrong)
		history->replay_due_ns = sum_of_known(now_ns, now_ns - time_ns);
	history->wrong = true;
}

struct error *history_rewind(const struct history *history, struct timeline *timeline,
			     int64_t *time_ns)
{
	const struct checkpoint *checkpoint = last_checkpoint(history);
	timeline_free(timeline);
	*timeline = (struct timeline){ .head_bytes = checkpoint->head_bytes };
	*time_ns = checkpoint->time_ns;
	return queue_copy(&timeline->queue, &checkpoint->queue);
}

/* A row whose init or issue comes before the end of an earlier chunk. */
struct early_row {
	int64_t io_id;
	struct disk_events events;
	int64_t seek_bytes;
};

struct replay {
	struct history *history;
	struct timeline *timeline;
	const struct ledger_sink *sink;
	uint32_t disk;
	int64_t from_ns, from_io_id;
	struct stored_row *rows; /* the current chunk */
	size_t row_count;
	int64_t *seeks;		     /* for each row of the chunk */
	int64_t last_ns, last_io_id; /* of the chunks before it */
	VECTOR(struct early_row) early_rows;
	size_t early_rows_played;
};

static struct disk_events stored_events(const struct stored_row *row)
{
	return disk_events_of(row->io_type, row->state,
			      (struct disk_events){ row->init_ns, row->issue_ns, row->offset_bytes,
						    row->size_bytes });
}

static bool began_early(const struct replay *replay, const struct disk_events *events)
{
	return (known(events->init_ns) && events->init_ns <= replay->last_ns) ||
	       (known(events->issue_ns) && events->issue_ns <= replay->last_ns);
}

static struct error *for_each_chunk(struct replay *replay,
				    struct error *(*visit)(struct replay *replay))
{
	replay->last_ns = replay->from_ns;
	replay->last_io_id = replay->from_io_id;
	do {
		TRY(replay->sink->read(replay->sink->target, replay->disk, replay->last_io_id,
				       replay->rows, CHUNK_ROWS, &replay->row_count));
		if (!replay->row_count)
			break;
		TRY(visit(replay));
		replay->last_ns = replay->rows[replay->row_count - 1].time_ns;
		replay->last_io_id = replay->rows[replay->row_count - 1].io_id;
	} while (replay->row_count == CHUNK_ROWS);
	return NULL;
}

static struct error *collect_early_rows(struct replay *replay)
{
	for (size_t i = 0; i < replay->row_count; i++) {
		const struct stored_row *row = &replay->rows[i];
		struct early_row early_row = { row->io_id, stored_events(row),
					       row->derived.seek_bytes };
		if (began_early(replay, &early_row.events))
			TRY(vector_push(&replay->early_rows, early_row));
	}
	return NULL;
}

static struct error *correct_chunk(struct replay *replay)
{
	if (replay->rows[0].time_ns > replay->last_ns)
		TRY(history_save(replay->history, replay->timeline, replay->last_ns,
				 replay->last_io_id));
	for (size_t i = 0; i < replay->row_count; i++) {
		struct disk_events events = stored_events(&replay->rows[i]);
		replay->seeks[i] = UNKNOWN;
		if (!began_early(replay, &events))
			TRY(timeline_expect(replay->timeline, &events, replay->from_ns,
					    &replay->seeks[i]));
	}
	TRY(timeline_sort(replay->timeline));
	for (size_t i = 0; i < replay->row_count; i++) {
		const struct stored_row *row = &replay->rows[i];
		struct disk_events events = stored_events(row);
		struct derived derived;
		TRY(timeline_derive(replay->timeline, events.init_ns, row->time_ns, row->state,
				    &derived));
		derived.seek_bytes =
			began_early(replay, &events) ?
				replay->early_rows.items[replay->early_rows_played++].seek_bytes :
				replay->seeks[i];
		if (memcmp(&derived, &row->derived, sizeof(derived)) != 0)
			TRY(replay->sink->correct(replay->sink->target, row, &derived));
	}
	return NULL;
}

/* Rows are stored by completion, so a first pass looks ahead for the ones that began early. */
static struct error *run_replay(struct replay *replay)
{
	TRY(for_each_chunk(replay, collect_early_rows));
	vector_for_each(early_row, &replay->early_rows)
		TRY(timeline_expect(replay->timeline, &early_row->events, replay->from_ns,
				    &early_row->seek_bytes));
	return for_each_chunk(replay, correct_chunk);
}

struct error *history_replay(struct history *history, struct timeline *timeline,
			     const struct ledger_sink *sink, uint32_t disk)
{
	AUTO_FREE struct stored_row *rows = malloc(CHUNK_ROWS * sizeof(*rows));
	AUTO_FREE int64_t *seeks = malloc(CHUNK_ROWS * sizeof(*seeks));
	if (!rows || !seeks)
		return error_no_memory();
	struct replay replay = {
		.history = history,
		.timeline = timeline,
		.sink = sink,
		.disk = disk,
		.from_ns = last_checkpoint(history)->time_ns,
		.from_io_id = last_checkpoint(history)->last_io_id,
		.rows = rows,
		.seeks = seeks,
	};
	history->wrong = false;
	struct error *error = run_replay(&replay);
	vector_free(&replay.early_rows);
	return error;
}

void history_free(struct history *history)
{
	vector_for_each(checkpoint, &history->checkpoints)
		queue_free(&checkpoint->queue);
	vector_free(&history->checkpoints);
}
