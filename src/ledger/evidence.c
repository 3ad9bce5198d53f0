#include "ledger/evidence.h"

#include "base/cleanup.h"

/* Other threads share a slot. */
#define MAX_SLOT_SEARCH 128

struct error *evidence_init(struct evidence *evidence)
{
	evidence->file_systems = MAP_OF(uint32_t, struct file_system_users);
	evidence->sums = MAP_OF(uint64_t, int64_t);
	evidence->allowance = MAX_ALLOWANCE;
	evidence->waits = calloc(KEPT_WAITS, sizeof(*evidence->waits));
	return evidence->waits ? io_history_init(&evidence->ios) : error_no_memory();
}

void evidence_free(struct evidence *evidence)
{
	io_history_free(&evidence->ios);
	free(evidence->waits);
	map_free(&evidence->file_systems);
	map_free(&evidence->sums);
	vector_free(&evidence->charges);
	vector_free(&evidence->explained);
	vector_free(&evidence->links);
}

struct error *evidence_add_io(struct evidence *evidence, const struct ledger_row *row)
{
	evidence->allowance = MIN(evidence->allowance + ALLOWANCE_PER_ROW, MAX_ALLOWANCE);
	return io_history_add(&evidence->ios, row);
}

/* Suspending a volume may freeze any file system, whoever froze that before. */
static void forget_freezers(struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->file_systems.count; i++) {
		struct file_system_users *users = map_value_at(&evidence->file_systems, i);
		if (*(const uint32_t *)map_key_at(&evidence->file_systems, i))
			users->freezer.process = 0;
	}
}

static void note_thaw(struct evidence *evidence, uint32_t device, int64_t time_ns)
{
	struct file_system_users *users = map_get(&evidence->file_systems, &device);
	if (users && !users->thawed_ns)
		users->thawed_ns = time_ns;
}

struct error *evidence_add_wait(struct evidence *evidence, const struct io_wait *wait,
				int64_t end_ns)
{
	if (wait->state == WAIT_SUMMED)
		return NULL;
	evidence->allowance = MIN(evidence->allowance + ALLOWANCE_PER_ROW, MAX_ALLOWANCE);
	uint64_t *latest = &evidence->latest_waits[wait->tid % WAIT_THREAD_SLOTS];
	struct past_wait *past = &evidence->waits[++evidence->wait_count % KEPT_WAITS];
	*past = (struct past_wait){ *wait, TAKE_VALUE(*latest, evidence->wait_count) };
	past->wait.end_ns = end_ns;
	if (wait->reason == REASON_FROZEN && wait->state != WAIT_UNFINISHED) {
		note_thaw(evidence, wait_device(wait), end_ns);
		if (wait->volume)
			note_thaw(evidence, 0, end_ns);
	}
	bool shows_committer = wait->reason == REASON_JOURNAL_COMMIT && wait_device(wait) &&
			       wait->waker.is_kernel_thread && !wait->waker.work;
	if (!shows_committer && !(wait->traits & WAIT_WHILE_FREEZING))
		return NULL;
	if (wait->traits & WAIT_WHILE_FREEZING && !wait_device(wait))
		forget_freezers(evidence);
	struct file_system_users *users =
		map_put(&evidence->file_systems, &(uint32_t){ wait_device(wait) }, NULL);
	if (!users)
		return error_no_memory();
	if (shows_committer)
		users->committer = wait->waker;
	if (!(wait->traits & WAIT_WHILE_FREEZING))
		return NULL;
	if (users->freezer.process != wait->process)
		users->contested_ns = users->frozen_ns;
	users->freezer = (struct waker){ wait->process, wait->thread };
	users->frozen_ns = end_ns + 1;
	users->thawed_ns = 0;
	return NULL;
}

struct file_system_users evidence_users_of(const struct evidence *evidence, uint32_t device)
{
	const struct file_system_users *users = map_get(&evidence->file_systems, &device);
	return users ? *users : (struct file_system_users){ 0 };
}

const struct io_wait *evidence_previous_wait(const struct evidence *evidence,
					     const struct io_wait *wait)
{
	uint64_t serial = evidence->latest_waits[wait->tid % WAIT_THREAD_SLOTS];
	for (int step = 0;
	     step < MAX_SLOT_SEARCH && serial && evidence->wait_count - serial < KEPT_WAITS;
	     step++) {
		const struct past_wait *past = &evidence->waits[serial % KEPT_WAITS];
		if (past->wait.tid == wait->tid && past->wait.state != WAIT_UNFINISHED)
			return &past->wait;
		serial = past->previous;
	}
	return NULL;
}
