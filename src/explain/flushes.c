/*
 * Who makes the disk empty its cache, how often, and at what cost. A flush has no file, so it goes
 * with the one that its thread last wrote synchronously: in a replay, the next such write.
 */
#include "base/percentile.h"
#include "explain/topic.h"

#define MANY_SYNCS 50
#define MIN_PER_SECOND 2
#define MIN_FOR_RATE 10
#define LITTLE_BYTES MIB
#define NO_FILE UINT32_MAX

struct account {
	int64_t count, timed_count, io_time_ns, slowest_ns, busy_ns;
	int64_t journal_count, journal_bytes; /* that it forced */
	int64_t last_id;		      /* of those journal writes */
	int64_t data_bytes;
	int64_t first_ns, last_ns;
	VECTOR(int64_t) latencies; /* kept only for the tables */
};

struct account_key {
	uint32_t process;
	uint32_t detail; /* a thread or a place, by the map */
};

struct flushes {
	struct explanation *explanation;
	struct account *processes;
	uint16_t *sync_disks; /* by process: where its next sync went */
	struct map unplaced;  /* by thread: what awaits its file */
	struct map files;
	int64_t unselected_count;
};

static void begin(void *state)
{
	struct flushes *flushes = state;
	flushes->unplaced = flushes->files = MAP_OF(struct account_key, struct account);
	size_t count = flushes->explanation->names.processes.count;
	flushes->processes = topic_array(flushes->explanation, count, sizeof(*flushes->processes));
	flushes->sync_disks =
		topic_array(flushes->explanation, count, sizeof(*flushes->sync_disks));
}

static bool is_used(const struct account *account)
{
	return account->count || account->journal_bytes;
}

static struct error *absorb(struct account *account, const struct account *other)
{
	account->first_ns =
		is_used(account) ? MIN(account->first_ns, other->first_ns) : other->first_ns;
	account->last_ns =
		is_used(account) ? MAX(account->last_ns, other->last_ns) : other->last_ns;
	account->count += other->count;
	account->timed_count += other->timed_count;
	account->io_time_ns += other->io_time_ns;
	account->slowest_ns = MAX(account->slowest_ns, other->slowest_ns);
	account->busy_ns += other->busy_ns;
	/* Several parts of one request count once. */
	bool is_same = other->last_id && other->last_id == account->last_id;
	account->journal_count += other->journal_count - is_same;
	account->last_id = other->last_id ? other->last_id : account->last_id;
	account->journal_bytes += other->journal_bytes;
	vector_for_each(latency, &other->latencies)
		TRY(vector_push(&account->latencies, *latency));
	return NULL;
}

static struct error *absorb_under(struct map *map, struct account_key key,
				  const struct account *other)
{
	struct account *account = map_put(map, &key, NULL);
	return account ? absorb(account, other) : error_no_memory();
}

static struct error *take_sync(struct flushes *flushes, const struct io *io)
{
	struct account one = { .busy_ns = io->busy_ns,
			       .first_ns = io_start_ns(io),
			       .last_ns = io->end_ns };
	if (io->context.io_type == IO_FLUSH) {
		one.count = 1;
		one.timed_count = known(io->init_ns) && io->context.is_completed;
		one.io_time_ns = one.slowest_ns = one.timed_count ? io->end_ns - io->init_ns : 0;
		one.latencies.items = &one.io_time_ns;
		one.latencies.count =
			one.timed_count && flushes->explanation->topic == TOPIC_FLUSHES;
	} else {
		one.journal_count = 1;
		one.last_id = io->id;
		one.journal_bytes = io->size_bytes;
	}
	TRY(absorb(&flushes->processes[io->context.process], &one));
	flushes->sync_disks[io->context.process] = io->context.disk;
	if (io->context.process == NO_PROCESS)
		return NULL;
	return absorb_under(&flushes->unplaced,
			    (struct account_key){ io->context.process, io->context.thread }, &one);
}

/* What a selected flush was for does not depend on the rest of the selection. */
static struct error *take_data(struct flushes *flushes, const struct io *io)
{
	struct account *process = &flushes->processes[io->context.process];
	bool counts =
		io->is_selected || (io->is_in_range && is_used(process) &&
				    flushes->sync_disks[io->context.process] == io->context.disk);
	process->data_bytes += counts ? io->size_bytes : 0;
	if (!io->context.is_awaited || !place_path(&flushes->explanation->names, io->place) ||
	    !is_used(process))
		return NULL;
	struct account_key thread = { io->context.process, io->context.thread };
	struct account_key file = { io->context.process, io->place };
	struct account *waiting = map_get(&flushes->unplaced, &thread);
	if (waiting) {
		TRY(absorb_under(&flushes->files, file, waiting));
		vector_free(&waiting->latencies);
		map_remove(&flushes->unplaced, &thread);
	}
	struct account *account = map_get(&flushes->files, &file);
	if (account && counts)
		account->data_bytes += io->size_bytes;
	return NULL;
}

static struct error *take(void *state, const struct io *io)
{
	const struct io_context *context = &io->context;
	bool is_write = context->io_type == IO_WRITE;
	struct flushes *flushes = state;
	flushes->unselected_count += context->io_type == IO_FLUSH && !io->is_selected;
	if (context->io_type == IO_FLUSH ||
	    (is_write && context->kind == KIND_JOURNAL && context->is_forced))
		return io->is_selected ? take_sync(flushes, io) : NULL;
	if (is_write && context->kind != KIND_JOURNAL && context->kind != KIND_METADATA)
		return take_data(flushes, io);
	return NULL;
}

/* A disk with no write cache gets no flushes: there only the journal shows an fsync. */
static int64_t sync_count(const struct account *account)
{
	return account->count ? account->count : account->journal_count;
}

static double per_second(const struct account *account, int64_t count)
{
	return (double)count * NS_PER_S / (double)MAX(account->last_ns - account->first_ns, 1);
}

static void describe_file(struct flushes *flushes, uint32_t process, struct finding *finding)
{
	struct explanation *explanation = flushes->explanation;
	int64_t max_count = 0;
	for (size_t i = 0; i < flushes->files.count; i++) {
		const struct account_key *key = map_key_at(&flushes->files, i);
		const struct account *file = map_value_at(&flushes->files, i);
		int64_t count =
			flushes->processes[process].count ? file->count : file->journal_count;
		if (key->process == process && key->detail != NO_FILE && count > max_count) {
			max_count = count;
			finding->path = place_path(&explanation->names, key->detail);
		}
	}
	int64_t all = sync_count(&flushes->processes[process]);
	if (max_count >= all / 4 && max_count)
		add_evidence(finding, "%s of them came after a write to %s.",
			     max_count == all ? "All" : percent_text(explanation, max_count, all),
			     name_text(explanation, "the file", finding->path));
	else
		finding->path = NULL;
}

static struct error *report_process(struct flushes *flushes, uint32_t process)
{
	struct explanation *explanation = flushes->explanation;
	const struct account *account = &flushes->processes[process];
	int64_t count = sync_count(account);
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_FLUSHES, "frequent-flushes", CONCERN_COST, account->busy_ns,
			.process = process_label(explanation, process),
			.arrangement = { "io_type,kind,attribution",
					 "requests,size,io_time:avg,io_time:p99,io_time:max" } },
		&finding));
	const char *pace =
		phrase(explanation, "%s in %s, %s a second",
		       counted(explanation, count, account->count ? "time" : "journal write"),
		       format_duration(account->last_ns - account->first_ns).text,
		       format_count((int64_t)MIN(per_second(account, count) + 0.5, 1e18)).text);
	if (process == NO_PROCESS)
		finding->headline = phrase(
			explanation, "The disk's cache was flushed %s, for no one process.", pace);
	else
		finding->headline =
			phrase(explanation, "%s %s %s.", process_text(explanation, process),
			       account->count ? "flushed the disk's cache" : "forced", pace);
	if (account->timed_count)
		add_evidence(finding, "The flushes took %s on average, %s at worst and %s in all.",
			     format_duration(account->io_time_ns / account->timed_count).text,
			     format_duration(account->slowest_ns).text,
			     format_duration(account->io_time_ns).text);
	if (process == NO_PROCESS) {
		add_evidence(
			finding,
			"Several processes waited for each, or the trace does not say who did.");
	} else {
		if (account->data_bytes)
			add_evidence(finding, "It wrote only %s of data for each.",
				     format_size(account->data_bytes / count).text);
		describe_file(flushes, process, finding);
	}
	if (account->journal_bytes)
		add_evidence(finding, "It forced %s, of %s.",
			     counted(explanation, account->journal_count, "journal write"),
			     format_size(account->journal_bytes).text);
	describe_process(finding, process);
	TRY(select_types(&finding->selection, "write,flush"));
	return select_process(explanation, &finding->selection, process);
}

static struct error *report_nothing(struct flushes *flushes, int64_t count)
{
	struct explanation *explanation = flushes->explanation;
	struct finding *finding;
	TRY(finding_add(
		explanation,
		(struct finding){
			TOPIC_FLUSHES, "few-flushes", CONCERN_NONE,
			.headline = "No process flushed the disk's cache often for little data.",
			.arrangement = { "process", "requests,io_time:avg,io_time:max" } },
		&finding));
	int64_t all = count + flushes->unselected_count;
	add_evidence(finding, "The disks got %s in %s%s.", counted(explanation, all, "flush"),
		     format_duration(explanation->span_ns).text,
		     count < all ? phrase(explanation, ", of which the selection holds %s",
					  count ? format_count(count).text : "none") :
				   "");
	if (!all)
		add_evidence(finding, "A disk with no write cache gets none, even from fsync.");
	return select_types(&finding->selection, "flush");
}

static bool is_frequent(const struct flushes *flushes, uint32_t process)
{
	const struct account *account = &flushes->processes[process];
	int64_t count = sync_count(account);
	return count >= MANY_SYNCS && per_second(account, count) >= MIN_PER_SECOND &&
	       (process == NO_PROCESS || account->data_bytes / count <= LITTLE_BYTES);
}

static struct error *conclude(void *state)
{
	struct flushes *flushes = state;
	struct explanation *explanation = flushes->explanation;
	for (size_t i = 0; i < flushes->unplaced.count; i++) {
		const struct account_key *key = map_key_at(&flushes->unplaced, i);
		TRY(absorb_under(&flushes->files, (struct account_key){ key->process, NO_FILE },
				 map_value_at(&flushes->unplaced, i)));
	}
	int64_t total = 0;
	for (size_t process = 0; process < explanation->names.processes.count; process++)
		total += flushes->processes[process].count;
	RANK(frequent, MAX_FINDINGS, i, explanation->names.processes.count, is_frequent(flushes, i),
	     flushes->processes[i].busy_ns);
	for_each_ranked(process, &frequent)
		TRY(report_process(flushes, process->index));
	if (!frequent.count)
		TRY(report_nothing(flushes, total));
	if (flushes->processes[NO_PROCESS].count && explanation->topic == TOPIC_FLUSHES)
		TRY(ADD_REMARK(
			&explanation->notes,
			"%s of %s had several waiters, or none that is known, and count for no process",
			format_count(flushes->processes[NO_PROCESS].count).text,
			counted(explanation, total, "flush")));
	return NULL;
}

static struct cell percentile_cell(struct account *account, int64_t percent)
{
	size_t count = account->latencies.count;
	if (!count)
		return (struct cell){ CELL_BLANK };
	return integer_cell(select_value(account->latencies.items, count,
					 percentile_index(count, percent * PERCENT)));
}

static const struct field fields[] = {
	{ "path", "After Writing" },
	{ "process", "Process" },
	{ "count", "Flushes", .unit = UNIT_COUNT },
	{ "count_rate", "Per Second", .unit = UNIT_PER_SECOND },
	{ "io_time_p50", "p50", .unit = UNIT_DURATION },
	{ "io_time_p99", "p99", .unit = UNIT_DURATION },
	{ "io_time_max", "Max", .unit = UNIT_DURATION },
	{ "data_per_flush", "Data Each", .unit = UNIT_BYTES },
	{ "journal_count", "Journal I/Os", .unit = UNIT_COUNT },
	{ "journal", "Journal", .unit = UNIT_BYTES },
};

/* `path` is NULL in the table of processes. */
static struct error *emit_account(const struct flushes *flushes, struct account *account,
				  uint32_t process, const struct cell *path,
				  const struct row_sink *sink)
{
	const struct cell blank = { CELL_BLANK };
	bool has_kinds = flushes->explanation->names.has_kinds;
	const struct cell cells[] = {
		path ? *path : blank,
		process_cell(flushes->explanation, process),
		integer_cell(account->count),
		account->count >= MIN_FOR_RATE ? real_cell(per_second(account, account->count)) :
						 blank,
		percentile_cell(account, 50),
		percentile_cell(account, 99),
		percentile_cell(account, 100),
		process == NO_PROCESS ? blank : ratio_cell(account->data_bytes, account->count),
		integer_cell(has_kinds ? account->journal_count : UNKNOWN),
		integer_cell(has_kinds ? account->journal_bytes : UNKNOWN),
	};
	return sink->row(sink->target, &(struct row){ cells + !path });
}

static struct error *emit_processes(void *state, size_t max_rows, const struct row_sink *sink)
{
	struct flushes *flushes = state;
	RANK(busiest, max_rows, i, flushes->explanation->names.processes.count,
	     is_used(&flushes->processes[i]), sync_count(&flushes->processes[i]));
	TRY(sink->begin(sink->target, fields + 1, ARRAY_SIZE(fields) - 1));
	for_each_ranked(process, &busiest)
		TRY(emit_account(flushes, &flushes->processes[process->index], process->index, NULL,
				 sink));
	return NULL;
}

static struct error *emit_files(void *state, size_t max_rows, const struct row_sink *sink)
{
	struct flushes *flushes = state;
	RANK(busiest, max_rows, i, flushes->files.count, true,
	     sync_count(map_value_at(&flushes->files, i)));
	TRY(BEGIN_TABLE(sink, fields));
	for_each_ranked(file, &busiest) {
		const struct account_key *key = map_key_at(&flushes->files, file->index);
		struct cell path = key->detail == NO_FILE ?
					   text_cell(NULL) :
					   place_cell(flushes->explanation, key->detail);
		TRY(emit_account(flushes, map_value_at(&flushes->files, file->index), key->process,
				 &path, sink));
	}
	return NULL;
}

static void free_accounts(struct map *accounts)
{
	for (size_t i = 0; i < accounts->count; i++)
		vector_free(&((struct account *)map_value_at(accounts, i))->latencies);
	map_free(accounts);
}

static void release(void *state)
{
	struct flushes *flushes = state;
	for (size_t i = 0; flushes->processes && i < flushes->explanation->names.processes.count;
	     i++)
		vector_free(&flushes->processes[i].latencies);
	free_accounts(&flushes->unplaced);
	free_accounts(&flushes->files);
}

const struct topic_steps flushes_topic = {
	sizeof(struct flushes),
	begin,
	take,
	conclude,
	release,
	(const struct table_maker[]){
		{ "flushers",
		  "Flushes, and the journal writes that each process forced",
		  emit_processes,
		  { "process", "requests,io_time:p50,io_time:p99,io_time:max" },
		  "flush" },
		{ "flushed-files", "The same, by the file that the thread had last written",
		  emit_files },
		{ "syncs", "The calls that asked for durability, as their callers felt them",
		  .arrangement = { "process,path",
				   "count,count:rate,thread_time:p50,thread_time:p99,thread_time:max,thread_time",
				   "-thread_time" },
		  .table = TABLE_FILE_IO,
		  .condition = "io_type GLOB '*sync*' OR (io_type = 'write' AND flags = 'sync')" },
		{ NULL },
	},
};
