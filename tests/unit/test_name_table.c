#include <stdio.h>

#include "capture/name_table.h"
#include "support.h"

#define WRITEBACK_NS (70 * NS_PER_S)
#define NAMES_PER_SECOND 200
#define SECONDS 900
#define LAST_FILE (NAMES_PER_SECOND * SECONDS)

/* Stands for the probes: a file's id may be used until it is evicted, and for a writeback after.
 */
static struct {
	struct name_table names;
	int64_t now_ns;
	int64_t evicted_ns[LAST_FILE + 1];
	uint32_t last_id;
	struct batch batch;
} probes;

static bool evict(void *context, const struct cached_name *name, bool urgently)
{
	(void)context, (void)urgently;
	EXPECT_EQUAL(name->kind, NAME_FILE);
	EXPECT_EQUAL(name->hash, name->id * 7);
	bool was_cached = !probes.evicted_ns[name->id];
	if (was_cached)
		probes.evicted_ns[name->id] = probes.now_ns;
	return was_cached;
}

static void begin(void)
{
	name_table_init(&probes.names, (struct name_source){ NULL, evict }, WRITEBACK_NS);
}

static void end(void)
{
	name_table_free(&probes.names);
	vector_free(&probes.batch.requests);
}

static struct short_text path_of(uint32_t id)
{
	struct short_text path;
	snprintf(path.text, sizeof(path.text), "/var/spool/%08u", id);
	return path;
}

static void use_file(uint32_t id)
{
	struct request request = request_blank();
	request.complete_ns = probes.now_ns;
	request.origin.file = id;
	request.disk = 2;
	OK(vector_push(&probes.batch.requests, request));
}

static void pass_a_second(int64_t keep_ns)
{
	struct batch *batch = &probes.batch;
	batch->horizon_ns = probes.now_ns += NS_PER_S;
	for (int i = 0; i < NAMES_PER_SECOND; i++) {
		struct file_name file = { ++probes.last_id, probes.last_id };
		OK(batch_copy_text(batch, path_of(file.id).text, &file.path));
		OK(vector_push(&batch->files, file));
		OK(vector_push(&batch->cached,
			       (struct cached_name){ NAME_FILE, file.id, file.id * 7 }));
		if (file.id % 2)
			OK(vector_push(&batch->deletions, file.identity));
		use_file(file.id);
	}
	OK(name_table_take(&probes.names, batch));
	name_table_tidy(&probes.names, probes.now_ns - keep_ns);
	batch_clear(batch);
}

static void expect_file(uint32_t id)
{
	const struct file_name *file = name_table_file(&probes.names, id);
	if (!file || strcmp(file->path, path_of(id).text) != 0)
		ck_abort_msg("file %u has lost its name at %ld ns", id, probes.now_ns);
	EXPECT_EQUAL(
		name_table_is_deleted(&probes.names, name_table_find(&probes.names, NAME_FILE, id)),
		id % 2);
}

LOOP_TEST(a_name_lasts_while_it_can_be_needed_and_memory_stays_flat, 2)
{
	int64_t keep_seconds = _i ? 200 : 10, max_bytes[3] = { 0 };
	begin();
	for (int second = 0; second < SECONDS; second++) {
		if (second)
			use_file(1);
		pass_a_second(keep_seconds * NS_PER_S);
		expect_file(1);
		for (uint32_t id = 2; id <= probes.last_id; id += 397) {
			if (!probes.evicted_ns[id] ||
			    probes.now_ns - probes.evicted_ns[id] < WRITEBACK_NS ||
			    probes.last_id - id < keep_seconds * NAMES_PER_SECOND)
				expect_file(id);
		}
		max_bytes[second * 3 / SECONDS] =
			MAX(max_bytes[second * 3 / SECONDS], probes.names.bytes);
	}
	EXPECT_EQUAL(max_bytes[2], max_bytes[1]);
	ck_assert_uint_lt(probes.names.entries.count,
			  MAX(keep_seconds + 10, 120) * NAMES_PER_SECOND);
	EXPECT_EQUAL(probes.names.identities.count, probes.names.entries.count);
	EXPECT_EQUAL(probes.names.missed, 0);
	end();
}
END_TEST

static struct error *list_dirty(void *context, name_visitor visit, void *target)
{
	(void)context;
	if (probes.now_ns < 400 * NS_PER_S)
		visit(target, NAME_FILE, 2);
	visit(target, NAME_FILE, 3);
	return NULL;
}

TEST(where_writeback_waits_long_only_dirty_names_do)
{
	name_table_init(&probes.names, (struct name_source){ NULL, evict, list_dirty },
			700 * NS_PER_S);
	for (int second = 1; second < 800; second++) {
		pass_a_second(0);
		ck_assert_int_lt(probes.names.entries.count, INT64_C(135) * NAMES_PER_SECOND);
		if (second < 440 || second > 500)
			EXPECT_EQUAL(!!name_table_file(&probes.names, 2), second < 440);
		if (second < 730 || second > 750)
			EXPECT_EQUAL(!!name_table_file(&probes.names, 3), second < 730);
	}
	end();
}
END_TEST

TEST(names_wait_for_a_stalled_disk)
{
	begin();
	struct request stuck = { .init_ns = 0, .disk = 1 };
	for (int second = 0; second < 400; second++) {
		OK(vector_push(&probes.batch.in_flight, stuck));
		pass_a_second(0);
	}
	expect_file(2);
	for (int second = 0; second < 80; second++)
		pass_a_second(0);
	ck_assert_ptr_null(name_table_file(&probes.names, 2));
	end();
}
END_TEST

TEST(a_full_table_drops_the_oldest_and_counts_their_use)
{
	begin();
	probes.names.max_bytes = 500 * KIB;
	for (int second = 0; second < 60; second++) {
		pass_a_second(60 * NS_PER_S);
		ck_assert_int_le(probes.names.bytes, probes.names.max_bytes);
	}
	ck_assert_int_lt(probes.names.whole_from_ns, 52 * NS_PER_S);
	for (uint32_t id = 1; id <= probes.last_id; id++) {
		if (((id - 1) / NAMES_PER_SECOND + 1) * NS_PER_S >= probes.names.whole_from_ns)
			expect_file(id);
		else
			EXPECT_EQUAL(!name_table_file(&probes.names, id) && probes.evicted_ns[id],
				     true);
	}
	use_file(5);
	pass_a_second(0);
	EXPECT_EQUAL(probes.names.missed, 1);
	end();
}
END_TEST

TEST(a_running_process_keeps_its_id_and_a_repeat_fills_it_in)
{
	begin();
	struct captured_process process = { { 1, getpid(), "first" } };
	OK(vector_push(&probes.batch.processes, process));
	pass_a_second(0);
	process.name = (struct process_name){ 1, getpid(), "second", "a b" };
	OK(vector_push(&probes.batch.processes, process));
	for (int second = 0; second < 200; second++)
		pass_a_second(0);
	ck_assert_ptr_null(name_table_file(&probes.names, 1));
	ck_assert_str_eq(name_table_process(&probes.names, 1)->name, "first");
	ck_assert_str_eq(name_table_process(&probes.names, 1)->command_line, "a b");
	end();
}
END_TEST

/* evict() accepts only files, and a recording without --stacks has nobody to ask. */
LOOP_TEST(the_stack_of_a_wait_comes_and_goes_by_itself, 2)
{
	begin();
	probes.names.max_bytes = _i ? MIB : probes.names.max_bytes;
	struct captured_stack stack = { FIRST_WAIT_STACK_ID, "schedule" };
	struct io_wait wait = { .stack = stack.id };
	struct batch batch = { .waits = { &wait, 1 }, .stacks = { &stack, 1 } };
	OK(name_table_take(&probes.names, &batch));
	int64_t bytes = probes.names.bytes;
	OK(name_table_take(&probes.names, &batch));
	EXPECT_EQUAL(probes.names.bytes, bytes);
	for (int second = 0; second < (_i ? 50 : 80); second++)
		pass_a_second(0);
	ck_assert_ptr_null(name_table_find(&probes.names, NAME_STACK, stack.id));
	OK(name_table_take(&probes.names, &batch));
	ck_assert_ptr_nonnull(name_table_find(&probes.names, NAME_STACK, stack.id));
	/* A lower id that was never named is not one that was dropped. */
	wait.stack = 5;
	OK(name_table_take(&probes.names, &batch));
	EXPECT_EQUAL(probes.names.missed, 0);
	end();
}

TEST(a_late_name_of_a_container_leaves_the_rest_of_its_process)
{
	const struct process_name repeats[] = {
		{ 5, 812, "postgres", .role = "initializing", .container_pid = 7 },
		{ 5, 812, "postgres", .role = "backend", .container_pid = 7 },
		{ 5, UNKNOWN, .pod = "orders-0" },
	};
	begin();
	for (size_t i = 0; i < ARRAY_SIZE(repeats); i++) {
		AUTO_BATCH struct batch batch = { 0 };
		OK(vector_push(&batch.processes, (struct captured_process){ repeats[i] }));
		if (!i)
			OK(vector_push(&batch.cached, (struct cached_name){ NAME_PROCESS, 5, 99 }));
		OK(name_table_take(&probes.names, &batch));
	}
	const struct name_entry *entry = name_table_find(&probes.names, NAME_PROCESS, 5);
	EXPECT_EQUAL(entry->cached.hash, 99);
	EXPECT_EQUAL(entry->name.process.pid, 812);
	EXPECT_EQUAL(entry->name.process.container_pid, 7);
	ck_assert_str_eq(entry->name.process.role, "backend");
	ck_assert_str_eq(entry->name.process.pod, "orders-0");
	end();
}
