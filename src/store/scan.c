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
#include "store/schema.h"
#include "store/trace.h"

/* Far more than any request has; it only bounds what a damaged trace may claim. */
#define MAX_PARTS 16384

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
	sqlite3_stmt *find_file; /* of a context, where the pages are of format 1 */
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

/* Format 1 kept a row's file in its context. */
static struct error *prepare_context_files(struct scanner *scanner)
{
	struct trace *trace = scanner->trace;
	if (!trace->context_files &&
	    !(trace->context_files = calloc(trace->facts.context_count, sizeof(int64_t))))
		return error_no_memory();
	return trace_blame(trace,
			   database_prepare(trace->db, "SELECT file FROM main.context WHERE id = ?",
					    &scanner->find_file));
}

static struct error *find_context_file(struct scanner *scanner, int64_t *field)
{
	struct trace *trace = scanner->trace;
	int64_t *found = &trace->context_files[field[IO_CONTEXT]];
	if (!*found) {
		AUTO(sqlite3_reset) sqlite3_stmt *find = scanner->find_file;
		bool has_row;
		sqlite3_bind_int64(find, 1, field[IO_CONTEXT]);
		TRY(trace_blame(trace, statement_step(find, &has_row)));
		*found = 1 + (has_row ? file_number(&trace->facts.file_numbers,
						    column_number(find, 0)) :
					0);
	}
	field[IO_FILE] = *found - 1;
	return NULL;
}

static struct error *take_row(void *target)
{
	struct scanner *scanner = target;
	struct io_row *row = &scanner->row;
	TRY(check_context(scanner->trace, row->field[IO_CONTEXT]));
	if (scanner->find_file)
		TRY(find_context_file(scanner, row->field));
	else
		row->field[IO_FILE] =
			file_number(&scanner->trace->facts.file_numbers, row->field[IO_FILE]);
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

/* The pages of format 1's calls hold guesses, which only its views correct. */
static bool reads_pages(const struct scanner *scanner)
{
	const struct trace *trace = scanner->trace;
	return trace->is_settled && scanner->scan->parts != PARTS_ONLY &&
	       (trace->facts.format == NEWEST_FORMAT || scanner->table->is_default);
}

static struct error *run_scan(struct scanner *scanner)
{
	const struct scan *scan = scanner->scan;
	struct trace *trace = scanner->trace;
	TRY(open_cursors(scanner));
	bit_set fields = scan->fields | scan->tested_fields | BIT(IO_CONTEXT) | BIT(IO_FILE) |
			 (scanner->has_cursors ? BIT(IO_ID) : 0) |
			 (scanner->parts.statement ? BIT(IO_SIZE) : 0);
	for (int field = 0; field < IO_FIELD_COUNT; field++)
		scanner->row.field[field] = UNKNOWN;
	if (reads_pages(scanner)) {
		if (trace->facts.format < NEWEST_FORMAT)
			TRY(prepare_context_files(scanner));
		return scan_pages(trace,
				  &(struct page_scan){ scanner->table, fields, scan->first_id,
						       scan->last_id, scan->backwards,
						       scanner->row.field, take_row, scanner });
	}
	sqlite3_str *sql = sqlite3_str_new(NULL);
	sqlite3_str_appendf(sql, "SELECT 1 FROM %s WHERE ioledger_visit(",
			    scanner->table->stored_name);
	size_t count = 0;
	for (const struct stored_field *field = scanner->table->fields; field->name; field++) {
		if (!(fields & BIT(field->id)))
			continue;
		sqlite3_str_appendf(sql, count ? ", %s" : "%s", field->name);
		scanner->argument_fields[count++] = field->id;
	}
	sqlite3_str_appendall(sql, ") AND");
	if (scan->parts == PARTS_ONLY)
		sqlite3_str_appendf(sql,
				    " id IN (SELECT io FROM part WHERE io BETWEEN %" PRId64
				    " AND %" PRId64 ") AND",
				    scan->first_id, scan->last_id);
	AUTO(sqlite3_free) char *select = sqlite3_str_finish(sql);
	if (!select)
		return error_no_memory();
	AUTO(sqlite3_finalize) sqlite3_stmt *statement = NULL;
	TRY(prepare(scanner, select, "id", "", &statement));
	bool has_row;
	struct error *error = statement_step(statement, &has_row);
	return error_first(scanner->error, trace_blame(trace, error));
}

static int set_visit_function(sqlite3 *db, struct scanner *scanner)
{
	return sqlite3_create_function(db, "ioledger_visit", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
				       scanner, scanner ? visit_function : NULL, NULL, NULL);
}

static struct error *scan_range(struct trace *trace, const struct scan *scan)
{
	struct scanner scanner = {
		.trace = trace,
		.scan = scan,
		.table = &trace_tables[scan->table],
		.row = { .before_bytes = UNKNOWN, .meets_condition = true, .weight = 1 },
		.parts.io_id = UNKNOWN,
		.notes.io_id = UNKNOWN,
	};
	if (set_visit_function(trace->db, &scanner) != SQLITE_OK)
		return database_error(trace->db);
	struct error *error = run_scan(&scanner);
	sqlite3_finalize(scanner.find_file);
	sqlite3_finalize(scanner.parts.statement);
	sqlite3_finalize(scanner.notes.statement);
	sqlite3_finalize(scanner.condition.statement);
	vector_free(&scanner.part_list);
	set_visit_function(trace->db, NULL);
	return error;
}

struct error *trace_scan(struct trace *trace, const struct scan *scan)
{
	if (scan->coverage == EVERY_ROW)
		return scan_range(trace, scan);
	const struct id_range *gaps = trace->facts.gaps.items;
	size_t count = trace->facts.gaps.count;
	bool in_gaps = scan->coverage == ROWS_NOT_IN_FILE_TOTALS;
	for (size_t i = 0; i < count + !in_gaps; i++) {
		struct id_range ids =
			in_gaps ? gaps[i] :
				  (struct id_range){ i ? gaps[i - 1].last + 1 : 1,
						     i < count ? gaps[i].first - 1 : INT64_MAX };
		struct scan part = *scan;
		part.first_id = MAX(scan->first_id, ids.first);
		part.last_id = MIN(scan->last_id, ids.last);
		if (part.first_id <= part.last_id)
			TRY(scan_range(trace, &part));
	}
	return NULL;
}

struct error *trace_find_time(struct trace *trace, enum table_id table, int64_t time_ns,
			      int64_t *id)
{
	AUTO(sqlite3_finalize) sqlite3_stmt *probe = NULL;
	char sql[64];
	snprintf(sql, sizeof(sql), "SELECT time_ns FROM %s WHERE id >= ? ORDER BY id",
		 trace_tables[table].stored_name);
	TRY(trace_blame(trace, database_prepare(trace->db, sql, &probe)));
	int64_t low = 1, high = trace->facts.last_ids[table] + 1;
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
	struct total total = {
		sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
		sqlite3_column_int64(row, 4), column_number(row, 5),
		column_number(row, 6),	      column_number(row, 7),
		column_number(row, 8),	      column_number(row, 9),
	};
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
