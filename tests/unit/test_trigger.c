/* Which waits fire a flight recorder's trigger. */
#include "flight/trigger.h"
#include "stall_fixture.h"
#include "support.h"

#define LATENCY_NS (2 * NS_PER_S)
#define WRITEBACK_NS (70 * NS_PER_S)
#define NOW_NS (100 * NS_PER_S)
#define START_NS (NOW_NS - LATENCY_NS)

TEST(a_wait_fires_once_and_before_it_ends)
{
	struct trigger trigger = trigger_new(LATENCY_NS, 1, WRITEBACK_NS);
	AUTO_BATCH struct batch batch = { 0 };
	int fired = 0;
	for (int64_t now_ns = STALL_STEP_NS; now_ns <= STALL_END_NS; now_ns += STALL_STEP_NS) {
		fill_stall_batch(&batch, now_ns, false);
		trigger_take_requests(&trigger, &batch.requests, now_ns);
		trigger_take_waits(&trigger, &batch, now_ns);
		if (!known(trigger.slow_seen_ns))
			continue;
		fired++;
		EXPECT_EQUAL(trigger.slow_from_ns, 2 * NS_PER_S);
		EXPECT_EQUAL(now_ns, 5 * NS_PER_S);
		ck_assert_str_eq(trigger.reason, "a thread waited on storage for over 2.00 s");
		trigger_reset(&trigger, now_ns);
	}
	EXPECT_EQUAL(fired, 1);
}

/* The wait ends now, as does a request of process 1 that has these flags. */
static bool fires(struct io_wait wait, int64_t saved_ns, uint16_t flags)
{
	struct trigger trigger = trigger_new(LATENCY_NS, 1, WRITEBACK_NS);
	trigger_reset(&trigger, saved_ns);
	struct captured_process processes[] = { { { 1, 1, "db" } },

						{ { 3, 3, "ioledger" } } };
	trigger_take_waits(&trigger, &(struct batch){ .processes = { processes, 2 } }, 0);
	struct request request = {
		.complete_ns = NOW_NS, .origin.process = 1, .disk = 1, .flags = flags
	};
	wait.end_ns = wait.completion_ns = NOW_NS;
	trigger_take_waits(&trigger, &(struct batch){ { &request, 1 }, .waits = { &wait, 1 } },
			   NOW_NS);
	return known(trigger.slow_seen_ns) && trigger.is_slow_wait;
}

#define FIRES(...) fires((struct io_wait){ __VA_ARGS__ }, UNKNOWN, 0)

TEST(only_a_long_wait_of_another_program_fires)
{
	ck_assert(FIRES(START_NS, .process = 1));
	ck_assert(FIRES(START_NS, .process = 0));
	ck_assert(!FIRES(START_NS + 1, .process = 1));
	ck_assert(!FIRES(START_NS, .process = 1, .state = WAIT_SUMMED));
	ck_assert(!FIRES(START_NS, .process = 1, .traits = WAIT_ONLY_EVIDENCE));
	ck_assert(!FIRES(START_NS, .process = 1, .traits = WAIT_BY_RECORDER));
	ck_assert(!FIRES(START_NS, .process = 3));
}

TEST(a_sleep_for_events_fires_only_for_its_own_throttled_io)
{
	struct io_wait wait = { START_NS, .process = 1, .traits = WAIT_FOR_EVENTS };
	ck_assert(!fires(wait, UNKNOWN, 1 << FLAG_THROTTLED));
	wait.completion_disk = 1;
	ck_assert(fires(wait, UNKNOWN, 1 << FLAG_THROTTLED));
	ck_assert(!fires(wait, UNKNOWN, 0));
	wait.process = 4;
	ck_assert(!fires(wait, UNKNOWN, 1 << FLAG_THROTTLED));
}

TEST(what_a_snapshot_may_have_caused_does_not_fire)
{
	struct io_wait wait = { START_NS, .process = 1 };
	ck_assert(!fires(wait, START_NS, 0));
	ck_assert(fires(wait, START_NS - 1, 0));
	wait.traits = WAIT_BY_KERNEL_THREAD;
	ck_assert(!fires(wait, START_NS - WRITEBACK_NS, 0));
	ck_assert(fires(wait, START_NS - WRITEBACK_NS - 1, 0));
}
