/* Checks the trace that the product's own store wrote. */
#include <unistd.h>

#include "../lib/brute_force.h"
#include "fuzz_import.h"
#include "store/database.h"

void check_trace(int64_t requests)
{
	if (!known(requests)) {
		if (access(TRACE_PATH, F_OK) == 0)
			die("a failed import left a trace");
		return;
	}
	sqlite3 *db;
	int64_t stored;
	char fault[256] = "the trace does not open, or lacks rows";
	if (sqlite3_open_v2(TRACE_PATH, &db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
	    database_number(db, "SELECT count(*) FROM disk_io", &stored) || stored != requests ||
	    !brute_force_agrees(db, fault))
		die(fault);
	sqlite3_close(db);
	unlink(TRACE_PATH);
}
