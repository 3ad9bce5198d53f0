/*
 * Parts, annotations and a user's condition come from cursors of their own that keep pace with the
 * rows, since a join would search once for every row.
 */
#include "store/scan.h"

#include "base/progress.h"
#include "base/text.h"
#include "store/stored_rows.h"

/* Far more than any request has; it only bounds what a damaged trace may claim. */
#define MAX_PARTS 16384
#define ROWS_PER_STEP 4096 /* of progress */

#define SELECT_PARTS(note)                                                             \
	"SELECT io, context, file, size_bytes, offset_bytes, file_offset_bytes, " note \
	" FROM part WHERE"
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
	const struct trace_table *table;
	struct stored_rows stored;
	struct io_row row;
	uint64_t row_count;
	bool has_cursors;
	struct cursor parts, notes, condition;
	VECTOR(struct io_part) part_list;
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

static struct error *cursor_open(struct scanner *scanner, struct cursor *cursor, const char *select,
				 const char *id, const char *ending)
{
	scanner->has_cursors = true;
	AUTO_FREE char *sql = text_format("%s %s " IN_RANGE " ORDER BY %s%s%s", select, id, id,
					  scanner->scan->backwards ? " DESC" : "", ending);
	if (!sql)
		return error_no_memory();
	return trace_blame(scanner->trace,
			   database_prepare(scanner->trace->db, sql, &cursor->statement));
}

static struct error *cursor_begin(struct scanner *scanner, struct cursor *cursor,
				  struct id_range ids)
{
	if (!cursor->statement)
		return NULL;
	bind_range(cursor->statement, ids);
	return cursor_advance(scanner, cursor);
}

static struct error *check_context(const struct trace *trace, int64_t context)
{
	if ((uint64_t)context < trace->facts.context_count)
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
			column_number(cursor->statement, 1),
			file_number(&scanner->trace->facts.file_numbers,
				    column_number(cursor->statement, 2)),
			before_bytes,
			column_number(cursor->statement, 3),
			column_number(cursor->statement, 4),
			column_number(cursor->statement, 5),
			column_number(cursor->statement, 6),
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
		row.field[IO_FILE] = part->file;
		row.field[IO_SIZE] = part->size_bytes;
		row.field[IO_OFFSET] = part->offset_bytes;
		row.field[IO_FILE_OFFSET] = part->file_offset_bytes;
		row.field[IO_NOTE] = known(part->note) ? part->note : whole[IO_NOTE];
		for (const struct stored_field *field = scanner->table->fields; field->name;
		     field++) {
			if (field->traits & FIELD_DIVIDED)
				row.field[field->id] =
					part_share(whole[field->id], part->before_bytes,
						   part->size_bytes, whole[IO_SIZE]);
		}
		TRY(deliver(scanner, &row));
	}
	return NULL;
}

static struct error *take_row(void *target)
{
	struct scanner *scanner = target;
	struct io_row *row = &scanner->row;
	if (++scanner->row_count % ROWS_PER_STEP == 0)
		row_progress.done += ROWS_PER_STEP;
	TRY(check_context(scanner->trace, row->field[IO_CONTEXT]));
	if (!scanner->has_cursors)
		return scanner->scan->visit(scanner->scan->target, row);
	row->field[IO_NOTE] = UNKNOWN;
	if (scanner->notes.io_id == row->field[IO_ID]) {
		row->field[IO_NOTE] = column_number(scanner->notes.statement, 1);
		TRY(cursor_advance(scanner, &scanner->notes));
	}
	if (scanner->parts.io_id != row->field[IO_ID])
		return deliver(scanner, row);
	TRY(read_parts(scanner));
	return deliver_parts(scanner);
}

static struct error *open_cursors(struct scanner *scanner)
{
	const struct scan *scan = scanner->scan;
	bool wants_notes = (scan->fields | scan->tested_fields) & BIT(IO_NOTE);
	if (scanner->table->has_parts && scan->parts != PARTS_IGNORED &&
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
	const char *id = scanner->table->columns[0].name;
	bool by_part = scan->parts == PARTS_AS_ROWS && !scan->tests_whole;
	struct short_text part_view = table_part_view(scanner->table);
	AUTO_FREE char *select =
		text_format("SELECT %s, (%s\n) IS TRUE FROM %s WHERE", id, scan->condition,
			    by_part ? part_view.text : scanner->table->name);
	if (!select)
		return error_no_memory();
	return cursor_open(scanner, &scanner->condition, select, id, "");
}

static struct error *run_scan(struct scanner *scanner)
{
	const struct scan *scan = scanner->scan;
	TRY(open_cursors(scanner));
	for (int field = 0; field < IO_FIELD_COUNT; field++)
		scanner->row.field[field] = UNKNOWN;
	scanner->stored = (struct stored_rows){
		scanner->trace,
		scanner->table,
		scan->fields | scan->tested_fields | BIT(IO_ID) | BIT(IO_CONTEXT) | BIT(IO_FILE) |
			(scanner->parts.statement ? BIT(IO_SIZE) : 0),
		scan->backwards,
		scan->only_merged,
		scanner->row.field,
		take_row,
		scanner,
	};
	TRY(stored_rows_open(&scanner->stored));
	size_t count = scan->within ? scan->within->count : 1;
	for (size_t i = 0; i < count; i++) {
		struct id_range ids = { scan->first_id, scan->last_id };
		if (scan->within) {
			const struct id_range *range =
				&scan->within->items[scan->backwards ? count - 1 - i : i];
			ids = (struct id_range){ MAX(ids.first, range->first),
						 MIN(ids.last, range->last) };
		}
		if (ids.first > ids.last)
			continue;
		TRY(cursor_begin(scanner, &scanner->parts, ids));
		TRY(cursor_begin(scanner, &scanner->notes, ids));
		TRY(cursor_begin(scanner, &scanner->condition, ids));
		TRY(stored_rows_scan(&scanner->stored, ids));
	}
	return NULL;
}

struct error *trace_scan(struct trace *trace, const struct scan *scan)
{
	if ((scan->within && !scan->within->count) ||
	    (scan->only_merged && !trace->facts.has_parts))
		return NULL;
	struct scanner scanner = {
		.trace = trace,
		.scan = scan,
		.table = &trace_tables[scan->table],
		.row = { .before_bytes = UNKNOWN, .meets_condition = true, .weight = 1 },
		.parts.io_id = UNKNOWN,
		.notes.io_id = UNKNOWN,
	};
	struct error *error = run_scan(&scanner);
	stored_rows_close(&scanner.stored);
	sqlite3_finalize(scanner.parts.statement);
	sqlite3_finalize(scanner.notes.statement);
	sqlite3_finalize(scanner.condition.statement);
	vector_free(&scanner.part_list);
	return error;
}

struct error *trace_find_times(struct trace *trace, enum table_id table,
			       struct time_search *searches, size_t count)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *probe = NULL;
	char sql[64];
	snprintf(sql, sizeof(sql), "SELECT time_ns FROM %s WHERE id >= ? ORDER BY id",
		 trace_tables[table].stored_name);
	TRY(trace_blame(trace, database_prepare(trace->db, sql, &probe)));
	for (struct time_search *search = searches; count--; search++) {
		int64_t low = search->ids.first, high = search->ids.last + 1;
		while (low < high) {
			int64_t middle = low + (high - low) / 2;
			bool has_row;
			sqlite3_reset(probe);
			sqlite3_bind_int64(probe, 1, middle);
			TRY(trace_blame(trace, statement_step(probe, &has_row)));
			if (has_row && column_number(probe, 0) < search->time_ns)
				low = middle + 1;
			else
				high = middle;
		}
		search->found_id = low;
	}
	return NULL;
}

struct error *trace_find_time(struct trace *trace, enum table_id table, int64_t time_ns,
			      int64_t *id)
{
	struct time_search search = { { 1, trace->facts.last_ids[table] }, time_ns };
	TRY(trace_find_times(trace, table, &search, 1));
	*id = search.found_id;
	return NULL;
}

struct total_scanner {
	const struct trace *trace;
	total_visitor *visit;
	void *target;
	struct io_row names;
};

static struct error *take_total(void *target, sqlite3_stmt *row)
{
	struct total_scanner *scanner = target;
	const struct trace_facts *facts = &scanner->trace->facts;
	scanner->names.field[IO_CONTEXT] = column_number(row, 0);
	scanner->names.field[IO_FILE] = file_number(&facts->file_numbers, column_number(row, 1));
	struct total total = total_of_row(row, 2);
	TRY(check_context(scanner->trace, scanner->names.field[IO_CONTEXT]));
	if (total.timed < 0 || total.timed > facts->last_ids[TABLE_DISK_IO] * MAX_PARTS)
		return trace_damaged(scanner->trace, "its totals are impossible");
	return scanner->visit(scanner->target, &scanner->names, &total);
}

#define SELECT_TOTALS(file, table)                                                                 \
	"SELECT context, " file ", count, merged, timed, size_bytes, io_time_ns, io_time_max_ns, " \
	"service_ns, busy_ns FROM " table " WHERE count > 0 OR merged > 0"

struct error *trace_scan_totals(struct trace *trace, bool by_file, total_visitor *visit,
				void *target)
{
	return trace_each_row(
		trace,
		by_file ? SELECT_TOTALS("file", "file_total") : SELECT_TOTALS("NULL", "total"),
		take_total,
		&(struct total_scanner){ trace, visit, target, { .meets_condition = true } });
}
