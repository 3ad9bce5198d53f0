#include "query/conditions.h"

#include <inttypes.h>

#include "base/memory_file.h"
#include "base/text.h"
#include "query/getters.h"

/* See LABEL_PURPOSE. */
#define TYPE_IS_PLACE "io_type IN ('flush', 'discard', 'zeroes', 'passthrough', 'sync')"

/* Each of the `special` characters is put between `before` and `after`. */
static void put_escaped(FILE *file, const char *text, const char *special, const char *before,
			const char *after)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("''", file);
		else if (strchr(special, *text))
			fprintf(file, "%s%c%s", before, *text, after);
		else
			putc(*text, file);
	}
}

static void put_sql_text(FILE *file, const char *text)
{
	putc('\'', file);
	put_escaped(file, text, "", "", "");
	putc('\'', file);
}

static void put_equality(FILE *file, const char *name, const char *ending, const struct cell *key)
{
	fprintf(file, "%s%s IS ", name, ending);
	if (key->type == CELL_TEXT)
		put_sql_text(file, key->text);
	else if (key->type == CELL_INTEGER)
		fprintf(file, "%" PRId64, key->integer);
	else
		fputs("NULL", file);
}

static bool is_a_path(const struct source *source, int64_t text)
{
	for (size_t file = 0; file < source->facts->file_count; file++) {
		if (source->labels.values[LABEL_PATH][file] == text)
			return true;
	}
	return false;
}

static bool is_bracketed(const char *text, const char *word)
{
	return text[0] == '[' && text_starts_with(text + 1, word) &&
	       strcmp(text + 1 + strlen(word), "]") == 0;
}

/* Returns whether the text is one that stands in for a path. NULL is. */
static bool put_pathless_place(FILE *file, const char *text)
{
	if (text && is_bracketed(text, call_type_names[CALL_SYNC]))
		return fputs("io_type IS 'sync'", file) >= 0;
	for (int type = IO_FLUSH; text && type <= IO_PASSTHROUGH; type++) {
		if (is_bracketed(text, io_type_names[type]))
			return fprintf(file, "path IS NULL AND io_type IS '%s'",
				       io_type_names[type]);
	}
	for (int kind = KIND_UNKNOWN; kind < KIND_COUNT; kind++) {
		if (kind ? text && is_bracketed(text, io_kind_names[kind]) : !text) {
			fputs("path IS NULL AND ", file);
			put_equality(file, "kind", "",
				     (struct cell[]){ text_cell(io_kind_names[kind]) });
			return fputs(" AND (" TYPE_IS_PLACE ") IS NOT TRUE", file) >= 0;
		}
	}
	return false;
}

static void put_path_condition(FILE *file, const struct source *source, const struct column *column,
			       const struct pivot_node *node)
{
	const char *path = node->key.type == CELL_TEXT ? node->key.text : NULL;
	if (path && (node->is_directory || node->is_cut)) {
		fputs("path GLOB '", file);
		put_escaped(file, path, "*?[", "[", "]");
		fputs("/?*'", file);
		if (node->is_directory)
			return;
		fputs(" OR ", file);
	} else if (column->get == get_place && put_pathless_place(file, path)) {
		if (!path || !is_a_path(source, node->key_value))
			return;
		fputs(" OR ", file);
	}
	put_equality(file, "path", "", &node->key);
}

/* Ids rise with time, and unlike complete_time_ns every I/O has one. */
static struct error *put_time_range(FILE *file, struct trace *trace, enum table_id table,
				    int64_t from_ns, int64_t to_ns)
{
	int64_t first_id, end_id;
	TRY(trace_find_time(trace, table, from_ns, &first_id));
	TRY(trace_find_time(trace, table, to_ns, &end_id));
	fprintf(file, "%s BETWEEN %" PRId64 " AND %" PRId64, id_column(table)->field.name, first_id,
		end_id - 1);
	return NULL;
}

static struct error *put_mark_condition(FILE *file, const struct source *source,
					enum table_id table, int64_t text)
{
	const char *joint = "";
	for (size_t phase = 0; phase <= source->facts->marks.count; phase++) {
		if (phase_text(source, phase) != text)
			continue;
		fputs(joint, file);
		joint = " OR ";
		TRY(put_time_range(file, source->trace, table, phase_start_ns(source, phase),
				   phase_start_ns(source, phase + 1)));
	}
	return NULL;
}

static void put_typed_size(FILE *file, enum io_type type, const struct pivot_node *node)
{
	fprintf(file, node->key_value ? "io_type IS '%s' AND " : "io_type IS NOT '%s' OR ",
		io_type_names[type]);
	put_equality(file, "size", "_bytes", &node->key);
}

static void put_call_read_size(FILE *file, const struct pivot_node *node)
{
	fputs(node->key_value ? "io_type IS NOT 'write' AND " : "io_type IS 'write' OR ", file);
	put_equality(file, "size", "_bytes", &node->key);
}

static struct error *put_node_condition(FILE *file, struct dataset *dataset,
					const struct plan *plan, const struct pivot_node *node)
{
	const struct source *source = &dataset->sources.items[0];
	const struct level *level = &plan->levels[node->level];
	const struct column *column = level->column;
	if (level->is_interval)
		return put_time_range(file, source->trace, plan->table, node->key_value,
				      node->key_value + plan->interval_ns);
	if (level->is_mark)
		return put_mark_condition(file, source, plan->table, node->key_value);
	if (level->is_tree || column_is(column, "path"))
		put_path_condition(file, source, column, node);
	else if (column->get == get_if_read || column_is(column, "write_size"))
		put_typed_size(file, column->get == get_if_read ? IO_READ : IO_WRITE, node);
	else if (column->get == get_call_read_size)
		put_call_read_size(file, node);
	else if (column->get == get_flushes)
		fputs(node->key_value ? "io_type IS 'flush'" : "io_type IS NOT 'flush'", file);
	else if (column->get == get_trace || column->get == get_one)
		fputs(EVERY_IO, file);
	else
		put_equality(file, column->field.name, unit_suffix(column->field.unit, false),
			     &node->key);
	return NULL;
}

struct error *node_condition(struct dataset *dataset, const struct plan *plan,
			     const struct pivot_node *node, char **sql)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	/* Beside a test of a file or process, a plain test of size would be put to each part. */
	bool is_of_request = (size_t)node->level < plan->whole_level_count && plan->by_part &&
			     column_measures_part(plan->levels[node->level].column) &&
			     trace_tables[plan->table].has_parts &&
			     dataset->sources.items[0].facts->has_parts;
	fputs(is_of_request ? OF_WHOLE_REQUEST : "", memory.file);
	TRY(put_node_condition(memory.file, dataset, plan, node));
	fputs(is_of_request ? ")" : "", memory.file);
	return memory_file_take(&memory, sql);
}

struct error *disk_condition(const char *disk, char **sql)
{
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	TRY(memory_file_open(&memory));
	put_equality(memory.file, "disk", "", (struct cell[]){ text_cell(disk) });
	return memory_file_take(&memory, sql);
}

static void put_like(FILE *file, const char *name, const char *text)
{
	fprintf(file, "%s LIKE '%%", name);
	put_escaped(file, text, "%_\\", "\\", "");
	fputs(strpbrk(text, "%_\\") ? "%' ESCAPE '\\'" : "%'", file);
}

static void put_matching_places(FILE *file, const char *const *words, int first, int last,
				const char *text)
{
	for (int i = first; i <= last; i++) {
		char place[32];
		snprintf(place, sizeof(place), "[%s]", words[i]);
		if (strcasestr(place, text)) {
			fputs(" OR ", file);
			put_pathless_place(file, place);
		}
	}
}

void put_search_condition(FILE *file, const struct plan *plan, const char *text)
{
	const char *joint = "";
	for (size_t i = 0; i < plan->level_count; i++) {
		const struct column *column = plan->levels[i].column;
		bool is_path = plan->levels[i].is_tree || column_is(column, "path");
		if (!is_path && (column->field.unit != UNIT_TEXT || column->get == get_trace ||
				 column->traits & COLUMN_NOT_IN_SQL))
			continue;
		fputs(joint, file);
		joint = " OR ";
		put_like(file, is_path ? "path" : column->field.name, text);
		if (is_path) {
			put_matching_places(file, io_type_names, IO_FLUSH, IO_PASSTHROUGH, text);
			put_matching_places(file, io_kind_names, KIND_DATA, KIND_COUNT - 1, text);
		}
	}
	if (*joint)
		return;
	put_like(file, "process", text);
	fputs(" OR ", file);
	put_like(file, "path", text);
}
