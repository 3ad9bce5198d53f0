#include "ledger/verdict.h"

#include "ledger/thread_ids.h"

/* Links cost more than waits do, so a wait has one of each kind for each millisecond. */
#define MIN_LINKS 4
#define MAX_LINKS 1024

/* A party is a process. The waiter itself, and the limit on its own I/O, are parties apart. */
#define PARTY_SELF (UINT64_C(1) << 32)
#define PARTY_LIMIT (UINT64_C(2) << 32)

enum aspect {
	ASPECT_PARTY,
	ASPECT_THREAD,
	ASPECT_FILE,
	ASPECT_WORK,
	ASPECT_VIA,
};

/* 0 for nobody. */
static uint64_t party_of(const struct io_wait *wait, const struct charge *charge)
{
	bool is_own = charge->process == wait->process;
	if (charge->is_throttled && (is_own || !charge->via))
		return PARTY_LIMIT;
	/* Where the thread is not known, a sibling must not be accused. */
	return is_own && charge->process &&
			       (!charge->thread || is_same_thread(charge->thread, wait->thread)) ?
		       PARTY_SELF :
		       charge->process;
}

struct heaviest {
	uint64_t value;
	int64_t time_ns, all_ns; /* its own, and that of all values but 0 */
};

/* The value of an aspect that has the most time, among one party's charges or among all parties. */
static struct error *find_heaviest(struct evidence *evidence, const struct io_wait *wait,
				   enum aspect aspect, uint64_t party, struct heaviest *heaviest)
{
	*heaviest = (struct heaviest){ 0 };
	map_clear(&evidence->sums);
	int64_t *sum_ns = NULL;
	uint64_t last = 0;
	vector_for_each(charge, &evidence->charges) {
		const uint64_t values[] = { party_of(wait, charge), charge->thread, charge->file,
					    charge->work, charge->via };
		uint64_t value = values[aspect];
		if (!value || (aspect != ASPECT_PARTY && values[ASPECT_PARTY] != party))
			continue;
		if (value != last && !(sum_ns = map_put(&evidence->sums, &value, NULL)))
			return error_no_memory();
		last = value;
		*sum_ns += charge->time_ns;
		heaviest->all_ns += charge->time_ns;
		if (*sum_ns > heaviest->time_ns) {
			heaviest->value = value;
			heaviest->time_ns = *sum_ns;
		}
	}
	return NULL;
}

static struct error *list_links(struct evidence *evidence, const struct io_wait *wait,
				uint64_t party)
{
	int64_t room = MIN(MAX(wait->wait_ns / NS_PER_MS, MIN_LINKS), MAX_LINKS);
	int64_t counts[2] = { 0 };
	vector_for_each(charge, &evidence->charges) {
		bool is_culprits = party && party_of(wait, charge) == party;
		if (charge->io_id && (charge->is_awaited || is_culprits) &&
		    counts[charge->is_awaited]++ < room)
			TRY(vector_push(&evidence->links,
					(struct wait_link){ charge->io_id, charge->is_awaited }));
	}
	return NULL;
}

/* A thread, a file and the rest are named only if they have most of the party's time. */
static struct error *describe(struct evidence *evidence, const struct io_wait *wait,
			      struct heaviest party, struct culprit *culprit)
{
	uint32_t values[ASPECT_VIA + 1];
	for (enum aspect aspect = ASPECT_THREAD; aspect <= ASPECT_VIA; aspect++) {
		struct heaviest heaviest;
		TRY(find_heaviest(evidence, wait, aspect, party.value, &heaviest));
		values[aspect] = heaviest.time_ns > party.time_ns / 2 ? heaviest.value : 0;
	}
	uint32_t process = party.value == PARTY_SELF ? wait->process : party.value;
	*culprit = (struct culprit){
		process,
		values[ASPECT_THREAD],
		values[ASPECT_FILE],
		values[ASPECT_VIA] == process ? 0 : values[ASPECT_VIA],
		values[ASPECT_WORK],
		party.value == PARTY_SELF ? RELATION_SELF :
		process == wait->process  ? RELATION_SIBLING :
					    RELATION_OTHER,
		party.time_ns,
	};
	vector_for_each(charge, &evidence->charges)
		culprit->size_bytes +=
			party_of(wait, charge) == party.value ? charge->size_bytes : 0;
	return NULL;
}

struct error *judge_charges(struct evidence *evidence, struct io_wait *wait,
			    struct culprit *culprit)
{
	struct heaviest party;
	TRY(find_heaviest(evidence, wait, ASPECT_PARTY, 0, &party));
	/* Whoever is behind the unexplained time may have held it up longer. */
	if (party.time_ns <= wait->wait_ns - party.all_ns)
		party.value = 0;
	if (party.value == PARTY_LIMIT)
		wait->reason = REASON_IO_MAX;
	else if (party.value)
		TRY(describe(evidence, wait, party, culprit));
	if (known(culprit->time_ns))
		culprit->time_ns = MIN(culprit->time_ns, wait->wait_ns);
	return list_links(evidence, wait, party.value);
}
