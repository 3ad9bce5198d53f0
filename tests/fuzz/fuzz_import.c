#include "fuzz_import.h"

#include <sys/mman.h>

#include "../lib/brute_force.h"
#include "base/cleanup.h"
#include "import/import.h"

#define TRACE_PATH "fuzz.db"
/* The brute-force check takes quadratic time. */
#define MOST_CHECKED_REQUESTS 100

static void die(const char *cause)
{
	fprintf(stderr, "%s\n", cause);
	abort();
}

static void check_trace(void)
{
	sqlite3 *db;
	char fault[256] = "the trace does not open";
	if (sqlite3_open_v2(TRACE_PATH, &db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
	    !brute_force_agrees(db, fault))
		die(fault);
	sqlite3_close(db);
}

int fuzz_import(const char *start, size_t start_size, const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	if (fd < 0 || write(fd, start, start_size) != (ssize_t)start_size ||
	    write(fd, data, size) != (ssize_t)size)
		die("cannot hold the input");
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	struct import_options options = { (const char *[]){ path, NULL }, TRACE_PATH };
	struct import_result result;
	struct error *error = import_files(&options, &result);
	/* A fault of the input is told with its name; any other but this one is ours. */
	if (error && !strstr(error->message, path) && !strstr(error->message, "the times span"))
		die(error->message);
	if (!error && result.requests <= MOST_CHECKED_REQUESTS)
		check_trace();
	if ((unlink(TRACE_PATH) == 0) == (error != NULL))
		die("there must be a trace exactly when there is no error");
	error_free(error);
	import_result_free(&result);
	return 0;
}
