#include "brute_force.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NONE INT64_MIN

enum field {
	ID,
	INIT,
	END,
	UNFINISHED,
	BUSY,
	SERVICE,
	QD_INIT,
	QD_COMPLETE,
	IBCB,
	IBCA,
	IACB,
	IACA,
	FIELDS
};

static const char queue_sql[] =
	"SELECT io_id, init_time_ns, coalesce(complete_time_ns, (SELECT value FROM trace_info "
	"WHERE key = 'duration_ns')), state = 'unfinished', busy_time_ns, service_time_ns, qd_init, "
	"qd_complete, ibcb, ibca, iacb, iaca FROM disk_io WHERE disk = ? AND state != 'partial' "
	"ORDER BY io_id";

/* Each of these must find no row. */
static const char *const forbidden_sql[] = {
	"SELECT 'a row outside any queue has derived columns: ' || io_id FROM disk_io "
	"WHERE (state = 'partial' OR disk IS NULL) AND coalesce(service_time_ns, busy_time_ns, "
	"qd_init, qd_complete, ibcb, ibca, iacb, iaca) NOT NULL",
	"SELECT 'wrong latency in row ' || io_id FROM disk_io "
	"WHERE io_time_ns IS NOT complete_time_ns - init_time_ns OR io_time_ns < 0 "
	"OR queue_time_ns IS NOT issue_time_ns - init_time_ns OR queue_time_ns < 0 "
	"OR device_time_ns IS NOT complete_time_ns - issue_time_ns OR device_time_ns < 0",
	"SELECT 'wrong seek distance in row ' || io_id FROM (SELECT io_id, seek_distance_bytes AS "
	"stored, min_offset_bytes - lag(max_offset_bytes + 1) OVER (PARTITION BY disk ORDER BY "
	"issue_time_ns, min_offset_bytes, size_bytes, io_id) AS expected FROM disk_io WHERE disk "
	"NOT NULL AND io_type IN ('read', 'write') AND issue_time_ns + max_offset_bytes NOT NULL) "
	"WHERE stored IS NOT expected",
	"SELECT 'the parts do not add up in row ' || io_id FROM (SELECT io_id, count, size_bytes, "
	"service_time_ns, busy_time_ns FROM disk_io EXCEPT SELECT io_id, sum(count), "
	"sum(size_bytes), sum(service_time_ns), sum(busy_time_ns) FROM disk_io_part GROUP BY 1)",
};

typedef int64_t row[FIELDS];

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static size_t first_at_or_after(const int64_t *times, size_t count, int64_t time)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = (low + count) / 2;
		if (times[middle] < time)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Cuts time at every event, and counts the requests that cover each piece. */
static bool busy_agrees(row *rows, size_t count, char *fault)
{
	int64_t *times = calloc(2 * count + 1, sizeof(*times));
	int64_t *depths = calloc(2 * count + 1, sizeof(*depths));
	for (size_t i = 0; i < count; i++) {
		times[2 * i] = rows[i][INIT];
		times[2 * i + 1] = rows[i][END];
	}
	qsort(times, 2 * count, sizeof(*times), compare_times);
	for (size_t i = 0; i < count; i++) {
		for (size_t t = first_at_or_after(times, 2 * count, rows[i][INIT]);
		     times[t] < rows[i][END]; t++)
			depths[t]++;
	}
	int64_t unassigned = 0;
	for (size_t t = 0; t + 1 < 2 * count; t++)
		unassigned += depths[t] ? times[t + 1] - times[t] : 0;
	for (size_t i = 0; i < count && !*fault; i++) {
		long double busy = 0;
		for (size_t t = first_at_or_after(times, 2 * count, rows[i][INIT]);
		     times[t] < rows[i][END]; t++)
			busy += (long double)(times[t + 1] - times[t]) / depths[t];
		if (fabsl(busy - rows[i][BUSY]) > 2)
			snprintf(fault, 256, "row %ld: busy time %ld, not %Lf", rows[i][ID],
				 rows[i][BUSY], busy);
		else
			unassigned -= rows[i][BUSY];
	}
	if (unassigned && !*fault)
		snprintf(fault, 256, "summed busy time is off by %ld ns", unassigned);
	free(times);
	free(depths);
	return !*fault;
}

/* Rows are in order of io_id, so an earlier one completed first. */
static void count_overlaps(row *rows, size_t count, size_t i, const int64_t *min_init_from,
			   int64_t *expected)
{
	for (size_t j = i; j-- && rows[j][END] >= rows[i][INIT];)
		expected[rows[j][INIT] <= rows[i][INIT] ? IBCB : IACB]++;
	for (size_t j = i + 1; j < count && min_init_from[j] <= rows[i][END]; j++) {
		if (rows[j][INIT] <= rows[i][END])
			expected[rows[j][INIT] < rows[i][INIT] ? IBCA : IACA]++;
	}
}

static bool in_order(const int64_t *a, const int64_t *b)
{
	if (a[UNFINISHED] != b[UNFINISHED])
		return b[UNFINISHED];
	return a[END] != b[END] ? a[END] < b[END] : a[INIT] <= b[INIT];
}

static bool queue_agrees(row *rows, size_t count, char *fault)
{
	int64_t *min_init_from = calloc(count + 1, sizeof(*min_init_from));
	min_init_from[count] = INT64_MAX;
	for (size_t i = count; i--;)
		min_init_from[i] =
			rows[i][INIT] < min_init_from[i + 1] ? rows[i][INIT] : min_init_from[i + 1];
	for (size_t i = 0; i < count && !*fault; i++) {
		if (i && !in_order(rows[i - 1], rows[i]))
			snprintf(fault, 256, "row %ld is out of order", rows[i][ID]);
		row expected = { 0 };
		count_overlaps(rows, count, i, min_init_from, expected);
		expected[QD_INIT] = expected[IBCB] + expected[IBCA];
		expected[QD_COMPLETE] = expected[IBCA] + expected[IACA];
		expected[SERVICE] =
			rows[i][END] -
			(i && rows[i - 1][END] > rows[i][INIT] ? rows[i - 1][END] : rows[i][INIT]);
		for (int field = SERVICE; field < FIELDS; field++) {
			if (rows[i][UNFINISHED] && field != QD_INIT)
				expected[field] = NONE;
			if (rows[i][field] != expected[field])
				snprintf(fault, 256, "row %ld: field %d is %ld, not %ld",
					 rows[i][ID], field, rows[i][field], expected[field]);
		}
	}
	free(min_init_from);
	return !*fault;
}

static bool disk_agrees(sqlite3 *db, sqlite3_value *disk, char *fault)
{
	sqlite3_stmt *select;
	sqlite3_prepare_v2(db, queue_sql, -1, &select, NULL);
	sqlite3_bind_value(select, 1, disk);
	size_t count = 0;
	while (sqlite3_step(select) == SQLITE_ROW)
		count++;
	row *rows = calloc(count + 1, sizeof(*rows));
	for (size_t i = 0; i < count && sqlite3_step(select) == SQLITE_ROW; i++) {
		for (int field = 0; field < FIELDS; field++)
			rows[i][field] = sqlite3_column_type(select, field) == SQLITE_NULL ?
						 NONE :
						 sqlite3_column_int64(select, field);
	}
	if (sqlite3_finalize(select) != SQLITE_OK || !select)
		snprintf(fault, 256, "%s", sqlite3_errmsg(db));
	bool agrees =
		!*fault && queue_agrees(rows, count, fault) && busy_agrees(rows, count, fault);
	free(rows);
	return agrees;
}

static int note_fault(void *fault, int column_count, char **values, char **names)
{
	(void)column_count, (void)names;
	snprintf(fault, 256, "%s", values[0]);
	return 1;
}

bool brute_force_agrees(sqlite3 *db, char fault[static 256])
{
	*fault = '\0';
	for (size_t i = 0; i < sizeof(forbidden_sql) / sizeof(*forbidden_sql); i++) {
		if (sqlite3_exec(db, forbidden_sql[i], note_fault, fault, NULL) != SQLITE_OK) {
			if (!*fault)
				snprintf(fault, 256, "%s", sqlite3_errmsg(db));
			return false;
		}
	}
	sqlite3_stmt *disks;
	sqlite3_prepare_v2(db, "SELECT DISTINCT disk FROM disk_io WHERE disk NOT NULL", -1, &disks,
			   NULL);
	while (sqlite3_step(disks) == SQLITE_ROW &&
	       disk_agrees(db, sqlite3_column_value(disks, 0), fault))
		continue;
	sqlite3_finalize(disks);
	return !*fault;
}
