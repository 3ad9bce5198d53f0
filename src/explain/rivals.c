#include "explain/rivals.h"

#define MIN_BULK_BYTES (8 * MIB)

/* Two tasks are compared as the widest groups that tell them apart. */
enum breadth {
	AS_PROGRAM,
	AS_PROCESS,
	AS_POOL,
	AS_THREAD,
	BREADTH_COUNT,
};

struct party {
	uint32_t breadth;
	struct task task;
};

struct pair {
	struct party waiter, culprit;
};

struct loss_to_rival {
	int64_t time_ns, for_lock_ns;
};

struct rivals rivals_empty(void)
{
	return (struct rivals){ MAP_OF(struct party, int64_t),
				MAP_OF(struct pair, struct loss_to_rival) };
}

void rivals_free(struct rivals *rivals)
{
	map_free(&rivals->loads);
	map_free(&rivals->losses);
}

static struct party party_of(struct task task, enum breadth breadth)
{
	return (struct party){ breadth,
			       { task.program, breadth >= AS_PROCESS ? task.process : 0,
				 breadth == AS_POOL ? task.pool : 0,
				 breadth == AS_THREAD ? task.tid : 0 } };
}

static struct pair pair_of(struct task waiter, struct task culprit)
{
	enum breadth breadth = waiter.program != culprit.program ? AS_PROGRAM :
			       waiter.process != culprit.process ? AS_PROCESS :
			       waiter.pool != culprit.pool	 ? AS_POOL :
								   AS_THREAD;
	return (struct pair){ party_of(waiter, breadth), party_of(culprit, breadth) };
}

struct error *rivals_add_load(struct rivals *rivals, struct task task, int64_t bytes)
{
	for (enum breadth breadth = 0; bytes && breadth < BREADTH_COUNT; breadth++) {
		struct party party = party_of(task, breadth);
		int64_t *load = map_put(&rivals->loads, &party, NULL);
		if (!load)
			return error_no_memory();
		*load += bytes;
	}
	return NULL;
}

struct error *rivals_add_loss(struct rivals *rivals, struct task waiter, struct task culprit,
			      int64_t time_ns, bool is_for_lock)
{
	struct pair pair = pair_of(waiter, culprit);
	struct loss_to_rival *loss = map_put(&rivals->losses, &pair, NULL);
	if (!loss)
		return error_no_memory();
	add_capped(&loss->time_ns, time_ns);
	add_capped(&loss->for_lock_ns, is_for_lock ? time_ns : 0);
	return NULL;
}

static int64_t load_of(const struct rivals *rivals, struct party party)
{
	const int64_t *load = map_get(&rivals->loads, &party);
	return load ? *load : 0;
}

static struct loss_to_rival loss_of(const struct rivals *rivals, struct pair pair)
{
	const struct loss_to_rival *loss = map_get(&rivals->losses, &pair);
	return loss ? *loss : (struct loss_to_rival){ 0 };
}

static enum standing victim_with_load(int64_t own_bytes, int64_t other_bytes)
{
	return own_bytes >= MAX(MIN_BULK_BYTES, other_bytes / 8) ? STANDING_BULK_VICTIM :
								   STANDING_VICTIM;
}

/* No one sibling had most of the time, so those that held it up may be of its own pool. */
static enum standing judge_by_pool(const struct rivals *rivals, struct task waiter)
{
	int64_t own_bytes = load_of(rivals, party_of(waiter, AS_POOL));
	int64_t other_bytes = load_of(rivals, party_of(waiter, AS_PROCESS)) - own_bytes;
	return other_bytes / 2 > own_bytes ? victim_with_load(own_bytes, other_bytes) :
					     STANDING_PEER;
}

enum standing rivals_judge(const struct rivals *rivals, struct task waiter, struct task culprit)
{
	if (waiter.process == culprit.process && !culprit.tid)
		return judge_by_pool(rivals, waiter);
	struct pair pair = pair_of(waiter, culprit);
	struct loss_to_rival lost = loss_of(rivals, pair);
	int64_t caused_ns = loss_of(rivals, (struct pair){ pair.culprit, pair.waiter }).time_ns;
	int64_t own_bytes = load_of(rivals, pair.waiter),
		other_bytes = load_of(rivals, pair.culprit);
	bool is_one_sided = caused_ns < lost.time_ns / 4;
	/* Workers of one name mostly do the same work, and differ by chance. */
	bool are_namesakes = pair.waiter.breadth == AS_PROCESS || pair.waiter.breadth == AS_THREAD;
	int margin = are_namesakes ? 4 : 2;
	enum standing victim = victim_with_load(own_bytes, other_bytes);
	if (other_bytes / margin > own_bytes ||
	    (is_one_sided && lost.for_lock_ns >= lost.time_ns / 2))
		return victim;
	if (own_bytes / margin > other_bytes && (!is_one_sided || caused_ns >= MIN_WAITED_NS))
		return STANDING_AGGRESSOR;
	if (is_one_sided && !are_namesakes)
		return victim;
	return caused_ns / 4 > lost.time_ns && !are_namesakes ? STANDING_AGGRESSOR : STANDING_PEER;
}
