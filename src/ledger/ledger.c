#include "ledger/ledger.h"

#include "base/map.h"
#include "base/sort.h"
#include "ledger/history.h"

#define BLOCK_ENTRIES 1024
#define ROWS_PER_STORE 256
/* Sorts unfinished requests last. */
#define NEVER INT64_MAX

struct disk {
	uint32_t id;
	struct timeline timeline;
	struct history history;
};

/* A request that is not yet stored. It never moves, since timelines point at its seek_bytes. */
struct entry {
	struct request request;
	union {
		struct disk *disk; /* NULL if it reached none */
		struct entry *next_free;
	};
	int64_t seek_bytes;
	int64_t joined_ns; /* the queue; UNKNOWN for a late request, until its disk is replayed */
	bool reported_again;
};

struct waiting {
	int64_t time_ns, init_ns;
	struct entry *entry;
};

struct report_key {
	int64_t disk, init_ns, issue_ns, offset_bytes;
};

struct ledger {
	struct ledger_sink sink;
	int64_t horizon_ns;
	int64_t last_io_id;
	struct map disks; /* id to struct disk * */
	struct disk *recent_disk;
	VECTOR(struct waiting) waiting;
	struct map reports; /* struct report_key to struct entry * */
	int64_t newest_report_ns;
	VECTOR(struct entry *) blocks;
	struct entry *free_entries;
};

struct error *ledger_new(const struct ledger_sink *sink, struct ledger **result)
{
	*result = malloc(sizeof(**result));
	if (!*result)
		return error_no_memory();
	**result = (struct ledger){
		.sink = *sink,
		.horizon_ns = UNKNOWN,
		.disks = MAP_OF(uint32_t, struct disk *),
		.reports = MAP_OF(struct report_key, struct entry *),
		.newest_report_ns = UNKNOWN,
	};
	return NULL;
}

static struct disk *disk_at(const struct ledger *ledger, size_t index)
{
	return *(struct disk **)map_value_at(&ledger->disks, index);
}

static struct entry *report_at(const struct ledger *ledger, size_t index)
{
	return *(struct entry **)map_value_at(&ledger->reports, index);
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	for (size_t i = 0; i < ledger->disks.count; i++) {
		struct disk *disk = disk_at(ledger, i);
		timeline_free(&disk->timeline);
		history_free(&disk->history);
		free(disk);
	}
	vector_for_each(block, &ledger->blocks) {
		for (size_t i = 0; i < BLOCK_ENTRIES; i++)
			free((*block)[i].request.parts);
		free(*block);
	}
	map_free(&ledger->disks);
	map_free(&ledger->reports);
	vector_free(&ledger->waiting);
	vector_free(&ledger->blocks);
	free(ledger);
}

size_t ledger_waiting(const struct ledger *ledger)
{
	return ledger->waiting.count;
}

static struct error *find_disk(struct ledger *ledger, uint32_t id, struct disk **result)
{
	if (!ledger->recent_disk || ledger->recent_disk->id != id) {
		struct disk **slot = map_get(&ledger->disks, &id);
		if (!slot) {
			AUTO_FREE struct disk *disk = malloc(sizeof(*disk));
			slot = disk ? map_put(&ledger->disks, &id, NULL) : NULL;
			if (!slot)
				return error_no_memory();
			*disk = (struct disk){ .id = id, .timeline.head_bytes = UNKNOWN };
			*slot = TAKE(disk);
		}
		ledger->recent_disk = *slot;
	}
	*result = ledger->recent_disk;
	return NULL;
}

static void release_entry(struct ledger *ledger, struct entry *entry)
{
	if (entry->request.parts)
		free(TAKE(entry->request.parts));
	entry->next_free = ledger->free_entries;
	ledger->free_entries = entry;
}

static struct error *add_block(struct ledger *ledger)
{
	TRY(vector_reserve(&ledger->blocks, ledger->blocks.count + 1));
	struct entry *block = calloc(BLOCK_ENTRIES, sizeof(*block));
	if (!block)
		return error_no_memory();
	ledger->blocks.items[ledger->blocks.count++] = block;
	for (size_t i = 0; i + 1 < BLOCK_ENTRIES; i++)
		block[i].next_free = &block[i + 1];
	ledger->free_entries = block;
	return NULL;
}

static struct disk_events request_events(const struct request *request)
{
	return disk_events_of(request->io_type, request->state,
			      (struct disk_events){ request->init_ns, request->issue_ns,
						    request->offset_bytes, request->size_bytes });
}

static void invalidate_if_played(struct ledger *ledger, struct disk *disk,
				 const struct disk_events *events)
{
	int64_t first_ns = known(events->init_ns) ? events->init_ns : events->issue_ns;
	if (known(first_ns) && first_ns <= ledger->horizon_ns)
		history_invalidate(&disk->history, first_ns, ledger->horizon_ns);
}

/* Makes an entry for a request that the ledger has not heard of, and schedules its events. */
static struct error *enter(struct ledger *ledger, const struct request *request,
			   struct entry **result)
{
	if (!ledger->free_entries)
		TRY(add_block(ledger));
	struct entry *entry = *result = ledger->free_entries;
	ledger->free_entries = entry->next_free;
	entry->disk = NULL;
	entry->seek_bytes = UNKNOWN;
	if (!request->disk)
		return NULL;
	TRY(find_disk(ledger, request->disk, &entry->disk));
	struct disk_events events = request_events(request);
	if (!ledger->sink.never_corrects)
		invalidate_if_played(ledger, entry->disk, &events);
	else if (known(events.init_ns))
		events.init_ns = MAX(events.init_ns, ledger->horizon_ns + 1);
	entry->joined_ns = events.init_ns > ledger->horizon_ns ? events.init_ns : UNKNOWN;
	return timeline_expect(&entry->disk->timeline, &events, ledger->horizon_ns,
			       &entry->seek_bytes);
}

static struct report_key report_key(const struct request *request)
{
	return (struct report_key){ request->disk, request->init_ns, request->issue_ns,
				    request->offset_bytes };
}

static struct entry *take_report(struct ledger *ledger, const struct request *request)
{
	if (request->init_ns > ledger->newest_report_ns || request->state == STATE_PARTIAL)
		return NULL;
	struct report_key key = report_key(request);
	struct entry **slot = map_get(&ledger->reports, &key);
	if (!slot || (*slot)->request.size_bytes != request->size_bytes ||
	    (*slot)->request.io_type != request->io_type)
		return NULL;
	struct entry *entry = *slot;
	map_remove(&ledger->reports, &key);
	return entry;
}

static struct error *check_times(const struct ledger *ledger, const struct request *request)
{
	int64_t time_ns = request_time_ns(request);
	if (!known(time_ns) || request->init_ns > time_ns || request->issue_ns > time_ns ||
	    (known(request->issue_ns) && request->init_ns > request->issue_ns))
		return error_new("a request has no times, or they run backwards");
	if (known(request->complete_ns) && time_ns <= ledger->horizon_ns)
		return error_new("a request came after later ones were stored");
	if ((request->state == STATE_COMPLETE && !known(request->complete_ns)) ||
	    (request->state == STATE_UNFINISHED && known(request->complete_ns)))
		return error_new("a request's state does not match its times");
	return NULL;
}

struct error *ledger_add(struct ledger *ledger, const struct request *request)
{
	AUTO_FREE struct part *parts = request->parts;
	TRY(check_times(ledger, request));
	struct entry *entry = take_report(ledger, request);
	if (!entry)
		TRY(enter(ledger, request, &entry));
	entry->request = *request;
	entry->request.parts = TAKE(parts);
	int64_t time_ns = request->state == STATE_UNFINISHED ?
				  NEVER :
				  MAX(request_time_ns(request), ledger->horizon_ns + 1);
	return vector_push(&ledger->waiting, (struct waiting){ time_ns, request->init_ns, entry });
}

struct error *ledger_report_in_flight(struct ledger *ledger, const struct request *requests,
				      size_t count)
{
	for (const struct request *request = requests; count--; request++) {
		if (!request->disk || !known(request->init_ns) || request->state == STATE_PARTIAL)
			continue;
		struct report_key key = report_key(request);
		bool added;
		struct entry **slot = map_put(&ledger->reports, &key, &added);
		if (!slot)
			return error_no_memory();
		if (added) {
			TRY(enter(ledger, request, slot));
			(*slot)->request = *request;
			(*slot)->request.parts = NULL;
			ledger->newest_report_ns = MAX(ledger->newest_report_ns, request->init_ns);
		}
		(*slot)->reported_again = true;
	}
	return NULL;
}

void ledger_settle_in_flight(struct ledger *ledger)
{
	for (size_t i = ledger->reports.count; i--;) {
		struct entry *entry = report_at(ledger, i);
		if (TAKE_VALUE(entry->reported_again, false))
			continue;
		struct disk_events events = request_events(&entry->request);
		struct report_key key = report_key(&entry->request);
		struct timeline *timeline = &entry->disk->timeline;
		timeline_withdraw(timeline, entry->joined_ns, &entry->seek_bytes);
		if (!ledger->sink.never_corrects)
			invalidate_if_played(ledger, entry->disk, &events);
		else if (entry->joined_ns <= ledger->horizon_ns)
			queue_complete(&timeline->queue, entry->joined_ns, ledger->horizon_ns,
				       &(struct derived){ 0 });
		map_remove(&ledger->reports, &key);
		release_entry(ledger, entry);
	}
}

static struct error *derive_row(struct entry *entry, struct ledger_row *row)
{
	if (!entry->disk) {
		row->derived = (struct derived){
#define DERIVED(...) UNKNOWN,
#include "schema/disk_io.def"
		};
		return NULL;
	}
	struct derived *derived = &row->derived;
	TRY(timeline_derive(&entry->disk->timeline, entry->joined_ns, row->time_ns,
			    entry->request.state, derived));
	derived->seek_bytes = entry->seek_bytes;
	if (entry->joined_ns > entry->request.init_ns) {
		derived->qd_init = derived->ibca = derived->iacb = derived->iaca = UNKNOWN;
		if (derived->service_ns == row->time_ns - entry->joined_ns)
			derived->service_ns = UNKNOWN;
	}
	return NULL;
}

static inline bool waiting_before(const void *left, const void *right)
{
	const struct waiting *a = left, *b = right;
	return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->init_ns < b->init_ns;
}

static struct error *store_rows(struct ledger *ledger, int64_t until_ns, int64_t end_ns)
{
	TRY(sort_nearly_sorted(ledger->waiting.items, ledger->waiting.count, sizeof(struct waiting),
			       waiting_before));
	const struct waiting *waiting = ledger->waiting.items;
	size_t stored = 0;
	for (;;) {
		struct ledger_row rows[ROWS_PER_STORE];
		size_t count = 0;
		for (; count < ROWS_PER_STORE && stored + count < ledger->waiting.count; count++) {
			const struct waiting *next = &waiting[stored + count];
			if (next->time_ns > until_ns)
				break;
			rows[count].io_id = ++ledger->last_io_id;
			rows[count].time_ns = MIN(next->time_ns, end_ns);
			rows[count].request = &next->entry->request;
			TRY(derive_row(next->entry, &rows[count]));
		}
		if (!count)
			break;
		TRY(ledger->sink.store(ledger->sink.target, rows, count));
		while (count--)
			release_entry(ledger, waiting[stored++].entry);
	}
	vector_drop_front(&ledger->waiting, stored);
	return NULL;
}

static struct error *expect_again(struct disk *disk, struct entry *entry, int64_t after_ns)
{
	if (entry->disk != disk)
		return NULL;
	struct disk_events events = request_events(&entry->request);
	entry->joined_ns = events.init_ns;
	return timeline_expect(&disk->timeline, &events, after_ns, &entry->seek_bytes);
}

static struct error *replay(struct ledger *ledger, struct disk *disk)
{
	int64_t from_ns;
	TRY(history_rewind(&disk->history, &disk->timeline, &from_ns));
	vector_for_each(waiting, &ledger->waiting)
		TRY(expect_again(disk, waiting->entry, from_ns));
	for (size_t i = 0; i < ledger->reports.count; i++)
		TRY(expect_again(disk, report_at(ledger, i), from_ns));
	TRY(history_replay(&disk->history, &disk->timeline, &ledger->sink, disk->id));
	return timeline_sort(&disk->timeline);
}

static struct error *advance(struct ledger *ledger, int64_t until_ns, int64_t horizon_ns)
{
	for (size_t i = 0; i < ledger->disks.count; i++)
		TRY(timeline_sort(&disk_at(ledger, i)->timeline));
	TRY(store_rows(ledger, until_ns, horizon_ns));
	ledger->horizon_ns = horizon_ns;
	for (size_t i = 0; i < ledger->disks.count; i++) {
		struct disk *disk = disk_at(ledger, i);
		if (disk->history.wrong && disk->history.replay_due_ns <= until_ns)
			TRY(replay(ledger, disk));
		TRY(timeline_play_to(&disk->timeline, horizon_ns));
		TRY(history_save(&disk->history, &disk->timeline, horizon_ns, ledger->last_io_id));
	}
	return NULL;
}

struct error *ledger_advance(struct ledger *ledger, int64_t horizon_ns)
{
	return horizon_ns > ledger->horizon_ns ? advance(ledger, horizon_ns, horizon_ns) : NULL;
}

void ledger_restart_busy(struct ledger *ledger)
{
	for (size_t i = 0; i < ledger->disks.count; i++)
		queue_restart_busy(&disk_at(ledger, i)->timeline.queue, ledger->horizon_ns + 1);
}

struct error *ledger_finish(struct ledger *ledger, int64_t end_ns)
{
	for (size_t i = 0; i < ledger->reports.count; i++)
		report_at(ledger, i)->reported_again = false;
	ledger_settle_in_flight(ledger);
	/* A request may have joined the queue just past the horizon. */
	return advance(ledger, NEVER,
		       MAX(end_ns, ledger->horizon_ns + ledger->sink.never_corrects));
}
