#include "random_trace.h"

#include <errno.h>

#include "base/hash.h"
#include "store/pipeline.h"

enum {
	SDA = 1,
	SDB,
	SDA1,
	KWORKER = 5,
	PROCESS_COUNT = 7,
	WAIT_THRESHOLD_NS = 50000,
	PAGE_BYTES = 4096,
	STEP_NS = 50000, /* between completions, on average */
};

struct maker {
	struct store_writer *store;
	const struct random_trace *recipe;
	uint64_t draws;
};

static int64_t below(struct maker *maker, uint64_t bound)
{
	return hash_mix(hash_mix(maker->recipe->seed + 1, ++maker->draws), 77) % bound;
}

static struct error *put_names(struct maker *maker)
{
	/* One process is stored twice, and two share a name. */
	static const struct process_name processes[PROCESS_COUNT] = {
		{ 1, 811, "postgres", "postgres -D /var/db", "systemd (1)", "postgres",
		  "/system/db" },
		{ 2, 812, "postgres", "postgres: writer", "postgres (811)", "postgres",
		  "/system/db" },
		{ 3, 4100, "rsync", "rsync -a a b", "bash (900)", "ann", "/user/ann" },
		{ 4, 4100, "rsync", "rsync -a a b", "bash (900)", "ann", "/user/ann" },
		{ KWORKER, 77, "kworker/u4:1" },
		{ 6, 5002, NULL },
		{ 7, 6001, "cc1", "cc1 x.c", "make (5990)", "ann", "/user/ann/build", "3f2a" },
	};
	struct store_writer *store = maker->store;
	TRY(store_put_device(store, &(struct device_name){ SDA, "sda", true, 500 * GIB }));
	TRY(store_put_device(store, &(struct device_name){ SDB, "sdb", true, UNKNOWN }));
	TRY(store_put_device(store, &(struct device_name){ SDA1, "sda1", false, UNKNOWN }));
	for (uint32_t i = 0; i < PROCESS_COUNT; i++) {
		TRY(store_put_process(store, &processes[i]));
		TRY(store_put_thread(store, &(struct thread_name){ i + 1, 9000 + i, "worker" }));
	}
	for (uint32_t id = 1; id <= maker->recipe->file_count; id++) {
		char path[96];
		int length = snprintf(path, sizeof(path), "/%s/d%u/e%u", id % 3 ? "var/db" : "home",
				      id % 4, id / 12 % 1000);
		/* Every tenth is a directory, whose own blocks are read. */
		if (id % 10)
			snprintf(path + length, sizeof(path) - length, "/f%u.%s", id,
				 id % 2 ? "log" : "dat");
		TRY(store_put_file(store, &(struct file_name){ id, id, path, "/" }));
	}
	return store_put_deletion(store, 2);
}

static struct origin random_origin(struct maker *maker)
{
	uint32_t file = below(maker, 12) ? 1 + below(maker, maker->recipe->file_count) : 0;
	/* A file has mostly one user, as on a real machine. */
	uint32_t process = (file + !below(maker, 9)) % (PROCESS_COUNT + 1);
	return (struct origin){
		.process = process,
		.thread = process,
		.submitter = file % 2 ? process : KWORKER,
		.file = file,
		.volume = file % 5 ? SDA1 : 0,
		.attribution = file % 2 ? BY_SUBMITTER : BY_DIRTIER,
		.kind = file ? KIND_DATA : KIND_METADATA + below(maker, 2),
		.io_mode = file % 2 ? MODE_DIRECT : MODE_WRITEBACK,
	};
}

static struct error *random_request(struct maker *maker, int64_t now_ns, struct request *request)
{
	int64_t length_ns = 1000 + below(maker, below(maker, 300) ? 6 * STEP_NS : 400 * STEP_NS);
	*request = request_blank();
	request->complete_ns = now_ns;
	request->init_ns = MAX(now_ns - length_ns, 0);
	request->issue_ns = request->init_ns + below(maker, now_ns - request->init_ns + 1) / 4;
	request->origin = random_origin(maker);
	request->disk = request->origin.volume ? SDA : SDB;
	request->io_type =
		below(maker, 30) ? IO_READ + !!((request->origin.file + 1) % 3) : IO_FLUSH;
	request->priority = request->origin.file % 7 ? 0 : 2 << PRIORITY_CLASS_SHIFT | 4;
	if (request->io_type == IO_FLUSH) {
		request->origin = (struct origin){ .process = 1, .attribution = BY_FSYNC };
		request->size_bytes = 0;
		return NULL;
	}
	request->size_bytes = 4096 << below(maker, 4);
	request->offset_bytes = below(maker, 100000000) * 4096;
	request->file_offset_bytes = below(maker, 1000) * 4096;
	if (!below(maker, 200)) {
		request->state = STATE_PARTIAL;
		request->init_ns = UNKNOWN;
	}
	if (below(maker, 25))
		return NULL;
	struct part pieces[] = {
		{ request->origin, 1024, request->offset_bytes + 512, 0 },
		{ random_origin(maker), 512, request->offset_bytes, 8192 },
		{ random_origin(maker), request->size_bytes - 1536, request->offset_bytes + 1536,
		  0 },
	};
	return request_set_parts(request, pieces, ARRAY_SIZE(pieces));
}

/* Two processes keep a disk busy with pages, and flush it now and then. */
static struct error *steady_request(struct maker *maker, int64_t now_ns, struct request *request)
{
	uint32_t process = 1 + below(maker, 2);
	*request = request_blank();
	request->complete_ns = now_ns;
	int64_t length_ns = 1000 + below(maker, (below(maker, 20000) ? 8 : 400) * STEP_NS);
	int64_t queue_ns = below(maker, 8000);
	request->init_ns = MAX(now_ns - length_ns, 0);
	request->issue_ns = MIN(request->init_ns + queue_ns, now_ns);
	request->origin = (struct origin){ process, process, process, .attribution = BY_SUBMITTER };
	request->disk = below(maker, 100) ? SDA : SDB;
	request->io_type = below(maker, 500) ? IO_READ + (process == 2) : IO_FLUSH;
	request->size_bytes = request->io_type == IO_FLUSH ? 0 : PAGE_BYTES;
	if (request->io_type == IO_FLUSH)
		return NULL;
	request->origin.file = 1 + below(maker, maker->recipe->file_count);
	request->origin.kind = KIND_DATA;
	request->file_offset_bytes = below(maker, 16) * PAGE_BYTES;
	request->offset_bytes =
		(int64_t)request->origin.file * 16 * PAGE_BYTES + request->file_offset_bytes;
	if (below(maker, 2000))
		return NULL;
	struct part pieces[] = { { request->origin, 1024, request->offset_bytes, 0 },
				 { request->origin, 3072, request->offset_bytes + 1024, 0 } };
	pieces[1].origin.process = pieces[1].origin.thread = 3 - process;
	return request_set_parts(request, pieces, ARRAY_SIZE(pieces));
}

/* It ends soon after the request, and mostly has to do with it. */
static struct file_call random_call(struct maker *maker, const struct request *request,
				    int64_t now_ns)
{
	enum call_type type = below(maker, 4) ?
				      (request->io_type == IO_READ ? CALL_READ : CALL_WRITE) :
				      1 + below(maker, CALL_TYPE_COUNT - 1);
	bool moves_bytes = type >= CALL_READ && type <= CALL_FAULT;
	int64_t end_ns = now_ns + below(maker, 700);
	int64_t result = below(maker, 50) ? moves_bytes * below(maker, PAGE_BYTES) : -EIO;
	struct file_call call = {
		MAX(request->init_ns, 500) - 500,
		end_ns,
		.cpu_ns = 400,
		.file_offset_bytes = moves_bytes ? request->file_offset_bytes : UNKNOWN,
		.requested_bytes = moves_bytes ? PAGE_BYTES : UNKNOWN,
		.result = result,
		.process = request->origin.process,
		.thread = request->origin.thread,
		.file = request->origin.file,
		.disk = request->disk,
		.volume = request->origin.volume,
		.type = type,
		.kind = KIND_DATA,
		.io_mode = MODE_BUFFERED,
		.is_undisturbed = !below(maker, 3),
	};
	call.ready_ns = call.is_undisturbed ? 0 : below(maker, 100);
	call.slept_for_io = !call.is_undisturbed;
	if (type == CALL_SYNC)
		call.file = call.kind = call.disk = call.volume = 0;
	if (type == CALL_FAULT)
		call.start_ns = call.cpu_ns = call.ready_ns = call.result = UNKNOWN;
	else if (request->state == STATE_UNFINISHED)
		call.end_ns = call.cpu_ns = call.ready_ns = call.result = UNKNOWN;
	return call;
}

/* A stack's id is its reason. */
static struct error *put_wait_stacks(struct store_writer *store)
{
	static const char *const functions[REASON_COUNT][3] = {
		[REASON_READ] = { "ksys_read", "filemap_read", "io_schedule" },
		[REASON_DIRECT_IO] = { "ksys_read", "__iomap_dio_rw", "io_schedule" },
		[REASON_WRITEBACK] = { "do_fsync", "folio_wait_writeback", "io_schedule" },
		[REASON_FLUSH] = { "do_fsync", "blkdev_issue_flush", "submit_bio_wait" },
		[REASON_JOURNAL_COMMIT] = { "do_fsync", "ext4_sync_file", "jbd2_log_wait_commit" },
		[REASON_JOURNAL_ACCESS] = { "ksys_write", "start_this_handle",
					    "wait_transaction_locked" },
		[REASON_DIRTY_THROTTLE] = { "ksys_write", "generic_perform_write",
					    "balance_dirty_pages" },
		[REASON_IO_MAX] = { "ksys_write", "__iomap_dio_rw", "io_schedule" },
		[REASON_QUEUE] = { "ksys_write", "blk_mq_get_tag", "io_schedule" },
		[REASON_LOCK] = { "ksys_write", "down_write", "rwsem_down_write_slowpath" },
		[REASON_FROZEN] = { "ksys_write", "__percpu_down_read", "percpu_rwsem_wait" },
		[REASON_RECLAIM] = { "handle_mm_fault", "shrink_node", "reclaim_throttle" },
		[REASON_SWAP] = { "handle_mm_fault", "do_swap_page", "io_schedule" },
		[REASON_OTHER] = { "ksys_write", "ext4_fc_start_update", "bit_wait" },
	};
	for (int reason = REASON_READ; reason < REASON_COUNT; reason++) {
		char text[160];
		snprintf(text, sizeof(text), "kernel!%s;kernel!%s;kernel!%s", functions[reason][0],
			 functions[reason][1], functions[reason][2]);
		TRY(store_put_stack(store, reason, text));
	}
	return NULL;
}

/* It ends soon after the request, and is mostly a wait of the request's own thread. */
static struct io_wait random_wait(struct maker *maker, const struct request *request,
				  int64_t now_ns)
{
	struct origin origin = below(maker, 4) ? request->origin : random_origin(maker);
	struct io_wait wait = {
		MAX(MAX(request->init_ns, 0) - below(maker, STEP_NS) - WAIT_THRESHOLD_NS, 0),
		now_ns + below(maker, 700),
		.wait_count = 1,
		.completion_ns = UNKNOWN,
		.process = origin.process,
		.thread = origin.thread,
		.tid = origin.thread,
		.traits = origin.process == KWORKER ? WAIT_BY_KERNEL_THREAD : 0,
	};
	if (request->state == STATE_PARTIAL)
		wait.start_ns = MAX(now_ns - STEP_NS, 0);
	if (request->state == STATE_COMPLETE && !below(maker, 10)) {
		wait.state = WAIT_SUMMED;
		wait.wait_count = 1 + below(maker, 400);
		wait.wait_ns = MIN(wait.wait_count * (1 + below(maker, WAIT_THRESHOLD_NS - 1)),
				   wait.end_ns);
		wait.start_ns = MAX(wait.end_ns - 2 * wait.wait_ns, 0);
		return wait;
	}
	wait.stack = wait.reason = REASON_READ + below(maker, REASON_COUNT - REASON_READ);
	if (wait.reason != REASON_RECLAIM && wait.reason != REASON_SWAP) {
		wait.file = origin.file;
		wait.volume = origin.volume;
		wait.disk = origin.volume ? SDA : SDB;
	}
	if (request->state == STATE_UNFINISHED) {
		wait.state = WAIT_UNFINISHED;
		wait.end_ns = UNKNOWN;
		return wait;
	}
	wait.state = wait.start_ns ? WAIT_COMPLETE : WAIT_PARTIAL;
	uint32_t waker = 1 + below(maker, PROCESS_COUNT);
	if (wait.reason == REASON_IO_MAX) {
		wait.traits |= WAIT_ON_LIMIT;
	} else if (wait.reason == REASON_LOCK || wait.reason == REASON_JOURNAL_COMMIT) {
		wait.traits |= wait.reason == REASON_LOCK ? WAIT_ON_HOLDER : 0;
		wait.waker =
			(struct waker){ waker, waker, origin.file, 0, waker == KWORKER, waker };
	} else {
		wait.completion_ns = request->complete_ns;
		wait.completion_disk = request->disk;
	}
	return wait;
}

struct error *fill_random_trace(struct store_writer *store, const struct random_trace *recipe)
{
	/* Waits have draws of their own, so that the I/O is the same without them. */
	struct maker maker = { store, recipe }, wait_maker = { store, recipe, UINT32_MAX };
	AUTO_PIPELINE struct pipeline pipeline = { 0 };
	TRY(pipeline_open(&pipeline, store, recipe->has_calls));
	TRY(put_names(&maker));
	if (recipe->has_waits) {
		TRY(pipeline_store_waits(&pipeline, WAIT_THRESHOLD_NS));
		TRY(put_wait_stacks(store));
	}
	int64_t now_ns = STEP_NS;
	for (int64_t left = recipe->io_count; left > 0; left--) {
		struct request request;
		now_ns += below(&maker, 2 * STEP_NS / 1000 + 1) * 1000;
		TRY((recipe->is_steady ? steady_request : random_request)(&maker, now_ns,
									  &request));
		if (left <= 2 && request.state == STATE_COMPLETE) {
			request.state = STATE_UNFINISHED;
			request.complete_ns = UNKNOWN;
		}
		TRY(pipeline_add_request(&pipeline, &request));
		if (recipe->has_calls)
			TRY(correlator_add(
				pipeline.correlator,
				(struct file_call[]){ random_call(&maker, &request, now_ns) }, 1));
		if (recipe->has_waits &&
		    (left <= 2 || left == recipe->io_count || below(&wait_maker, 2)))
			TRY(wait_ledger_add(
				pipeline.waits,
				(struct io_wait[]){ random_wait(&wait_maker, &request, now_ns) }));
		if (left % 65536 == 0)
			TRY(pipeline_advance(&pipeline, now_ns - 500 * STEP_NS));
	}
	TRY(pipeline_finish(&pipeline, now_ns + 777));
	TRY(store_put_mark(store, now_ns / 4, "warm"));
	TRY(store_put_mark(store, now_ns / 2, "load"));
	return store_commit(store);
}

struct error *make_random_trace(const char *path, const struct random_trace *recipe)
{
	AUTO(store_close) struct store_writer *store = NULL;
	TRY(store_create(&(struct store_options){ .path = path }, &store));
	TRY(fill_random_trace(store, recipe));
	return store_finish(store);
}
