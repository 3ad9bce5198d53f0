/* Threads read batches side by side, and take turns at each listener in the order of the batches.
 */
#include "explain/replay.h"

#include <pthread.h>

#include "query/parallel.h"

#define BATCH_IOS 8192
#define LOOK_AHEAD_IOS 8

struct turns {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	int64_t next_to_read, next_to_take[MAX_LISTENERS];
	bool has_failed;
};

struct player {
	const struct replay *replay;
	struct turns *turns;
	VECTOR(struct io) batch;
};

static struct error *take_row(void *target, const struct io_row *row)
{
	struct player *player = target;
	const struct filter *filter = player->replay->filter;
	const int64_t *field = row->field;
	int64_t end_ns = plausible(field[IO_TIME], -FARTHEST, FARTHEST, 0);
	int64_t since_init_ns = plausible(field[IO_SINCE_INIT], 0, LONGEST_NS, UNKNOWN);
	int64_t since_issue_ns = plausible(field[IO_SINCE_ISSUE], 0, since_init_ns, UNKNOWN);
	bool is_in_range = field[IO_ID] >= filter->first_id && field[IO_ID] <= filter->last_id &&
			   filter_reaches(filter, row);
	return vector_push(
		&player->batch,
		(struct io){
			.id = field[IO_ID],
			.end_ns = end_ns,
			.init_ns = difference_if_known(end_ns, since_init_ns),
			.queue_ns = difference_if_known(since_init_ns, since_issue_ns),
			.volume_ns = plausible(field[IO_VOLUME_TIME], 0, LONGEST_NS, 0),
			.service_ns = plausible(field[IO_SERVICE], 0, LONGEST_NS, 0),
			.busy_ns = plausible(field[IO_BUSY], 0, LONGEST_NS, 0),
			.size_bytes = plausible(field[IO_SIZE], 0, LARGEST_BYTES, 0),
			.offset_bytes = plausible(field[IO_OFFSET], 0, FARTHEST, UNKNOWN),
			.file_offset_bytes = plausible(field[IO_FILE_OFFSET], 0, FARTHEST, UNKNOWN),
			.seek_bytes = plausible(field[IO_SEEK], -FARTHEST, FARTHEST, UNKNOWN),
			.context = player->replay->names->contexts[field[IO_CONTEXT]],
			.place = field[IO_FILE], /* until find_places() */
			.weight = (float)row->weight,
			.is_earliest = !row->merged,
			.is_in_range = is_in_range,
			.is_selected = is_in_range && filter_admits(filter, row),
			.found_disk_busy = field[IO_QD_INIT] > 0,
		});
}

/* Apart from the scan, so that the lookups of many files wait for memory side by side. */
static void find_places(struct player *player)
{
	vector_for_each(io, &player->batch)
		io->place = place_of_io(player->replay->names, &io->context, io->place);
}

static struct error *play_to(const struct player *player, const struct listener *listener)
{
	const struct io *ios = player->batch.items;
	size_t count = player->batch.count;
	bool looks_ahead =
		listener->look_ahead && player->replay->names->place_count >= MAP_PREFETCH_COUNT;
	for (size_t i = 0; i < count; i++) {
		if (looks_ahead && i + 2 * LOOK_AHEAD_IOS < count)
			listener->look_ahead(listener->target, &ios[i + LOOK_AHEAD_IOS],
					     &ios[i + 2 * LOOK_AHEAD_IOS]);
		TRY(listener->take(listener->target, &ios[i]));
	}
	return NULL;
}

/* False if another thread has failed, so that the turn will never come. */
static bool await_turn(struct turns *turns, size_t listener, int64_t batch)
{
	pthread_mutex_lock(&turns->lock);
	while (turns->next_to_take[listener] != batch && !turns->has_failed)
		pthread_cond_wait(&turns->changed, &turns->lock);
	bool goes_on = !turns->has_failed;
	pthread_mutex_unlock(&turns->lock);
	return goes_on;
}

static void end_turn(struct turns *turns, size_t listener, bool has_failed)
{
	pthread_mutex_lock(&turns->lock);
	turns->next_to_take[listener]++;
	turns->has_failed |= has_failed;
	pthread_cond_broadcast(&turns->changed);
	pthread_mutex_unlock(&turns->lock);
}

static struct error *play_batches(struct player *player, struct trace *trace)
{
	const struct replay *replay = player->replay;
	struct scan scan = filter_scan(replay->filter);
	scan.fields =
		BIT(IO_ID) | BIT(IO_TIME) | BIT(IO_SINCE_INIT) | BIT(IO_SIZE) | replay->fields;
	scan.parts = PARTS_AS_ROWS;
	scan.backwards = true;
	scan.visit = take_row;
	scan.target = player;
	for (;;) {
		int64_t batch =
			__atomic_fetch_add(&player->turns->next_to_read, 1, __ATOMIC_RELAXED);
		scan.last_id = replay->last_id - batch * BATCH_IOS;
		scan.first_id = MAX(scan.last_id - BATCH_IOS + 1, replay->first_id);
		if (scan.last_id < scan.first_id)
			return NULL;
		player->batch.count = 0;
		TRY(trace_scan(trace, &scan));
		find_places(player);
		for (size_t i = 0; i < replay->listener_count; i++) {
			if (!await_turn(player->turns, i, batch))
				return NULL;
			TRY(play_to(player, &replay->listeners[i]));
			end_turn(player->turns, i, false);
		}
	}
}

static struct error *play(void *item, struct trace *trace)
{
	struct player *player = item;
	struct error *error = play_batches(player, trace);
	if (error)
		end_turn(player->turns, 0, true);
	vector_free(&player->batch);
	return error;
}

struct error *replay_run(const struct replay *replay)
{
	struct turns turns = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
	struct player players[MAX_THREADS];
	size_t count = threads_for_rows(replay->last_id - replay->first_id + 1);
	for (size_t i = 0; i < count; i++)
		players[i] = (struct player){ replay, &turns };
	return run_in_parallel(replay->filter->source->trace, players, sizeof(*players), count,
			       play);
}
