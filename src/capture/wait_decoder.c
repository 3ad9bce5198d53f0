#include "capture/wait_decoder.h"

#include "base/cleanup.h"

static struct io_wait wait_of(const struct decoder *decoder, const struct wait_facts *facts)
{
	struct io_wait wait = {
		.start_ns = decoder_time(decoder, facts->start_ns),
		.end_ns = decoder_time(decoder, facts->end_ns),
		.wait_ns = UNKNOWN,
		.wait_count = 1,
		.completion_ns = decoder_time(decoder, facts->completion_ns),
		.process = ACTOR_PROCESS(facts->actor),
		.thread = ACTOR_THREAD(facts->actor),
		.file = facts->file,
		.ticket = facts->ticket,
		.disk = facts->disk,
		.volume = facts->volume,
		.queued_disk = facts->queued_disk,
		.completion_disk = facts->completion_disk,
		.tid = facts->tid,
		.work = facts->work,
		.waker = { ACTOR_PROCESS(facts->waker), ACTOR_THREAD(facts->waker),
			   facts->waker_file, facts->waker_work,
			   facts->flags & WAKER_IS_KERNEL_THREAD, facts->waker_tid },
		.state = !facts->end_ns			   ? WAIT_UNFINISHED :
			 facts->flags & SLEEP_BEFORE_START ? WAIT_PARTIAL :
							     WAIT_COMPLETE,
		.traits = facts->flags & SLEEP_OF_KERNEL_THREAD ? WAIT_BY_KERNEL_THREAD : 0,
	};
	if (known(wait.end_ns)) {
		wait.end_ns = MAX(wait.end_ns, wait.start_ns);
		wait.wait_ns = wait.end_ns - wait.start_ns;
	}
	return wait;
}

/* Stacks of other threads leave out a lock's own code, so its release is the better sign. */
static bool is_for_lock(const struct wait_facts *facts, const struct sleep_site *site,
			enum waking waking)
{
	if (site->reason == REASON_JOURNAL_COMMIT || site->reason == REASON_JOURNAL_ACCESS ||
	    site->reason == REASON_FROZEN)
		return false;
	if (site->is_guess && waking == WAKING_TASK &&
	    (facts->flags & WAKER_OWNS_INODE || site->reason == REASON_READ))
		return true;
	return site->shows_lock || waking == WAKING_UNLOCK || waking == WAKING_CONTENDER;
}

static void set_reason(struct io_wait *wait, const struct wait_facts *facts,
		       const struct sleep_site *site, enum waking waking)
{
	if (facts->flags & SLEEP_FOR_EVENTS) {
		wait->reason = REASON_DIRECT_IO;
		wait->traits |= WAIT_FOR_EVENTS | (waking == WAKING_TIMEOUT ? WAIT_TIMED_OUT : 0);
		return;
	}
	wait->traits |= site->traits;
	bool has_disk = facts->disk || facts->volume || wait->completion_disk || facts->file;
	if (!site->reason && site->is_guess && wait->completion_disk) {
		wait->reason = REASON_OTHER;
	} else if (!site->reason || (site->needs_disk && !has_disk)) {
		wait->reason = REASON_UNKNOWN;
	} else if (is_for_lock(facts, site, waking)) {
		wait->reason = REASON_LOCK;
		wait->traits |= WAIT_ON_HOLDER;
	} else {
		wait->reason = facts->flags & SLEEP_ON_SUSPENDED ? REASON_FROZEN : site->reason;
	}
}

static struct error *find_waking(struct decoder *decoder, const struct wait_record *record,
				 enum waking *waking)
{
	const struct wait_facts *facts = &record->facts;
	*waking = WAKING_TASK;
	if (facts->flags & WAKER_OWNS_INODE)
		return NULL;
	TRY(wait_sites_find_waking(&decoder->wait_sites, record->waker_frames,
				   MAX(record->waker_bytes, 0) / sizeof(__u64), waking));
	/* Its stack may be cut short of the interrupt. */
	if (facts->flags & WAKER_IS_IN_NO_CALL &&
	    (*waking == WAKING_TASK || *waking == WAKING_END_IO))
		*waking = WAKING_INTERRUPT;
	return NULL;
}

static struct error *identify_devices(struct decoder *decoder, struct io_wait *wait,
				      int64_t time_ns)
{
	TRY(identify_device(decoder, time_ns, true, &wait->disk));
	TRY(identify_device(decoder, time_ns, true, &wait->queued_disk));
	TRY(identify_device(decoder, time_ns, true, &wait->completion_disk));
	return identify_device(decoder, time_ns, false, &wait->volume);
}

/* The recorder's own waits, and the kernel's for it, must not keep it writing. */
static struct error *add_wait(struct decoder *decoder, const struct io_wait *wait)
{
	decoder->batch->eventful |= !(wait->traits & (WAIT_BY_KERNEL_THREAD | WAIT_BY_RECORDER));
	decoder->counters.waits += !(wait->traits & WAIT_ONLY_EVIDENCE);
	return vector_push(&decoder->batch->waits, *wait);
}

/* *site is NULL if the sleep is neither a row nor evidence. */
static struct error *outline_wait(struct decoder *decoder, const struct wait_record *record,
				  struct io_wait *wait, struct wait_site **site)
{
	const struct wait_facts *facts = &record->facts;
	enum waking waking;
	*wait = wait_of(decoder, facts);
	TRY(find_waking(decoder, record, &waking));
	if (waking != WAKING_COMPLETION) {
		wait->completion_ns = UNKNOWN;
		wait->completion_disk = 0;
	}
	TRY(wait_sites_find(&decoder->wait_sites, record->sleeper_frames,
			    MAX(record->sleeper_bytes, 0) / sizeof(__u64), site));
	set_reason(wait, facts, &(*site)->sleep, waking);
	bool has_waker =
		waking == WAKING_TASK || waking == WAKING_UNLOCK || waking == WAKING_END_IO;
	if (!has_waker || (facts->flags & WAKER_OWNS_INODE && wait->reason != REASON_LOCK))
		wait->waker = (struct waker){ 0 };
	/* Only the completion made it seem to concern a recorded disk. */
	if (facts->completion_ns && waking != WAKING_COMPLETION &&
	    !(facts->flags & SLEEP_ON_RECORDED) && decoder->devices.chosen.count)
		wait->reason = REASON_UNKNOWN;
	if (is_recorder(decoder, wait->process))
		wait->traits |= WAIT_BY_RECORDER;
	/* A freezer's sleep is sent however short it is, and whatever its disk. */
	bool is_unasked = facts->flags & SLEEP_MAY_FREEZE &&
			  ((known(wait->wait_ns) && wait->wait_ns < decoder->wait_threshold_ns) ||
			   (!(facts->flags & SLEEP_ON_RECORDED) && decoder->devices.chosen.count));
	if (wait->reason && !is_unasked)
		return NULL;
	wait->traits |= WAIT_ONLY_EVIDENCE;
	if (!(wait->traits & WAIT_WHILE_FREEZING))
		*site = NULL;
	return NULL;
}

struct error *decode_wait(struct decoder *decoder, const struct wait_record *record)
{
	if (record->sleeper_bytes <= 0) {
		decoder->counters.losses[LOSS_WAITS]++;
		return NULL;
	}
	struct io_wait wait;
	struct wait_site *site;
	TRY(outline_wait(decoder, record, &wait, &site));
	if (!site)
		return NULL;
	wait.stack = site->stack_id;
	TRY(wait_sites_name(&decoder->wait_sites, site, decoder->batch));
	TRY(identify_devices(decoder, &wait, MAX(record->facts.start_ns, record->facts.end_ns)));
	return add_wait(decoder, &wait);
}

struct error *decode_short_waits(struct decoder *decoder, const struct short_waits_record *record)
{
	struct io_wait wait = {
		.end_ns = decoder_time(decoder, record->end_ns),
		.wait_ns = record->sum & SHORT_TIME_MASK,
		.wait_count = record->sum >> SHORT_COUNT_SHIFT,
		.completion_ns = UNKNOWN,
		.process = ACTOR_PROCESS(record->actor),
		.thread = ACTOR_THREAD(record->actor),
		.disk = record->disk,
		.state = WAIT_SUMMED,
		.traits = record->is_kernel_thread ? WAIT_BY_KERNEL_THREAD : 0,
	};
	if (!wait.wait_count)
		return NULL;
	wait.start_ns = MIN(decoder_time(decoder, record->start_ns), wait.end_ns);
	wait.traits |= is_recorder(decoder, wait.process) ? WAIT_BY_RECORDER : 0;
	TRY(identify_devices(decoder, &wait, record->start_ns));
	return add_wait(decoder, &wait);
}

/* NULL past the last. */
static const struct wait_record *record_at(const probe_output *records, size_t index)
{
	const struct wait_record *first = (const void *)records->items;
	return index < records->count / sizeof(*first) ? first + index : NULL;
}

struct error *decode_sleepers(struct decoder *decoder, const probe_output *records)
{
	AUTO_MAP struct map ended = MAP_OF(int64_t[2], bool);
	vector_for_each(wait, &decoder->batch->waits) {
		if (wait->state != WAIT_SUMMED &&
		    !map_put(&ended, (int64_t[]){ wait->start_ns, wait->thread }, NULL))
			return error_no_memory();
	}
	int64_t counted = decoder->counters.waits;
	const struct wait_record *record;
	for (size_t i = 0; (record = record_at(records, i)); i++) {
		struct io_wait wait = wait_of(decoder, &record->facts);
		if (!map_get(&ended, (int64_t[]){ wait.start_ns, wait.thread }))
			TRY(decode_wait(decoder, record));
	}
	decoder->counters.waits = counted;
	return NULL;
}

struct error *outline_sleepers(struct decoder *decoder, const probe_output *records,
			       wait_list *waits)
{
	const struct wait_record *record;
	for (size_t i = 0; (record = record_at(records, i)); i++) {
		struct io_wait wait;
		struct wait_site *site;
		TRY(outline_wait(decoder, record, &wait, &site));
		wait.disk = wait.volume = wait.queued_disk = wait.ticket = 0;
		if (!(wait.traits & WAIT_ONLY_EVIDENCE))
			TRY(vector_push(waits, wait));
	}
	return NULL;
}
