#include "capture/sleepers.h"

/* NULL if the slot is free. */
static const volatile struct sleeper_state *sleeper_at(const struct probes *probes, int slot)
{
	const volatile struct sleeper_bucket *bucket = &probes->waits.table[slot / BUCKET_SLOTS];
	return bucket->keys[slot % BUCKET_SLOTS] ? &bucket->states[slot % BUCKET_SLOTS] : NULL;
}

static struct error *search(const struct probes *probes, struct sleeper_search wanted,
			    probe_output *records)
{
	*probes->waits.search = wanted;
	return probes_iterate(probes->waits.visit_thread, records);
}

struct error *sleepers_note_early(const struct probes *probes, int64_t start_ns)
{
	AUTO_VECTOR probe_output nothing = { 0 };
	return probes->waits.table ? search(probes, (struct sleeper_search){ start_ns }, &nothing) :
				     NULL;
}

struct error *sleepers_list(const struct probes *probes, int64_t before_ns, probe_output *records)
{
	for (int slot = 0; probes->waits.table && slot < SLEEPER_BUCKETS * BUCKET_SLOTS; slot++) {
		const volatile struct sleeper_state *state = sleeper_at(probes, slot);
		int64_t asleep_ns = state ? state->asleep_ns : 0;
		/* A server may idle in io_uring for days. */
		if (asleep_ns && asleep_ns < before_ns &&
		    (!(state->flags & SLEEP_FOR_EVENTS) || state->has_queued))
			return search(probes, (struct sleeper_search){ .before_ns = before_ns },
				      records);
	}
	return NULL;
}

struct error *sleepers_send_sums(const struct probes *probes)
{
	for (int slot = 0; probes->waits.table && slot < SLEEPER_BUCKETS * BUCKET_SLOTS; slot++) {
		const volatile struct sleeper_state *state = sleeper_at(probes, slot);
		if (state && state->short_sum)
			TRY(probes_run(probes->waits.send_sum_fd, (uint64_t[2]){ slot },
				       &(uint32_t){ 0 }));
	}
	return NULL;
}
