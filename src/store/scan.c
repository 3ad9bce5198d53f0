/*
 * Where the file's pages cannot be read directly, rows reach C through an SQL function that the
 * query calls for each, which costs far less than stepping out of SQLite and fetching columns.
 * Parts, annotations and a user's condition come from cursors of their own that keep pace, since a
 * join would search once for every row.
 */
#include "store/scan.h"

#include <inttypes.h>

#include "base/text.h"
#include "store/pages.h"
#include "store/reader_private.h"

/* Far more than any request has; it only bounds what a damaged trace may claim. */
#define MAX_PARTS 16384

#define SELECT_PARTS(note) \
	"SELECT io, context, size_bytes, offset_bytes, file_offset_bytes, " note " FROM part WHERE"
#define PART_NOTE \
	"(SELECT note FROM part_annotation a WHERE a.io = part.io AND a.before_bytes = part.before_bytes)"

/* A query whose first column is an io_id, in the scan's order. */
struct cursor {
	sqlite3_stmt *statement;
	int64_t io_id; /* UNKNOWN at the end, or if there is no query */
};

struct scanner {
	struct trace *trace;
	const struct scan *scan;
	uint8_t argument_fields[IO_FIELD_COUNT];
	struct io_row row;
	bool has_cursors;
	struct cursor parts, notes, condition;
	VECTOR(struct io_part) part_list;
	struct error *error;
};

static struct error *cursor_advance(struct scanner *scanner, struct cursor *cursor)
{
	bool has_row;
	struct error *error = statement_step(cursor->statement, &has_row);
	if (error && sqlite3_errcode(scanner->trace->db) == SQLITE_ERROR)
		return error_wrap(error, "--where");
	cursor->io_id = has_row ? column_number(cursor->statement, 0) : UNKNOWN;
	return trace_blame(scanner->trace, error);
}

static struct error *prepare(struct scanner *scanner, const char *select, const char *id,
			     const char *ending, sqlite3_stmt **statement)
{
	const struct scan *scan = scanner->scan;
	AUTO_FREE char *sql = text_format(
		"%s %s BETWEEN %" PRId64 " AND %" PRId64 " ORDER BY %s%s%s", select, id,
		scan->first_id, scan->last_id, id, scan->backwards ? " DESC" : "", ending);
	if (!sql)
		return error_no_memory();
	return trace_blame(scanner->trace, database_prepare(scanner->trace->db, sql, statement));
}

static struct error *cursor_open(struct scanner *scanner, struct cursor *cursor, const char *select,
				 const char *id, const char *ending)
{
	scanner->has_cursors = true;
	TRY(prepare(scanner, select, id, ending, &cursor->statement));
	return cursor_advance(scanner, cursor);
}

static struct error *check_context(const struct trace *trace, int64_t context)
{
	if ((uint64_t)context < (uint64_t)trace->context_limit)
		return NULL;
	return trace_damaged(trace, "an I/O refers to names that are missing");
}

static struct error *deliver(struct scanner *scanner, struct io_row *row)
{
	struct cursor *condition = &scanner->condition;
	if (condition->statement && !(scanner->scan->tests_whole && row->merged)) {
		if (condition->io_id != row->field[IO_ID])
			return trace_damaged(scanner->trace, "its views and tables disagree");
		row->meets_condition = sqlite3_column_int(condition->statement, 1);
		TRY(cursor_advance(scanner, condition));
	}
	return scanner->scan->visit(scanner->scan->target, row);
}

static struct error *read_parts(struct scanner *scanner)
{
	struct cursor *cursor = &scanner->parts;
	int64_t left_bytes = scanner->row.field[IO_SIZE], before_bytes = 0;
	scanner->part_list.count = 0;
	while (cursor->io_id == scanner->row.field[IO_ID]) {
		struct io_part part = {
			column_number(cursor->statement, 1), before_bytes,
			column_number(cursor->statement, 2), column_number(cursor->statement, 3),
			column_number(cursor->statement, 4), column_number(cursor->statement, 5)
		};
		TRY(check_context(scanner->trace, part.context));
		if (part.size_bytes <= 0 || part.size_bytes > left_bytes)
			return trace_damaged(scanner->trace, "a request's parts do not add up");
		left_bytes -= part.size_bytes;
		before_bytes += part.size_bytes;
		TRY(vector_push(&scanner->part_list, part));
		TRY(cursor_advance(scanner, cursor));
	}
	return NULL;
}

static struct error *deliver_parts(struct scanner *scanner)
{
	const int64_t *whole = scanner->row.field;
	struct io_row row = scanner->row;
	if (scanner->scan->parts == PARTS_LISTED) {
		row.parts = scanner->part_list.items;
		row.part_count = scanner->part_list.count;
		row.field[IO_FILE_OFFSET] = UNKNOWN;
		return deliver(scanner, &row);
	}
	row.request = &scanner->row;
	vector_for_each(part, &scanner->part_list) {
		row.before_bytes = part->before_bytes;
		row.merged = part->before_bytes > 0;
		row.weight = (double)part->size_bytes / (double)whole[IO_SIZE];
		row.field[IO_CONTEXT] = part->context;
		row.field[IO_SIZE] = part->size_bytes;
		row.field[IO_OFFSET] = part->offset_bytes;
		row.field[IO_FILE_OFFSET] = part->file_offset_bytes;
		row.field[IO_NOTE] = known(part->note) ? part->note : whole[IO_NOTE];
		for (int i = IO_SERVICE; i <= IO_BUSY; i++)
			row.field[i] = part_share(whole[i], part->before_bytes, part->size_bytes,
						  whole[IO_SIZE]);
		TRY(deliver(scanner, &row));
	}
	return NULL;
}

static struct error *take_row(void *target)
{
	struct scanner *scanner = target;
	struct io_row *row = &scanner->row;
	TRY(check_context(scanner->trace, row->field[IO_CONTEXT]));
	if (!scanner->has_cursors)
		return scanner->scan->visit(scanner->scan->target, row);
	row->field[IO_NOTE] = UNKNOWN;
	if (scanner->notes.io_id == row->field[IO_ID]) {
		row->field[IO_NOTE] = column_number(scanner->notes.statement, 1);
		TRY(cursor_advance(scanner, &scanner->notes));
	}
	if (scanner->parts.io_id != row->field[IO_ID])
		return scanner->scan->parts == PARTS_ONLY ? NULL : deliver(scanner, row);
	TRY(read_parts(scanner));
	return deliver_parts(scanner);
}

/* Gives NULL, so that the query itself yields no rows. */
static void visit_function(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct scanner *scanner = sqlite3_user_data(context);
	for (int i = 0; i < count; i++) {
		int64_t value = sqlite3_value_int64(arguments[i]);
		if (!value && sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			value = UNKNOWN;
		scanner->row.field[scanner->argument_fields[i]] = value;
	}
	scanner->error = take_row(scanner);
	if (scanner->error)
		sqlite3_result_error_code(context, SQLITE_ERROR);
}

static struct error *open_cursors(struct scanner *scanner)
{
	const struct scan *scan = scanner->scan;
	bool wants_notes = (scan->fields | scan->tested_fields) & BIT(IO_NOTE);
	if (scan->table == TABLE_DISK_IO && scan->parts != PARTS_IGNORED &&
	    scanner->trace->facts.has_parts)
		TRY(cursor_open(scanner, &scanner->parts,
				wants_notes ? SELECT_PARTS(PART_NOTE) : SELECT_PARTS("NULL"), "io",
				", before_bytes"));
	if (wants_notes)
		TRY(cursor_open(scanner, &scanner->notes, "SELECT io, note FROM annotation WHERE",
				"io", ""));
	if (!scan->condition)
		return NULL;
	/* A verdict for every row, since the view has no column that tells parts apart. */
	const char *id = stored_tables[scan->table].view_id;
	bool by_part =
		scan->table == TABLE_DISK_IO && scan->parts == PARTS_AS_ROWS && !scan->tests_whole;
	AUTO_FREE char *select =
		text_format("SELECT %s, (%s\n) IS TRUE FROM %s WHERE", id, scan->condition,
			    by_part ? "disk_io_part" : table_name(scan->table));
	if (!select)
		return error_no_memory();
	return cursor_open(scanner, &scanner->condition, select, id, "");
}

static struct error *run_scan(struct scanner *scanner)
{
	TRY(open_cursors(scanner));
	uint32_t fields = scanner->scan->fields | scanner->scan->tested_fields | BIT(IO_CONTEXT) |
			  (scanner->has_cursors ? BIT(IO_ID) : 0) |
			  (scanner->parts.statement ? BIT(IO_SIZE) : 0);
	for (int field = 0; field < IO_FIELD_COUNT; field++)
		scanner->row.field[field] = UNKNOWN;
	const struct scan *scan = scanner->scan;
	const struct stored_table *table = &stored_tables[scan->table];
	bool corrects = scan->table == TABLE_FILE_IO && scanner->trace->facts.has_old_calls;
	if (scanner->trace->is_settled && scan->parts != PARTS_ONLY && !corrects)
		return scan_pages(scanner->trace,
				  &(struct page_scan){ table, fields, scan->first_id, scan->last_id,
						       scan->backwards, scanner->row.field,
						       take_row, scanner });
	char select[512], *end = select + sprintf(select, "SELECT 1 FROM %s WHERE ioledger_visit(",
						  corrects ? "corrected_call" : table->name);
	for (size_t i = 0, count = 0; i < table->column_count; i++) {
		if (!(fields & BIT(table->columns[i].field)))
			continue;
		end = stpcpy(stpcpy(end, count ? ", " : ""), table->columns[i].name);
		scanner->argument_fields[count++] = table->columns[i].field;
	}
	stpcpy(end, scan->parts == PARTS_ONLY ? ") AND id IN (SELECT io FROM part) AND" : ") AND");
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	TRY(prepare(scanner, select, "id", "", &statement));
	bool has_row;
	struct error *error = statement_step(statement, &has_row);
	return error_first(scanner->error, trace_blame(scanner->trace, error));
}

static int set_visit_function(sqlite3 *db, struct scanner *scanner)
{
	return sqlite3_create_function(db, "ioledger_visit", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
				       scanner, scanner ? visit_function : NULL, NULL, NULL);
}

struct error *trace_scan(struct trace *trace, const struct scan *scan)
{
	struct scanner scanner = {
		.trace = trace,
		.scan = scan,
		.row = { .before_bytes = UNKNOWN, .meets_condition = true, .weight = 1 },
		.parts.io_id = UNKNOWN,
		.notes.io_id = UNKNOWN,
	};
	if (set_visit_function(trace->db, &scanner) != SQLITE_OK)
		return database_error(trace->db);
	struct error *error = run_scan(&scanner);
	sqlite3_finalize(scanner.parts.statement);
	sqlite3_finalize(scanner.notes.statement);
	sqlite3_finalize(scanner.condition.statement);
	vector_free(&scanner.part_list);
	set_visit_function(trace->db, NULL);
	return error;
}

struct error *trace_find_time(struct trace *trace, enum table_id table, int64_t time_ns,
			      int64_t *id)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *probe = NULL;
	char sql[64];
	snprintf(sql, sizeof(sql), "SELECT time_ns FROM %s WHERE id >= ? ORDER BY id",
		 stored_tables[table].name);
	TRY(trace_blame(trace, database_prepare(trace->db, sql, &probe)));
	int64_t low = 1, high = last_row_id(&trace->facts, table) + 1;
	while (low < high) {
		int64_t middle = low + (high - low) / 2;
		bool has_row;
		sqlite3_reset(probe);
		sqlite3_bind_int64(probe, 1, middle);
		TRY(trace_blame(trace, statement_step(probe, &has_row)));
		if (has_row && column_number(probe, 0) < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	*id = low;
	return NULL;
}

struct total_scanner {
	const struct trace *trace;
	struct error *(*visit)(void *target, const struct context_total *total);
	void *target;
};

static struct error *take_total(void *target, sqlite3_stmt *row)
{
	struct total_scanner *scanner = target;
	struct context_total total = {
		column_number(row, 0),	      sqlite3_column_int64(row, 1),
		sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
		column_number(row, 4),	      column_number(row, 5),
		column_number(row, 6),	      column_number(row, 7),
		column_number(row, 8),
	};
	TRY(check_context(scanner->trace, total.context));
	if (total.timed < 0 || total.timed > scanner->trace->facts.last_io_id * MAX_PARTS)
		return trace_damaged(scanner->trace, "its totals are impossible");
	return scanner->visit(scanner->target, &total);
}

struct error *trace_scan_totals(struct trace *trace,
				struct error *(*visit)(void *target,
						       const struct context_total *total),
				void *target)
{
	return trace_each_row(trace,
			      "SELECT context, count, merged, timed, size_bytes, io_time_ns, "
			      "io_time_max_ns, service_ns, busy_ns FROM total "
			      "WHERE count > 0 OR merged > 0",
			      take_total, &(struct total_scanner){ trace, visit, target });
}
