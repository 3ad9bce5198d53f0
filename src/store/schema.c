/*
 * Each table gets a private view, named_X, of its fields and labels, and a public one of formulas
 * over that. Labels come from subqueries, not joins, so that a query pays only for those it uses.
 */
#include "store/schema.h"

#include <string.h>

#include "store/packing.h"

/* clang-format off */
static const char process_table[] =
	"CREATE TABLE process (id INTEGER PRIMARY KEY, pid INTEGER"
#define PROCESS_TEXT(name) ", " #name " TEXT"
#include "schema/labels.def"
	", container_pid INTEGER);\n";
/* clang-format on */

static void put_table(sqlite3_str *sql, const struct trace_table *table)
{
	sqlite3_str_appendf(sql, "CREATE TABLE %s (\n    id INTEGER PRIMARY KEY",
			    table->stored_name);
	for (const struct stored_field *field = table->fields + 1; field->name; field++)
		sqlite3_str_appendf(sql, ",\n    %s INTEGER", field->name);
	sqlite3_str_appendall(sql, "\n);\n");
}

static void put_context_view(sqlite3_str *sql)
{
	static const char *const owners[][2] = {
		[OWNER_PROCESS] = { "process", "process" },
		[OWNER_THREAD] = { "thread", "thread" },
		[OWNER_SUBMITTER] = { "process", "submitter" },
		[OWNER_STACK] = { "stack", "stack" },
		[OWNER_CULPRIT] = { "process", "culprit" },
		[OWNER_CULPRIT_THREAD] = { "thread", "culprit_thread" },
		[OWNER_CULPRIT_FILE] = { "file", "culprit_file" },
	};
	sqlite3_str_appendall(sql,
			      "CREATE VIEW named_context AS SELECT\n    context.id AS context_id");
	for (int i = 0; i < LABEL_COUNT; i++) {
		const struct stored_label *label = &stored_labels[i];
		if (label->owner == OWNER_TRAIT)
			sqlite3_str_appendf(sql, ",\n    %s AS %s", label->sql, label->name);
		else if (label->owner != OWNER_FILE)
			sqlite3_str_appendf(
				sql, ",\n    (SELECT %s FROM %s WHERE id = context.%s) AS %s",
				label->sql, owners[label->owner][0], owners[label->owner][1],
				label->name);
	}
	sqlite3_str_appendall(sql,
			      "\nFROM context CROSS JOIN trait ON trait.id = context.trait;\n");
}

/* Of the stored row `s`, or of its `part` where it has several. */
static void put_field(sqlite3_str *sql, const struct stored_field *field, bool by_part)
{
	const char *name = field->name;
	if (by_part && field->traits & FIELD_PER_PART)
		sqlite3_str_appendf(sql, "iif(part.io IS NULL, s.%s, part.%s)", name, name);
	else if (by_part && field->traits & FIELD_DIVIDED)
		/* As part_share(), in steps that cannot overflow. */
		sqlite3_str_appendf(
			sql,
			"iif(part.io IS NULL, s.%s, s.%s / s.size_bytes * part.size_bytes\n"
			"        + s.%s %% s.size_bytes * (part.before_bytes + part.size_bytes) / s.size_bytes\n"
			"        - s.%s %% s.size_bytes * part.before_bytes / s.size_bytes)",
			name, name, name, name);
	else
		sqlite3_str_appendf(sql, "s.%s", name);
}

static void put_named_view(sqlite3_str *sql, const struct trace_table *table, bool by_part)
{
	sqlite3_str_appendf(
		sql, "CREATE VIEW named_%s%s AS SELECT\n    c.*,\n    %s AS before_bytes",
		table->stored_name, by_part ? "_part" : "", by_part ? "part.before_bytes" : "NULL");
	for (const struct stored_field *field = table->fields; field->name; field++) {
		sqlite3_str_appendall(sql, ",\n    ");
		put_field(sql, field, by_part);
		sqlite3_str_appendf(sql, " AS %s", field->name);
	}
	for (int i = 0; i < LABEL_COUNT; i++) {
		if (stored_labels[i].owner != OWNER_FILE)
			continue;
		sqlite3_str_appendf(
			sql, ",\n    (SELECT %s FROM file WHERE id = ", stored_labels[i].sql);
		put_field(sql, &table->fields[IO_FILE], by_part);
		sqlite3_str_appendf(sql, ") AS %s", stored_labels[i].name);
	}
	sqlite3_str_appendf(sql, "\nFROM %s s %sCROSS JOIN named_context c ON c.context_id = ",
			    table->stored_name,
			    by_part ? "LEFT JOIN part ON part.io = s.id\n" : "");
	put_field(sql, &table->fields[IO_CONTEXT], by_part);
	sqlite3_str_appendall(sql, ";\n");
}

/* A whole request has a name only if its parts agree on it, and no other value that varies. */
static void put_formula(sqlite3_str *sql, const struct trace_table *table,
			const struct view_column *column, bool by_part)
{
	static const char has_parts[] = "EXISTS (SELECT 1 FROM part WHERE part.io = r.id)";
	const char *first = column->shows == SHOWS_LABEL ?
				    stored_labels[column->operands[0]].name :
				    table_field(table, column->operands[0])->name;
	if (column->shows == SHOWS_EXPRESSION)
		sqlite3_str_appendf(sql, column->sql, first,
				    table_field(table, column->operands[1])->name);
	else if (!table->has_parts || by_part || !(column->traits & COLUMN_VARIES))
		sqlite3_str_appendall(sql, first);
	else if (column->shows == SHOWS_FIELD)
		sqlite3_str_appendf(sql, "iif(%s, NULL, %s)", has_parts, first);
	else
		sqlite3_str_appendf(
			sql,
			"CASE WHEN %s AND EXISTS\n"
			"        (SELECT 1 FROM named_%s_part p WHERE p.id = r.id AND p.%s IS NOT r.%s)\n"
			"        THEN NULL ELSE %s END",
			has_parts, table->stored_name, first, first, first);
}

static const struct view_column *resolve(const struct view_column *column)
{
	const struct view_column *same = trace_tables[TABLE_DISK_IO].columns;
	while (column->shows == SHOWS_SAME_COLUMN && strcmp(same->name, column->name) != 0)
		same++;
	return column->shows == SHOWS_SAME_COLUMN ? same : column;
}

static void put_views(sqlite3_str *sql, const struct trace_table *table, bool by_part)
{
	const char *ending = by_part ? "_part" : "";
	put_named_view(sql, table, by_part);
	sqlite3_str_appendf(sql, "CREATE VIEW %s%s AS SELECT", table->name, ending);
	for (const struct view_column *listed = table->columns; listed->name; listed++) {
		const struct view_column *column = resolve(listed);
		if (column->traits & COLUMN_NOT_IN_SQL)
			continue;
		sqlite3_str_appendall(sql, listed == table->columns ? "\n    " : ",\n    ");
		put_formula(sql, table, column, by_part);
		sqlite3_str_appendf(sql, " AS %s%s", column->name,
				    unit_suffix(column->unit, false));
	}
	sqlite3_str_appendf(sql, "\nFROM named_%s%s r;\n", table->stored_name, ending);
}

struct error *schema_stamp(sqlite3 *db)
{
	char stamp[96];
	snprintf(stamp, sizeof(stamp), "PRAGMA application_id = %d; PRAGMA user_version = %d",
		 TRACE_APPLICATION_ID, NEWEST_FORMAT);
	return database_execute(db, stamp);
}

struct error *schema_create(sqlite3 *db)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);
	sqlite3_str_appendf(sql, "BEGIN;\n%s%s", process_table, schema_files[SCHEMA_TABLES]);
	put_context_view(sql);
	for (const struct trace_table *table = trace_tables; table < trace_tables + TABLE_COUNT;
	     table++) {
		if (table->is_packed)
			packing_put_schema(sql);
		else
			put_table(sql, table);
		if (table->has_parts)
			put_views(sql, table, true);
		put_views(sql, table, false);
	}
	AUTO(sqlite3_free) char *text = sqlite3_str_finish(sql);
	TRY(text ? database_execute(db, text) : error_no_memory());
	TRY(schema_stamp(db));
	return database_execute(db, "COMMIT");
}

struct error *schema_model(int format, sqlite3 **model)
{
	if (sqlite3_open(":memory:", model) != SQLITE_OK)
		return database_error(*model);
	return format == NEWEST_FORMAT ? schema_create(*model) :
					 database_execute(*model, schema_files[SCHEMA_FORMAT_1]);
}
