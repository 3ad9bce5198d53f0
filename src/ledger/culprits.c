#include "ledger/culprits.h"

#include "base/cleanup.h"
#include "ledger/thread_ids.h"
#include "ledger/verdict.h"

/* A queue for one lock is a chain as long as the queue. */
#define MAX_CHAIN 128
#define LONG_WAIT_NS (100 * NS_PER_MS)
/* A pause for dirty data is too short to see many writes end, so earlier ones are looked at too. */
#define DIRTY_SAMPLE_NS (2 * NS_PER_S)
#define DIRTY_SAMPLE_IOS 128
#define MAX_LOOK_BACK 4096
#define MAX_RETRY_NS NS_PER_S
/* Longer than a volume is likely to stay suspended. */
#define SUSPENSION_NS (600 * NS_PER_S)

static bool is_journal_wait(const struct io_wait *wait)
{
	return wait->reason == REASON_JOURNAL_COMMIT || wait->reason == REASON_JOURNAL_ACCESS;
}

/* One wait of a chain, and the part of it that the first one shared. */
struct step {
	struct evidence *evidence;
	const struct io_wait *first, *wait;
	struct span span;
	uint32_t via;
	int depth;
	size_t first_explained; /* its own spans in evidence->explained, the latest first */
	uint32_t disk, file;	/* of the last I/O that it awaited */
	/* The start of the first that it awaited, and the end of the last. */
	int64_t awaited_from_ns, awaited_to_ns;
};

/* How much of a span lies within the step, and is not explained by its waker's waits. */
static int64_t open_time_ns(const struct step *step, struct span span)
{
	span = (struct span){ MAX(span.from_ns, step->span.from_ns),
			      MIN(span.to_ns, step->span.to_ns) };
	int64_t open_ns = MAX(span.to_ns - span.from_ns, 0);
	const struct span *spans = step->evidence->explained.items;
	size_t low = step->first_explained, count = step->evidence->explained.count;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (spans[middle].from_ns >= span.to_ns)
			low = middle + 1;
		else
			high = middle;
	}
	for (; open_ns && low < count && spans[low].to_ns > span.from_ns; low++)
		open_ns -=
			MIN(spans[low].to_ns, span.to_ns) - MAX(spans[low].from_ns, span.from_ns);
	return open_ns;
}

static struct charge charge_for(const struct step *step, const struct served_io *io,
				int64_t time_ns)
{
	return (struct charge){ time_ns,    io->size_bytes, io->io_id, io->process,
				io->thread, io->file,	    step->via, io->io_type };
}

static int64_t share_of(const struct served_io *io, int64_t time_ns)
{
	return io->share == WHOLE_SHARE ? time_ns :
					  (int64_t)((__int128)time_ns * io->share / WHOLE_SHARE);
}

static const struct served_io *visit(const struct step *step, uint64_t age)
{
	step->evidence->allowance--;
	return io_history_at(&step->evidence->ios, age);
}

static bool is_on_device(const struct io_wait *wait, const struct served_io *io)
{
	if (wait->volume)
		return io->volume == wait->volume;
	return io->disk == (wait->disk		  ? wait->disk :
			    wait->completion_disk ? wait->completion_disk :
						    wait->queued_disk);
}

/* A thread also submits what it does for others, such as a commit or their dirty pages. */
static bool is_submitted_by(const struct io_wait *wait, const struct served_io *io)
{
	if (io->process == wait->process)
		return wait->thread && is_same_thread(io->thread, wait->thread) &&
		       (io->attribution != BY_DIRTIER || io->submitter == wait->process);
	return wait->process && io->submitter == wait->process;
}

static bool is_commit_step(const struct served_io *io)
{
	return io->kind == KIND_JOURNAL || io->io_type == IO_FLUSH;
}

static bool is_awaited(const struct evidence *evidence, const struct io_wait *wait,
		       const struct served_io *io)
{
	if (io->end_ns == wait->completion_ns && io->disk == wait->completion_disk)
		return !(wait->traits & WAIT_FOR_EVENTS) || io->process == wait->process ||
		       !io->process;
	/* Its other I/O, such as readahead, may end later than the one that it needed. */
	if (known(wait->completion_ns) && io->end_ns > wait->completion_ns)
		return false;
	bool is_of_file = wait->file && identity_of(&evidence->identities, io->file) ==
						identity_of(&evidence->identities, wait->file);
	if (wait->traits & WAIT_FOR_EVENTS)
		return wait->process && io->process == wait->process &&
		       io->attribution != BY_DIRTIER &&
		       (is_same_thread(io->thread, wait->thread) || !known(wait->completion_ns));
	switch (wait->reason) {
	case REASON_READ:
	case REASON_SWAP:
		return io->io_type == IO_READ &&
		       (is_submitted_by(wait, io) || (is_of_file && io->io_mode != MODE_DIRECT));
	case REASON_WRITEBACK:
		return io->io_type != IO_READ &&
		       (is_of_file || (!wait->file && is_submitted_by(wait, io)) ||
			(io->kind != KIND_DATA && is_submitted_by(wait, io)));
	case REASON_FLUSH:
		return io->io_type == IO_FLUSH && is_on_device(wait, io);
	case REASON_JOURNAL_COMMIT:
	case REASON_JOURNAL_ACCESS:
		return is_submitted_by(wait, io) || (is_commit_step(io) && is_on_device(wait, io));
	default:
		return is_submitted_by(wait, io);
	}
}

/* A flush takes as long as the data in the disk's cache does, so its time goes by bytes written. */
static struct error *charge_cached_writes(const struct step *step, uint64_t flush_age,
					  int64_t *time_ns)
{
	struct evidence *evidence = step->evidence;
	const struct served_io *flush = io_history_at(&evidence->ios, flush_age), *io;
	size_t first = evidence->charges.count;
	double written_bytes = 0;
	for (uint64_t age = flush_age + 1;
	     age < flush_age + MAX_LOOK_BACK && (io = visit(step, age)); age++) {
		if (io->disk != flush->disk)
			continue;
		if (io->io_type == IO_FLUSH)
			break;
		/* A cache is written out by itself within seconds. */
		if (flush->issue_ns - io->end_ns > DIRTY_SAMPLE_NS)
			break;
		if (io->io_type != IO_WRITE)
			continue;
		written_bytes += io->size_bytes;
		TRY(vector_push(&evidence->charges, charge_for(step, io, 0)));
	}
	for (size_t i = first; written_bytes && i < evidence->charges.count; i++) {
		struct charge *charge = &evidence->charges.items[i];
		charge->time_ns =
			(int64_t)((double)*time_ns * (double)charge->size_bytes / written_bytes);
		/* Those that ended during the wait are counted where they were served. */
		charge->size_bytes = 0;
	}
	*time_ns = written_bytes ? 0 : *time_ns;
	return NULL;
}

/* The awaited I/Os that overlap each other, as the scan goes back through them. */
struct awaited_run {
	const struct served_io *last; /* NULL before the first is met */
	int64_t start_ns, issue_ns;
	int64_t own_from_ns; /* an idle disk would have been busy with `last` from here on */
};

static struct error *charge_awaited(struct step *step, struct awaited_run *run, uint64_t age)
{
	struct evidence *evidence = step->evidence;
	const struct served_io *io = io_history_at(&evidence->ios, age);
	struct span served = { io->end_ns - io->served_ns, io->end_ns };
	int64_t idle_ns =
		MIN(io_history_idle_latency_ns(&evidence->ios, io), io->end_ns - io->start_ns);
	int64_t time_ns = 0;
	if (!run->last || io->end_ns <= run->start_ns) {
		*run = (struct awaited_run){ io, io->start_ns, io->issue_ns, io->end_ns - idle_ns };
		if (!step->disk && io->process == step->wait->process)
			step->file = io->file;
		step->disk = step->disk ? step->disk : io->disk;
	} else if (io->disk != run->last->disk) {
		served.from_ns = served.to_ns;
	} else {
		run->start_ns = MIN(run->start_ns, io->start_ns);
		run->issue_ns = MAX(run->issue_ns, io->issue_ns);
	}
	if (io->end_ns == run->last->end_ns && io->disk == run->last->disk)
		time_ns = open_time_ns(step, (struct span){ run->own_from_ns, io->end_ns });
	served.to_ns = MIN(served.to_ns, run->own_from_ns);
	int64_t beyond_ns = open_time_ns(step, served);
	if (beyond_ns && io->io_type == IO_FLUSH)
		TRY(charge_cached_writes(step, age, &beyond_ns));
	step->awaited_from_ns = MIN(step->awaited_from_ns, io->start_ns);
	/* The waker's own wait has it already. */
	if (!open_time_ns(step, (struct span){ io->start_ns, io->end_ns }))
		return NULL;
	struct charge charge = charge_for(step, io, share_of(io, time_ns + beyond_ns));
	charge.is_awaited = true;
	/* One thread may collect the I/O that others submit. */
	if (step->wait->traits & WAIT_FOR_EVENTS)
		charge.thread = step->wait->thread;
	/* What a worker submits for it, or a commit that it shares, is its own. */
	if (io->is_workers || (io->attribution == BY_SEVERAL && is_commit_step(io))) {
		charge.process = step->first->process;
		charge.thread = step->first->thread;
	}
	return vector_push(&evidence->charges, charge);
}

/* io.max had an awaited I/O until it started, so the time since the one before is that limit's. */
static struct error *charge_throttling(const struct step *step, const struct awaited_run *run,
				       int64_t from_ns)
{
	if (!run->last || !run->last->was_throttled)
		return NULL;
	struct charge charge = charge_for(
		step, run->last, open_time_ns(step, (struct span){ from_ns, run->start_ns }));
	charge.size_bytes = charge.io_id = 0;
	charge.is_throttled = true;
	return vector_push(&step->evidence->charges, charge);
}

/*
 * A request that reached the disk later and still ended sooner shows only that the disk works on
 * several at once, so it is not charged.
 */
static struct error *follow_ios(struct step *step)
{
	struct evidence *evidence = step->evidence;
	struct awaited_run run = { 0 };
	const struct served_io *io;
	for (uint64_t age = io_history_age_at(&evidence->ios, step->wait->end_ns);
	     (io = visit(step, age)) && io->end_ns > step->span.from_ns; age++) {
		if (is_awaited(evidence, step->wait, io)) {
			step->awaited_to_ns = MAX(step->awaited_to_ns, io->end_ns);
			if (run.last && io->end_ns <= run.start_ns)
				TRY(charge_throttling(step, &run, io->end_ns));
			TRY(charge_awaited(step, &run, age));
		} else if (run.last && io->disk == run.last->disk && io->end_ns > run.start_ns &&
			   io->issue_ns <= run.issue_ns) {
			struct span served = { MAX(io->end_ns - io->served_ns, run.start_ns),
					       MIN(io->end_ns, run.own_from_ns) };
			int64_t time_ns = open_time_ns(step, served);
			if (time_ns && io->io_type == IO_FLUSH)
				TRY(charge_cached_writes(step, age, &time_ns));
			if (open_time_ns(step, (struct span){ io->end_ns - 1, io->end_ns }) ||
			    time_ns)
				TRY(vector_push(&evidence->charges,
						charge_for(step, io, share_of(io, time_ns))));
		}
	}
	return charge_throttling(step, &run, step->span.from_ns);
}

/* Every request that had the disk kept a place in its queue. */
static struct error *follow_queue(struct step *step)
{
	const struct io_wait *wait = step->wait;
	step->disk = wait->completion_disk ? wait->completion_disk :
		     wait->queued_disk	   ? wait->queued_disk :
					     wait->disk;
	const struct served_io *io;
	for (uint64_t age = io_history_age_at(&step->evidence->ios, wait->end_ns);
	     (io = visit(step, age)) && io->end_ns > step->span.from_ns; age++) {
		int64_t time_ns =
			open_time_ns(step, (struct span){ io->end_ns - io->served_ns, io->end_ns });
		if (io->disk == step->disk && io->end_ns - io->served_ns < step->span.to_ns)
			TRY(vector_push(&step->evidence->charges,
					charge_for(step, io, share_of(io, time_ns))));
	}
	return NULL;
}

/* The data that is being written back shows whose fills the memory. */
static struct error *follow_dirty_data(struct step *step)
{
	struct evidence *evidence = step->evidence;
	size_t first = evidence->charges.count;
	double written_bytes = 0;
	const struct served_io *io;
	uint64_t age = io_history_age_at(&evidence->ios, step->span.to_ns);
	for (int earlier = 0, looked = 0;
	     earlier < DIRTY_SAMPLE_IOS && looked < MAX_LOOK_BACK && (io = visit(step, age)) &&
	     io->end_ns > step->span.from_ns - DIRTY_SAMPLE_NS;
	     age++) {
		bool is_earlier = io->end_ns <= step->span.from_ns;
		looked += is_earlier;
		if (io->io_mode != MODE_WRITEBACK || !is_on_device(step->wait, io))
			continue;
		earlier += is_earlier;
		written_bytes += io->size_bytes;
		step->disk = io->disk;
		struct charge charge = charge_for(step, io, io->size_bytes);
		if (is_earlier)
			charge.size_bytes = charge.io_id = 0;
		TRY(vector_push(&evidence->charges, charge));
	}
	double span_ns = (double)(step->span.to_ns - step->span.from_ns);
	for (size_t i = first; written_bytes && i < evidence->charges.count; i++) {
		int64_t *time_ns = &evidence->charges.items[i].time_ns;
		*time_ns = (int64_t)(span_ns * (double)*time_ns / written_bytes);
	}
	return NULL;
}

static struct error *follow(struct step *step);

static int64_t charged_ns(const struct evidence *evidence, size_t first)
{
	int64_t time_ns = 0;
	for (size_t i = first; i < evidence->charges.count; i++)
		time_ns += evidence->charges.items[i].time_ns;
	return time_ns;
}

/*
 * Charges what held up the waker, from from_ns on. What a holder's own waits leave unexplained is
 * still its doing, unless it was only queued for a lock itself.
 */
static struct error *follow_waker(const struct step *step, struct waker waker, int64_t from_ns,
				  int64_t *held_ns)
{
	struct evidence *evidence = step->evidence;
	int64_t to_ns = step->span.to_ns;
	*held_ns = to_ns - from_ns;
	if (!waker.tid || waker.tid == step->wait->tid)
		return NULL;
	uint64_t serial = evidence->latest_waits[waker.tid % WAIT_THREAD_SLOTS];
	while (serial && to_ns > from_ns) {
		/* It may have been asleep for any of the time that is no longer kept. */
		if (evidence->wait_count - serial >= KEPT_WAITS) {
			int64_t kept_from_ns =
				evidence->waits[(evidence->wait_count + 1) % KEPT_WAITS]
					.wait.end_ns;
			*held_ns -= MAX(MIN(kept_from_ns, to_ns) - from_ns, 0);
			break;
		}
		const struct past_wait *past = &evidence->waits[serial % KEPT_WAITS];
		const struct io_wait *wait = &past->wait;
		serial = past->previous;
		evidence->allowance--;
		if (wait->end_ns <= from_ns)
			break;
		if (wait->tid != waker.tid || wait->work != waker.work || wait->start_ns >= to_ns)
			continue;
		bool is_holder =
			step->wait->traits & WAIT_ON_HOLDER && wait->traits & WAIT_ON_HOLDER;
		struct step next = { evidence,
				     step->first,
				     wait,
				     { MAX(wait->start_ns, from_ns), MIN(wait->end_ns, to_ns) },
				     step->via || is_holder ? step->via : waker.process,
				     step->depth + 1 };
		size_t first = evidence->charges.count;
		if (next.depth < MAX_CHAIN)
			TRY(follow(&next));
		*held_ns -= wait->traits & WAIT_ON_HOLDER ? next.span.to_ns - next.span.from_ns :
							    charged_ns(evidence, first);
		TRY(vector_push(&evidence->explained, next.span));
		to_ns = next.span.from_ns;
	}
	return NULL;
}

static struct error *charge_task(const struct step *step, struct waker task, int64_t time_ns,
				 enum culprit_work work)
{
	return vector_push(&step->evidence->charges,
			   (struct charge){ time_ns, 0, 0, task.process, task.thread, task.file,
					    step->via, work });
}

/* A freezer is seen only if it sleeps, so one from before a thaw does not stand for the next. */
static struct waker present_freezer(const struct file_system_users *users,
				    const struct io_wait *wait)
{
	return users->thawed_ns && users->thawed_ns <= wait->start_ns ? (struct waker){ 0 } :
									users->freezer;
}

/* Whoever suspends a volume does not say which, so it counts only where there is no other. */
static struct error *follow_freeze(const struct step *step)
{
	const struct io_wait *wait = step->wait;
	struct file_system_users own = evidence_users_of(step->evidence, wait_device(wait));
	struct file_system_users volumes = evidence_users_of(step->evidence, 0);
	struct waker freezer =
		wait_device(wait) ? present_freezer(&own, wait) : (struct waker){ 0 };
	bool is_sole =
		!volumes.contested_ns || wait->start_ns - volumes.contested_ns > SUSPENSION_NS;
	if (!freezer.process && wait->volume && !wait->disk &&
	    (is_sole || volumes.freezer.process == wait->waker.process))
		freezer = present_freezer(&volumes, wait);
	return charge_task(step, freezer, step->span.to_ns - step->span.from_ns, CULPRIT_FROZE);
}

static struct error *follow_by_reason(struct step *step)
{
	const struct io_wait *wait = step->wait;
	struct waker waker = wait->waker;
	int64_t held_ns;
	if (wait->traits & WAIT_ON_LIMIT)
		return NULL;
	if (wait->reason == REASON_QUEUE)
		return follow_queue(step);
	if (wait->reason == REASON_DIRTY_THROTTLE)
		return follow_dirty_data(step);
	if (wait->reason == REASON_FROZEN)
		return follow_freeze(step);
	if (wait->traits & WAIT_ON_HOLDER) {
		TRY(follow_waker(step, waker, step->span.from_ns, &held_ns));
		/* A worker releases what others took, as when their I/O ends. */
		return waker.work ? NULL :
				    charge_task(step, waker, MAX(held_ns, 0), CULPRIT_LOCKED);
	}
	if (is_journal_wait(wait)) {
		if (wait->state == WAIT_UNFINISHED && !waker.thread)
			waker = evidence_users_of(step->evidence, wait_device(wait)).committer;
		TRY(follow_waker(step, waker, step->span.from_ns, &held_ns));
		return follow_ios(step);
	}
	TRY(follow_ios(step));
	return follow_waker(step, waker, step->awaited_to_ns, &held_ns);
}

static struct error *follow(struct step *step)
{
	step->first_explained = step->evidence->explained.count;
	step->awaited_from_ns = INT64_MAX;
	step->awaited_to_ns = step->span.from_ns;
	struct error *error = follow_by_reason(step);
	step->evidence->explained.count = step->first_explained;
	return error;
}

/* A thread that is still asleep has no request to show that io.max holds its I/O. */
static bool is_still_throttled(const struct step *step)
{
	const struct io_wait *wait = step->wait;
	if (wait->state != WAIT_UNFINISHED || step->disk || wait->queued_disk)
		return false;
	const struct io_wait *previous = evidence_previous_wait(step->evidence, wait);
	return previous && previous->reason == REASON_IO_MAX && previous->stack == wait->stack;
}

/* A sleep for events may time out again and again while one I/O is stuck. That is one wait. */
static void join_timeouts(const struct evidence *evidence, struct io_wait *wait)
{
	const struct io_wait *previous = evidence_previous_wait(evidence, wait);
	if (previous && previous->traits & WAIT_TIMED_OUT &&
	    previous->traits & WAIT_ONLY_EVIDENCE &&
	    wait->start_ns - previous->end_ns < MAX_RETRY_NS) {
		wait->start_ns = previous->start_ns;
		wait->wait_ns += previous->wait_ns;
	}
}

/* A sleep for events is for storage only if its I/O ended it, and only from when that began. */
static void settle_events(const struct step *step, struct io_wait *wait)
{
	bool was_throttled = false;
	vector_for_each(charge, &step->evidence->charges)
		was_throttled |= charge->is_throttled;
	/* io_uring hands buffered I/O and syncs to threads of the process. */
	if (wait->waker.process == wait->process && charged_ns(step->evidence, 0))
		return;
	bool ends_with_io = known(wait->end_ns) ? known(wait->completion_ns) || wait->waker.work :
						  step->awaited_to_ns == step->span.to_ns;
	if (!step->disk || !ends_with_io) {
		wait->traits |= WAIT_ONLY_EVIDENCE;
	} else if (!was_throttled && step->awaited_from_ns > wait->start_ns) {
		/* It was awake between its timeouts, for the same share of the time throughout. */
		int64_t end_ns = step->span.to_ns;
		wait->wait_ns =
			(int64_t)((__int128)wait->wait_ns * (end_ns - step->awaited_from_ns) /
				  (end_ns - wait->start_ns));
		wait->start_ns = step->awaited_from_ns;
	}
}

struct error *find_culprit(struct evidence *evidence, struct io_wait *wait, int64_t end_ns,
			   struct culprit *culprit)
{
	*culprit = nobody;
	wait->wait_ns = end_ns - wait->start_ns;
	evidence->charges.count = 0;
	if (evidence->allowance <
	    (end_ns - wait->start_ns < LONG_WAIT_NS ? MAX_ALLOWANCE / 2 : 0)) {
		evidence->unfollowed_count++;
		if (wait->traits & WAIT_FOR_EVENTS && !wait->completion_disk)
			wait->traits |= WAIT_ONLY_EVIDENCE;
		return NULL;
	}
	if (wait->traits & WAIT_FOR_EVENTS)
		join_timeouts(evidence, wait);
	struct io_wait ended = *wait;
	ended.end_ns = end_ns;
	struct step step = { evidence, &ended, &ended, { wait->start_ns, end_ns } };
	TRY(follow(&step));
	if (wait->traits & WAIT_FOR_EVENTS)
		settle_events(&step, wait);
	if (step.disk && (!wait->disk || !wait->file))
		wait->disk = step.disk;
	if (!wait->file && !is_journal_wait(wait))
		wait->file = step.file;
	TRY(judge_charges(evidence, wait, culprit));
	if (is_still_throttled(&step))
		wait->reason = REASON_IO_MAX;
	return NULL;
}
