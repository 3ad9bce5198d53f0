#include "explain/wait_advice.h"

static bool is_of_journal(enum wait_reason reason)
{
	return reason == REASON_JOURNAL_COMMIT || reason == REASON_JOURNAL_ACCESS;
}

static const char *against_culprit(struct explanation *explanation,
				   const struct circumstances *facts)
{
	const char *culprit = facts->culprit;
	if (facts->work == CULPRIT_FROZE)
		return "thaw sooner, and sync before freezing so that there is less to write out";
	if (facts->work == IO_DISCARD)
		return facts->is_kernels ?
			       "mount without the discard option, and run fstrim at a quiet time" :
			       "discard at a quiet time or in smaller steps, or lower the disk's discard_max_bytes";
	if (facts->reason == REASON_LOCK)
		return phrase(
			explanation,
			"give the two separate files or directories, or have %s do less in each call",
			culprit);
	if (facts->is_kernels)
		return "let that work finish first, or move it to a quiet time";
	if (facts->reason == REASON_DIRTY_THROTTLE && !facts->is_sibling)
		return phrase(
			explanation,
			"give %s a cgroup of its own with memory.high and io.max, which bound its dirty data, or have it write with O_DIRECT",
			culprit);
	if (facts->is_sibling)
		return phrase(
			explanation,
			"limit the rate of %s in the program's settings%s, or put its files on another disk",
			culprit, facts->work == IO_WRITE ? ", have it sync in smaller steps" : "");
	const char *shorter_queue =
		facts->work == IO_READ ? "lower its priority with ionice under bfq or mq-deadline" :
		facts->work == IO_WRITE && !facts->is_direct ?
					 "lower vm.dirty_bytes so that less is written at once" :
					 "have it keep less I/O in flight";
	return phrase(explanation, "cap %s with io.max, %s, or %s", culprit, shorter_queue,
		      is_of_journal(facts->reason) ?
			      "give the waiter and its journal another disk" :
		      facts->reason == REASON_FLUSH ? "give the waiter another disk" :
						      "protect the waiter with io.latency");
}

static const char *for_own_work(enum wait_reason reason)
{
	if (is_of_journal(reason) || reason == REASON_FLUSH)
		return "sync less often, or use a disk that flushes faster";
	if (reason == REASON_DIRTY_THROTTLE)
		return "write no faster than the disk does; a higher vm.dirty_bytes absorbs only bursts";
	return reason == REASON_READ ? "more memory for the page cache, or a faster disk" : NULL;
}

static const char *advice_text(struct explanation *explanation, const struct circumstances *facts)
{
	switch (facts->cause) {
	case CAUSE_OTHERS:
		return against_culprit(explanation, facts);
	case CAUSE_LIMIT:
		return "raise that limit, which may be set on a parent cgroup; a faster disk would not";
	case CAUSE_MEMORY:
		return "more memory, a higher memory.max or memory.high, or memory.low to protect the waiter";
	case CAUSE_PEERS:
		return facts->reason == REASON_LOCK ?
			       "give each a file or directory of its own" :
			       "run fewer at once, or spread them over disks";
	case CAUSE_SELF:
		return for_own_work(facts->reason);
	default:
		return NULL;
	}
}

void add_advice(struct finding *finding, const struct circumstances *facts)
{
	const char *advice = advice_text(finding->explanation, facts);
	if (advice)
		add_evidence(finding, "What would help: %s.", advice);
}
