/*
 * The ledger plays all that was kept, and the rows before the span are left out afterwards. It
 * never has to correct one: each request that began before its segment did is added first of all.
 */
#include "flight/playback.h"

#define ROWS_PER_STORE 256
#define NAMES_PER_MEASURE 256

struct player {
	struct playback *playback;
	struct ledger_sink store_sink;
	struct ledger *ledger;
	struct correlator *correlator; /* NULL without --file-io */
	bool adds_early, is_in_span;
	int64_t played_ns; /* the horizon before the present segment */
};

struct error *playback_measure(struct playback *playback)
{
	if (playback->is_interrupted && playback->is_interrupted())
		return error_new("interrupted");
	TRY(store_size(playback->store, &playback->trace_bytes));
	playback->too_large = playback->max_bytes && playback->trace_bytes > playback->max_bytes;
	return NULL;
}

static struct error *store_name(struct store_writer *store, const struct image_name *entry)
{
	const union name *name = &entry->name;
	switch (entry->kind) {
	case NAME_DEVICE:
		return store_put_device(store, &name->device);
	case NAME_PROCESS:
		return store_put_process(store, &name->process);
	case NAME_THREAD:
		return store_put_thread(store, &name->thread);
	case NAME_FILE:
		TRY(store_put_file(store, &name->file));
		return entry->is_deleted ? store_put_deletion(store, name->file.identity) : NULL;
	default:
		return store_put_stack(store, name->stack.id, name->stack.text);
	}
}

static struct error *store_names(struct playback *playback)
{
	struct unpacker names = playback->image->names;
	struct image_name name;
	for (size_t i = 1; !playback->too_large && image_next_name(&names, &name); i++) {
		if (name.used_ns >= playback->from_ns)
			TRY(store_name(playback->store, &name));
		if (i % NAMES_PER_MEASURE == 0)
			TRY(playback_measure(playback));
	}
	return NULL;
}

static struct error *store_rows_in_span(void *target, const struct ledger_row *rows, size_t count)
{
	struct player *player = target;
	struct playback *playback = player->playback;
	const struct ledger_row *end = rows + count;
	while (rows < end && rows->time_ns < 0)
		rows++;
	while (rows < end) {
		struct ledger_row numbered[ROWS_PER_STORE];
		for (count = 0; rows < end && count < ROWS_PER_STORE; rows++) {
			numbered[count] = *rows;
			numbered[count++].io_id = ++playback->row_count;
			playback->cut_count +=
				known(rows->derived.busy_ns) && !known(rows->derived.qd_init);
		}
		TRY(player->store_sink.store(player->store_sink.target, numbered, count));
	}
	return NULL;
}

/* As it stood at end_ns. False if it had not begun. */
static bool rewind_request(struct request *request, int64_t end_ns)
{
	if (request_time_ns(request) <= end_ns)
		return true;
	request->complete_ns = UNKNOWN;
	request->issue_ns = request->issue_ns <= end_ns ? request->issue_ns : UNKNOWN;
	request->init_ns = request->init_ns <= end_ns ? request->init_ns : UNKNOWN;
	request->error = 0;
	request->state = STATE_UNFINISHED;
	return known(request_time_ns(request));
}

static struct error *play_request(struct player *player, struct request *unpacked)
{
	const struct playback *playback = player->playback;
	struct request request = *unpacked;
	if ((request_began_ns(&request) <= player->played_ns) != player->adds_early ||
	    !rewind_request(&request, playback->end_ns) ||
	    (request.state != STATE_UNFINISHED &&
	     request_time_ns(&request) < playback->image->facts.whole_from_ns))
		return NULL;
	request.init_ns = difference_if_known(request.init_ns, playback->from_ns);
	request.issue_ns = difference_if_known(request.issue_ns, playback->from_ns);
	request.complete_ns = difference_if_known(request.complete_ns, playback->from_ns);
	unpacked->parts = NULL;
	return ledger_add(player->ledger, &request);
}

static struct error *play_call(const struct player *player, struct file_call call)
{
	struct playback *playback = player->playback;
	if (player->adds_early || !player->correlator ||
	    (known(call.end_ns) && call.end_ns < playback->from_ns))
		return NULL;
	if (call_time_ns(&call) > playback->end_ns) {
		/* As at the end of any recording, an open that has not returned is no row. */
		if (!known(call.start_ns) || call.start_ns > playback->end_ns ||
		    call.type == CALL_OPEN)
			return NULL;
		call.end_ns = call.cpu_ns = call.ready_ns = call.result = UNKNOWN;
	}
	call.start_ns = difference_if_known(call.start_ns, playback->from_ns);
	call.end_ns = difference_if_known(call.end_ns, playback->from_ns);
	playback->call_count++;
	return correlator_add(player->correlator, &call, 1);
}

static struct error *play_mark(const struct player *player, const struct captured_mark *mark)
{
	const struct playback *playback = player->playback;
	if (player->adds_early || mark->time_ns < playback->from_ns ||
	    mark->time_ns > playback->end_ns)
		return NULL;
	return store_put_mark(playback->store, mark->time_ns - playback->from_ns, mark->text);
}

static struct error *play_segment(struct player *player, struct unpacker rows)
{
	struct window_row row = { 0 };
	struct error *error = NULL;
	while (!error && rows.at < rows.end) {
		error = unpack_row(&rows, &row);
		if (!error)
			error = row.tag == ROW_MARK ? play_mark(player, &row.mark) :
				row.tag == ROW_CALL ? play_call(player, row.call) :
						      play_request(player, &row.request);
	}
	free(row.request.parts);
	return error;
}

static struct error *advance(struct player *player)
{
	const struct playback *playback = player->playback;
	/* Short of the end, which the unfinished requests must still reach. */
	int64_t horizon_ns = MIN(player->played_ns, playback->end_ns - 1) - playback->from_ns;
	/* Or else a disk could seem busy for longer than the trace lasts. */
	if (horizon_ns >= -1 && !TAKE_VALUE(player->is_in_span, true)) {
		TRY(ledger_advance(player->ledger, -1));
		ledger_restart_busy(player->ledger);
	}
	TRY(ledger_advance(player->ledger, horizon_ns));
	return player->correlator ? correlator_advance(player->correlator, horizon_ns) : NULL;
}

static struct error *play_segments(struct player *player, bool adds_early)
{
	struct playback *playback = player->playback;
	player->adds_early = adds_early;
	player->played_ns = -1;
	vector_for_each(segment, &playback->image->segments) {
		if (playback->too_large)
			break;
		TRY(play_segment(player, segment->rows));
		player->played_ns =
			MAX(player->played_ns, MIN(segment->facts.horizon_ns, playback->end_ns));
		if (adds_early)
			continue;
		TRY(advance(player));
		TRY(playback_measure(playback));
	}
	return NULL;
}

struct error *playback_run(struct playback *playback)
{
	struct player player = { playback, store_ledger_sink(playback->store) };
	AUTO(ledger_free) struct ledger *ledger = NULL;
	TRY(ledger_new(&(struct ledger_sink){ &player, store_rows_in_span, .never_corrects = true },
		       &ledger));
	player.ledger = ledger;
	TRY(ledger_advance(ledger, playback->image->facts.whole_from_ns - 1 - playback->from_ns));
	if (playback->image->facts.file_io)
		TRY(store_open_correlator(playback->store, &player.correlator));
	TRY(store_names(playback));
	TRY(play_segments(&player, true));
	TRY(play_segments(&player, false));
	if (playback->too_large)
		return NULL;
	int64_t span_ns = playback->end_ns - playback->from_ns;
	TRY(ledger_finish(ledger, span_ns));
	return player.correlator ? correlator_finish(player.correlator, span_ns) : NULL;
}
