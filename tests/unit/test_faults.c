/* Fails the first allocation or write, then the second, and so on, until a run meets no fault. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "brute_force.h"
#include "store/database.h"
#include "store/info_keys.h"
#include "store/pipeline.h"
#include "support.h"

#define REQUESTS 300
#define REQUESTS_PER_WAIT 70

enum fault {
	OUR_ALLOCATION,
	SQLITE_ALLOCATION,
	WRITE,
	FAULT_KINDS
};

static enum fault fault_kind;
static int64_t countdown; /* the operation that takes it to 0 fails */

static bool strikes(enum fault kind)
{
	return kind == fault_kind && --countdown == 0;
}

/* The correlator sends the product's calls here: see meson.build. */
#define WRAP(type, name, failure, parameters, arguments) \
	type __real_##name parameters;                   \
	type __wrap_##name parameters;                   \
	type __wrap_##name parameters                    \
	{                                                \
		if (!strikes(OUR_ALLOCATION))            \
			return __real_##name arguments;  \
		errno = ENOMEM;                          \
		return failure;                          \
	}

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list list), (text, format, list))

static sqlite3_mem_methods real_memory;

static void *faulty_malloc(int size)
{
	return strikes(SQLITE_ALLOCATION) ? NULL : real_memory.xMalloc(size);
}

static void *faulty_realloc(void *old, int size)
{
	return strikes(SQLITE_ALLOCATION) ? NULL : real_memory.xRealloc(old, size);
}

static ssize_t faulty_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	if (!strikes(WRITE))
		return pwrite(fd, bytes, size, offset);
	errno = offset % 3 ? ENOSPC : EIO;
	return -1;
}

static void install_faults(void)
{
	sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
	sqlite3_mem_methods faulty = real_memory;
	faulty.xMalloc = faulty_malloc;
	faulty.xRealloc = faulty_realloc;
	EXPECT_EQUAL(sqlite3_config(SQLITE_CONFIG_MALLOC, &faulty), SQLITE_OK);
	sqlite3_vfs *files = sqlite3_vfs_find(NULL);
	EXPECT_EQUAL(files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)faulty_pwrite),
		     SQLITE_OK);
}

static struct error *add_request(struct ledger *ledger, int64_t index)
{
	struct part pieces[] = { { { .file = 1 }, 1024, 0, 0 }, { { .file = 2 }, 3072, 1024, 0 } };
	struct request request = request_blank();
	request.disk = 1;
	request.io_type = IO_WRITE;
	request.complete_ns = 10 * index + 15;
	/* The last is late, so stored rows are read back and corrected. */
	request.init_ns = request.issue_ns = index == REQUESTS - 1 ? 10 * index - 200 : 10 * index;
	request.offset_bytes = 4096 * index;
	request.size_bytes = 4096;
	request.origin = (struct origin){ .file = 1, .io_mode = MODE_WRITEBACK };
	request.file_offset_bytes = request.offset_bytes;
	if (index % 50 == 40)
		TRY(request_set_parts(&request, pieces, ARRAY_SIZE(pieces)));
	return ledger_add(ledger, &request);
}

/* It ends with that request, which is thus linked to it. */
static struct error *add_wait(struct wait_ledger *waits, int64_t index)
{
	int64_t end_ns = 10 * index + 15;
	return wait_ledger_add(waits, &(struct io_wait){ end_ns - 30, end_ns, .wait_count = 1,
							 .completion_ns = end_ns, .file = 1,
							 .disk = 1, .completion_disk = 1,
							 .reason = REASON_WRITEBACK });
}

static struct error *write_trace(const char *path, bool live, int64_t *committed_rows)
{
	AUTO(store_close) struct store_writer *store = NULL;
	AUTO_PIPELINE struct pipeline pipeline = { 0 };
	TRY(store_create(&(struct store_options){ path, .live = live }, &store));
	TRY(pipeline_open(&pipeline, store, true));
	TRY(pipeline_store_waits(&pipeline, 0));
	/* Its row is amended both before and after it is committed. */
	TRY(correlator_add(pipeline.correlator,
			   &(struct file_call){ 0, 1, .cpu_ns = 1,
						.file_offset_bytes = INT64_C(4096) * 143,
						.requested_bytes = 16384, .result = 16384,
						.file = 1, .type = CALL_WRITE },
			   1));
	TRY(store_put_device(store, &(struct device_name){ 1, "sda", true, UNKNOWN }));
	TRY(store_put_file(store, &(struct file_name){ 1, 1, "/not utf-8 \xff" }));
	for (int64_t i = 0; i < REQUESTS; i++) {
		TRY(add_request(pipeline.ledger, i));
		if (i % REQUESTS_PER_WAIT == REQUESTS_PER_WAIT - 1)
			TRY(add_wait(pipeline.waits, i));
		if (i % 145 == 144) {
			TRY(ledger_advance(pipeline.ledger, 10 * i + 15));
			TRY(wait_ledger_advance(pipeline.waits, 10 * i + 15));
			TRY(store_commit(store));
			*committed_rows = i + 1;
		}
	}
	TRY(ledger_finish(pipeline.ledger, 10 * REQUESTS + 5));
	TRY(wait_ledger_finish(pipeline.waits, 10 * REQUESTS + 5));
	TRY(store_put_info_number(store, INFO_DURATION, 10 * REQUESTS + 5));
	return store_finish(store);
}

static int64_t number(sqlite3 *db, const char *sql)
{
	int64_t value;
	OK(database_number(db, sql, &value));
	return value;
}

static void check_what_is_left(const char *path, bool succeeded, int64_t committed_rows)
{
	AUTO(sqlite3_close_v2) sqlite3 *db = NULL;
	EXPECT_EQUAL(sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL), SQLITE_OK);
	EXPECT_EQUAL(
		number(db,
		       "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'"),
		0);
	int64_t rows = number(db, "SELECT count(*) FROM io");
	bool complete = number(db, "SELECT value FROM info WHERE key = 'complete'");
	EXPECT_EQUAL(complete || !succeeded, true);
	EXPECT_EQUAL(rows, complete ? REQUESTS : committed_rows);
	EXPECT_EQUAL(number(db, "SELECT total(count) FROM total"), rows);
	EXPECT_EQUAL(number(db, "SELECT count(*) FROM io_wait"), rows / REQUESTS_PER_WAIT);
	EXPECT_EQUAL(number(db, "SELECT count(DISTINCT wait_id) FROM io_wait_link"),
		     rows / REQUESTS_PER_WAIT);
	char fault[256];
	if (succeeded && !brute_force_agrees(db, fault))
		ck_abort_msg("%s", fault);
}

static int count_files(const char *directory)
{
	AUTO(closedir) DIR *listing = opendir(directory);
	int count = -2;
	while (listing && readdir(listing))
		count++;
	return count;
}

/* Each kind of fault, for a live trace and for an import. */
LOOP_TEST(every_fault_is_an_error_and_leaves_a_sound_trace, 2 * FAULT_KINDS)
{
	const char *path = scratch_path("t.db"), *directory = scratch_path(".");
	bool live = _i % 2;
	install_faults();
	fault_kind = _i / 2;
	/* SQLite makes thousands just to parse the schema, and tests those paths itself. */
	int64_t stride = fault_kind == SQLITE_ALLOCATION && !getenv("EVERY_FAULT") ? 41 : 1;
	int failures = 0;
	for (int64_t nth = 1, unspent = 0; unspent <= 0; nth += stride) {
		int64_t committed_rows = 0;
		countdown = nth;
		struct error *error = write_trace(path, live, &committed_rows);
		unspent = countdown;
		countdown = 0;
		if (error && unspent > 0)
			ck_abort_msg("with no fault: %s", error->message);
		if (!error || (live && (committed_rows || access(path, F_OK) == 0)))
			check_what_is_left(path, !error, committed_rows);
		else
			EXPECT_EQUAL(count_files(directory), 0);
		failures += error != NULL;
		error_free(error);
		unlink(path);
	}
	ck_assert_int_gt(failures, 10);
}
