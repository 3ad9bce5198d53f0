#include "stall_fixture.h"

#include "support.h"

/* Each is the id of a process, of its thread and of its file. */
enum {
	DB = 1,
	HOG,
	LATE,
	BYSTANDER,
};

static void add_names(struct batch *batch)
{
	static const char *const names[][2] = { { "db", "/table" },
						{ "hog", "/bulk" },
						{ "late", "/log" },
						{ "bystander", "/other" } };
	OK(vector_push(&batch->devices, (struct device_name){ 1, "sda", true, GIB }));
	for (uint32_t id = DB; id <= BYSTANDER; id++) {
		const char *name = names[id - DB][0];
		OK(vector_push(&batch->processes,
			       (struct captured_process){ { id, 10 * id, name }, UNKNOWN }));
		OK(vector_push(&batch->threads, (struct thread_name){ id, 10 * id, name }));
		OK(vector_push(&batch->files,
			       (struct file_name){ id, id, names[id - DB][1], "/" }));
	}
}

static void add_request(struct batch *batch, uint32_t id, enum io_type type, int64_t init_ns)
{
	struct request request = request_blank();
	request.init_ns = init_ns;
	request.complete_ns = batch->horizon_ns;
	request.issue_ns = request.complete_ns - STALL_STEP_NS;
	request.size_bytes = MIB;
	request.disk = 1;
	request.io_type = type;
	request.origin = (struct origin){ id, id, id, id, .attribution = BY_SUBMITTER };
	OK(vector_push(&batch->requests, request));
}

/* `end_ns` may lie past the batch. */
static void add_wait(struct batch *batch, uint32_t id, enum wait_reason reason, int64_t start_ns,
		     int64_t end_ns)
{
	int64_t now_ns = batch->horizon_ns;
	if (now_ns < start_ns || now_ns > end_ns)
		return;
	struct io_wait wait = {
		start_ns,	UNKNOWN,	  now_ns - start_ns, 1, UNKNOWN, id, id,
		.tid = 10 * id, .reason = reason, WAIT_UNFINISHED
	};
	if (now_ns < end_ns && batch->has_sleepers && wait.wait_ns >= SLEEPER_NS)
		OK(vector_push(&batch->sleepers, wait));
	if (now_ns < end_ns && !batch->has_unfinished)
		return;
	wait.wait_ns = UNKNOWN;
	wait.file = id;
	wait.disk = 1;
	wait.stack = FIRST_WAIT_STACK_ID + reason;
	if (now_ns == end_ns) {
		wait.end_ns = wait.completion_ns = end_ns;
		wait.wait_ns = end_ns - start_ns;
		wait.completion_disk = 1;
		wait.state = WAIT_COMPLETE;
	}
	OK(vector_push(&batch->waits, wait));
	OK(vector_push(&batch->stacks, (struct captured_stack){ wait.stack, "schedule" }));
}

void fill_stall_batch(struct batch *batch, int64_t now_ns, bool with_unfinished)
{
	batch_clear(batch);
	batch->horizon_ns = now_ns;
	batch->has_unfinished = with_unfinished;
	batch->has_sleepers = now_ns % LIST_SLEEPERS_EVERY_NS == 0;
	batch->counters.losses[LOSS_WAITS] = now_ns < 18 * NS_PER_S ? 0 : 7;
	if (now_ns == STALL_STEP_NS)
		add_names(batch);
	if (now_ns > NS_PER_S && now_ns <= 14 * NS_PER_S)
		add_request(batch, now_ns <= 2 * NS_PER_S ? BYSTANDER : HOG, IO_WRITE,
			    now_ns - STALL_STEP_NS);
	if (now_ns == 17 * NS_PER_S)
		add_request(batch, DB, IO_READ, 2 * NS_PER_S);
	add_wait(batch, DB, REASON_READ, 2 * NS_PER_S, 17 * NS_PER_S);
	add_wait(batch, LATE, REASON_FROZEN, 19 * NS_PER_S, INT64_MAX);
	if (now_ns == 18 * NS_PER_S)
		OK(vector_push(&batch->waits,
			       (struct io_wait){ now_ns - 5 * STALL_STEP_NS, now_ns, 3 * NS_PER_MS,
						 6, UNKNOWN, DB, DB, .state = WAIT_SUMMED }));
}
