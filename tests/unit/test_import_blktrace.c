/*
 * Draws requests at random, writes the events that the kernel would have traced for them, and
 * expects the import to find the same requests again.
 */
#include <linux/blktrace_api.h>

#include "brute_force.h"
#include "import/import.h"
#include "store/database.h"
#include "support.h"

#define CPUS 3
#define DISK (8 << 20 | 16)
#define BOOT_NS (5 * NS_PER_S)
#define WORKER 40
#define BYSTANDER 41
#define WRITING BLK_TC_ACT(BLK_TC_WRITE)
#define OF_REQUEST BLK_TC_ACT(BLK_TC_FS)
#define FLUSHING BLK_TC_ACT(BLK_TC_FLUSH)
#define WITH_FUA ((uint32_t)BLK_TC_FUA << BLK_TC_SHIFT)

static struct {
	FILE *files[CPUS];
	bool big_endian, wide;
	uint64_t seed;
	sqlite3 *db;
	sqlite3_stmt *expect;
	int64_t now_ns; /* within one story; stories overlap */
} world;

static int64_t pick(int64_t least, int64_t most)
{
	return least + (int64_t)random_below(&world.seed, most - least + 1);
}

static void put(FILE *file, uint64_t value, int size, bool big_endian)
{
	for (int i = 0; i < size; i++)
		fputc((uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i)), file);
}

/* Writes a record's head to a CPU picked at random. The caller adds the payload. */
static FILE *record(uint32_t action, int pid, int64_t sector, int64_t sectors, int payload_size)
{
	FILE *file = world.files[pick(0, CPUS - 1)];
	bool big = world.big_endian, wide = world.wide;
	put(file, BLK_IO_TRACE_MAGIC | (wide ? 8 : 7), 4, big);
	put(file, 0, 4, big);
	put(file, BOOT_NS + world.now_ns, 8, big);
	put(file, sector, 8, big);
	put(file, sectors * 512, 4, big);
	put(file, wide ? (uint32_t)pid : action, 4, big);
	put(file, wide ? action : (uint32_t)pid, wide ? 8 : 4, big);
	put(file, DISK, 4, big);
	put(file, 0, 6, big);
	put(file, payload_size, 2, big);
	for (int i = 0; wide && i < 12; i++)
		fputc(0, file);
	return file;
}

static int64_t event(uint32_t action, int pid, int64_t sector, int64_t sectors)
{
	world.now_ns += pick(2, 3000);
	record(action, pid, sector, sectors, 0);
	return world.now_ns;
}

static void expect(const char *type, int pid, int64_t sector, int64_t sectors, int64_t init_ns,
		   int64_t issue_ns)
{
	OK(STATEMENT_RUN(world.expect, SQL_TEXT(type), SQL_NUMBER(pid),
			 SQL_NUMBER(sectors ? sector * 512 : UNKNOWN), SQL_NUMBER(sectors * 512),
			 SQL_NUMBER(init_ns), SQL_NUMBER(issue_ns), SQL_NUMBER(world.now_ns)));
}

/* Issues a request and completes it, each perhaps in two steps. Returns the last issue. */
static int64_t serve(uint32_t direction, int64_t sector, int64_t sectors)
{
	direction |= OF_REQUEST;
	if (!pick(0, 9)) {
		event(BLK_TA_ISSUE | direction, WORKER, sector, sectors);
		event(BLK_TA_REQUEUE | direction, WORKER, sector, sectors);
	}
	int64_t issue_ns = event(BLK_TA_ISSUE | direction, WORKER, sector, sectors);
	int64_t first = sectors > 1 && !pick(0, 9) ? pick(1, sectors - 1) : 0;
	if (first)
		event(BLK_TA_COMPLETE | direction, BYSTANDER, sector, first);
	event(BLK_TA_COMPLETE | direction, BYSTANDER, sector + first, sectors - first);
	return issue_ns;
}

static void merged_story(int64_t sector)
{
	int bios = (int)pick(1, 4);
	int64_t starts[4], sizes[4], low = sector, high = sector, init_ns = 0;
	for (int i = 0; i < bios; i++) {
		bool front = pick(0, 1);
		sizes[i] = pick(1, 64);
		starts[i] = front ? low - sizes[i] : high;
		low = MIN(low, starts[i]);
		high = MAX(high, starts[i] + sizes[i]);
		int64_t queued_ns = event(BLK_TA_QUEUE | WRITING, 100 + i, starts[i], sizes[i]);
		init_ns = i ? init_ns : queued_ns;
		event((!i    ? BLK_TA_GETRQ :
		       front ? BLK_TA_FRONTMERGE :
			       BLK_TA_BACKMERGE) |
			      WRITING,
		      100 + i, starts[i], sizes[i]);
	}
	int64_t issue_ns = serve(WRITING, low, high - low);
	for (int i = 0; i < bios; i++)
		expect("write", 100 + i, starts[i], sizes[i], init_ns, issue_ns);
}

static void split_story(int64_t sector)
{
	int64_t pieces = pick(2, 4), init_ns = event(BLK_TA_QUEUE, 101, sector, pieces * 32);
	for (int64_t i = 0; i + 1 < pieces; i++) {
		world.now_ns++;
		FILE *file = record(BLK_TA_SPLIT | __BLK_TA_CGROUP, 101, sector + i * 32, 32, 16);
		put(file, 0xc9009, 8, world.big_endian);
		put(file, sector + (i + 1) * 32, 8, true);
	}
	while (pieces--)
		expect("read", 101, sector + pieces * 32, 32, init_ns,
		       serve(0, sector + pieces * 32, 32));
}

/* A journal commit on a disk without FUA, or else an fsync's empty write. */
static void flush_story(int64_t sector)
{
	int64_t sectors = pick(0, 1) * 8;
	sector = sectors ? sector : 0;
	int64_t init_ns = event(BLK_TA_QUEUE | WRITING | FLUSHING | (sectors ? WITH_FUA : 0), 102,
				sector, sectors);
	expect("flush", 102, 0, 0, init_ns, serve(FLUSHING, 0, 0));
	if (sectors) {
		init_ns = world.now_ns + 1;
		expect("write", 102, sector, sectors, init_ns, serve(WRITING, sector, sectors));
		init_ns = world.now_ns + 1;
		expect("flush", 102, 0, 0, init_ns, serve(FLUSHING, 0, 0));
	}
	event(BLK_TA_COMPLETE | WRITING | OF_REQUEST, BYSTANDER, sector, 0);
}

static void write_trace(int stories)
{
	for (int pid = 100; pid < 104; pid++)
		fprintf(record(BLK_TN_PROCESS, pid, 0, 0, 16), "task%d%c........", pid, 0);
	record(BLK_TA_PLUG, 100, 0, 0, 0);
	for (int64_t i = 1, flushed_ns = 0; i <= stories; i++) {
		world.now_ns = i * 2000;
		if (world.now_ns > flushed_ns) {
			flush_story(i * 1000);
			flushed_ns = world.now_ns;
		} else {
			(pick(0, 2) ? merged_story : split_story)(i * 1000);
		}
	}
}

static void expect_none(const char *sql)
{
	int64_t count;
	OK(database_number(world.db, sql, &count));
	ck_assert_msg(count == 0, "%lld rows from %s", (long long)count, sql);
}

#define IMPORTED \
	"SELECT io_type, process, min_offset_bytes, size_bytes, init_time_ns, issue_time_ns, complete_time_ns FROM disk_io_part"

/* The last run has more events and rows than the import holds in memory. */
LOOP_TEST(blktrace_gives_back_the_requests_that_made_it, 9)
{
	const char *paths[CPUS + 1] = { scratch_path("0"), scratch_path("1"), scratch_path("2") };
	const char *trace_path = scratch_path("t.db");
	world.seed = _i + 1;
	world.big_endian = _i & 1;
	world.wide = _i & 2;
	world.now_ns = 0;
	for (int cpu = 0; cpu < CPUS; cpu++)
		ck_assert_ptr_nonnull(world.files[cpu] = fopen(paths[cpu], "w"));
	EXPECT_EQUAL(sqlite3_open(":memory:", &world.db), SQLITE_OK);
	OK(database_execute(world.db, "CREATE TABLE expected (a, b, c, d, e, f, g); BEGIN"));
	OK(database_prepare(
		world.db,
		"INSERT INTO expected VALUES (?1, 'task' || ?2 || ' (' || ?2 || ')', ?3, ?4, ?5, ?6, ?7)",
		&world.expect));
	write_trace(_i < 8 ? 400 : 60000);
	sqlite3_finalize(world.expect);
	for (int cpu = 0; cpu < CPUS; cpu++)
		EXPECT_EQUAL(fclose(world.files[cpu]), 0);

	struct import_result result;
	OK(import_files(&(struct import_options){ paths, trace_path }, &result));
	EXPECT_EQUAL(result.warnings.count + result.partial + result.unfinished, 0);
	import_result_free(&result);

	char *attach = sqlite3_mprintf("COMMIT; ATTACH %Q AS trace", trace_path);
	OK(database_execute(world.db, attach));
	sqlite3_free(attach);
	expect_none("SELECT count(*) FROM (SELECT * FROM expected EXCEPT " IMPORTED ")");
	expect_none("SELECT (SELECT count(*) FROM expected) - count(*) FROM disk_io_part");
	sqlite3_close(world.db);
	if (_i == 8)
		return;
	char fault[256];
	EXPECT_EQUAL(sqlite3_open(trace_path, &world.db), SQLITE_OK);
	ck_assert_msg(brute_force_agrees(world.db, fault), "%s", fault);
	sqlite3_close(world.db);
}
