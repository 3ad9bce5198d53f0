#include "query/conditions.h"

#include "base/memory_file.h"
#include "base/text.h"
#include "query/predicate_sql.h"

struct predicate *text_is(enum table_id table, const char *column, const char *text)
{
	return predicate_text(column_named(table, column), TEST_IS, text);
}

struct predicate *every_row(enum table_id table)
{
	return predicate_wrap(TEST_NOT, text_is(table, "state", NULL));
}

/* Adds as an alternative that a column has `text` within a GLOB or LIKE pattern. */
static struct error *add_match(struct predicate **any, const struct column *column, enum test test,
			       const char *before, const char *text, const char *after)
{
	const char *special = test == TEST_GLOB ? "*?[" : "%_\\";
	AUTO_MEMORY_FILE struct memory_file memory = { 0 };
	AUTO_FREE char *pattern = NULL;
	TRY(memory_file_open(&memory));
	fputs(before, memory.file);
	for (const char *next = text; *next; next++)
		fprintf(memory.file,
			!strchr(special, *next) ? "%c" :
			test == TEST_GLOB	? "[%c]" :
						  "\\%c",
			*next);
	fputs(after, memory.file);
	TRY(memory_file_take(&memory, &pattern));
	struct predicate *match = predicate_text(column, test, pattern);
	if (match && test == TEST_LIKE && strpbrk(text, special))
		match->escape = '\\';
	return predicate_add(any, TEST_OR, match);
}

static bool is_a_path(const struct source *source, int64_t text)
{
	for (size_t file = 0; file < source->facts->file_count; file++) {
		if (source->labels.values[LABEL_SHOWN_PATH][file] == text)
			return true;
	}
	return false;
}

static bool has_container_files(const struct dataset *dataset, const struct source *source)
{
	for (size_t file = 0; file < source->facts->file_count; file++) {
		const char *path =
			pool_text(&dataset->texts, source->labels.values[LABEL_SHOWN_PATH][file]);
		if (path && text_starts_with(path, CONTAINER_MARK))
			return true;
	}
	return false;
}

static bool is_bracketed(const char *text, const char *word)
{
	return text && text[0] == '[' && text_starts_with(text + 1, word) &&
	       strcmp(text + 1 + strlen(word), "]") == 0;
}

struct predicate *types_shown_apart(const struct column *io_type)
{
	struct predicate *types = predicate_text(io_type, TEST_EQUAL, call_type_names[CALL_SYNC]);
	for (int type = IO_FLUSH; type <= IO_PASSTHROUGH; type++)
		types = predicate_join(TEST_OR, types,
				       predicate_text(io_type, TEST_EQUAL, io_type_names[type]));
	return types;
}

/* I/O without a path is shown by its kind, unless its type says more. See LABEL_PURPOSE. */
static struct predicate *is_shown_by_kind(enum table_id table, const char *kind)
{
	struct predicate *types = types_shown_apart(column_named(table, "io_type"));
	return predicate_join(TEST_AND, text_is(table, "kind", kind),
			      predicate_wrap(TEST_NOT, predicate_wrap(TEST_IS_TRUE, types)));
}

static struct error *add_pathless(struct predicate **any, enum table_id table,
				  struct predicate *test)
{
	return predicate_add(any, TEST_OR,
			     predicate_join(TEST_AND, text_is(table, "path", NULL), test));
}

/* Adds the I/O, if any, that shows `text` in place of a path: "[journal]", say, or NULL. */
static struct error *add_purpose(struct predicate **any, enum table_id table, const char *text)
{
	if (is_bracketed(text, call_type_names[CALL_SYNC]))
		return predicate_add(any, TEST_OR,
				     text_is(table, "io_type", call_type_names[CALL_SYNC]));
	for (int type = IO_FLUSH; type <= IO_PASSTHROUGH; type++) {
		if (is_bracketed(text, io_type_names[type]))
			return add_pathless(any, table,
					    text_is(table, "io_type", io_type_names[type]));
	}
	for (int kind = KIND_UNKNOWN; kind < KIND_COUNT; kind++) {
		if (kind ? is_bracketed(text, io_kind_names[kind]) : !text)
			return add_pathless(any, table,
					    is_shown_by_kind(table, io_kind_names[kind]));
	}
	return NULL;
}

static bool shows_paths(const struct level *level)
{
	return level->is_tree || column_is(level->column, "path");
}

/* Of the text that the node shows, as a value of `column`. */
static struct error *path_condition(const struct source *source, const struct plan *plan,
				    const struct pivot_node *node, const char *column,
				    const char *path, struct predicate **any)
{
	if (path && (node->is_directory || node->is_cut)) {
		TRY(add_match(any, column_named(plan->table, column), TEST_GLOB, "", path, "/?*"));
		if (node->is_directory)
			return NULL;
	} else if (plan->levels[node->level].column->needs.labels & BIT(LABEL_PURPOSE)) {
		TRY(add_purpose(any, plan->table, path));
		if (*any && (!path || !is_a_path(source, node->key_value)))
			return NULL;
	}
	return predicate_add(any, TEST_OR, text_is(plan->table, column, path));
}

/* A file that has no path is shown by its container_path, if it has that. */
static struct error *place_condition(const struct dataset *dataset, const struct plan *plan,
				     const struct pivot_node *node, struct predicate **result)
{
	const struct source *source = &dataset->sources.items[0];
	const char *text = node->key.type == CELL_TEXT ? node->key.text : NULL;
	bool falls_back = plan->levels[node->level].column->needs.labels & BIT(LABEL_SHOWN_PATH);
	if (falls_back && text && text_starts_with(text, CONTAINER_MARK)) {
		TRY(path_condition(source, plan, node, "container_path",
				   text + strlen(CONTAINER_MARK), result));
		return predicate_add(result, TEST_AND, text_is(plan->table, "path", NULL));
	}
	TRY(path_condition(source, plan, node, "path", text, result));
	if (!falls_back || (text && *text != '[') || !has_container_files(dataset, source))
		return NULL;
	return predicate_add(result, TEST_AND, text_is(plan->table, "container_path", NULL));
}

/* People see a process with its role, and SQL has it without. */
static const char *without_role(const struct dataset *dataset, const struct column *column,
				const struct pivot_node *node)
{
	const struct source *source = &dataset->sources.items[0];
	int64_t *const *labels = source->labels.values;
	for (size_t id = 0; column->get == get_either_label && id < source->facts->context_count;
	     id++) {
		if (labels[column->slots.first][id] == node->key_value)
			return pool_text(&dataset->texts, labels[column->slots.second][id]);
	}
	return node->key.text;
}

/* Ids rise with time, and unlike complete_time_ns every I/O has one. */
static struct error *add_time_range(struct predicate **any, struct trace *trace,
				    enum table_id table, int64_t from_ns, int64_t to_ns)
{
	int64_t first_id, end_id;
	TRY(trace_find_time(trace, table, from_ns, &first_id));
	TRY(trace_find_time(trace, table, to_ns, &end_id));
	return predicate_add(any, TEST_OR,
			     predicate_between(id_column(table), first_id, end_id - 1));
}

static struct error *mark_condition(const struct source *source, enum table_id table, int64_t text,
				    struct predicate **any)
{
	for (size_t phase = 0; phase <= source->facts->marks.count; phase++) {
		if (phase_text(source, phase) == text)
			TRY(add_time_range(any, source->trace, table, phase_start_ns(source, phase),
					   phase_start_ns(source, phase + 1)));
	}
	return NULL;
}

struct error *node_condition(const struct dataset *dataset, const struct plan *plan,
			     const struct pivot_node *node, struct predicate **result)
{
	const struct source *source = &dataset->sources.items[0];
	const struct level *level = &plan->levels[node->level];
	const struct column *column = level->column;
	if (level->is_interval)
		return add_time_range(result, source->trace, plan->table, node->key_value,
				      node->key_value + plan->interval_ns);
	if (level->is_mark)
		return mark_condition(source, plan->table, node->key_value, result);
	if (shows_paths(level))
		return place_condition(dataset, plan, node, result);
	/* What is left that SQL cannot test has one value throughout a trace. */
	if (!sql_can_test(column))
		return predicate_finish(every_row(plan->table), result);
	const struct column *plain = column_named(plan->table, column->field.name);
	struct predicate *test =
		node->key.type == CELL_TEXT ?
			predicate_text(plain, TEST_IS, without_role(dataset, column, node)) :
			predicate_number(plain, TEST_IS, node->key_value);
	/* Beside a test of a file or process, a plain test of size would be put to each part. */
	if ((size_t)node->level < plan->whole_level_count && plan->by_part &&
	    column_measures_part(column) && trace_tables[plan->table].has_parts &&
	    source->facts->has_parts)
		test = predicate_wrap(TEST_REQUEST, test);
	return predicate_finish(test, result);
}

static struct error *search_column(struct predicate **any, const struct column *column,
				   const char *text)
{
	return add_match(any, column, TEST_LIKE, "%", text, "%");
}

static struct error *search_purposes(struct predicate **any, enum table_id table,
				     const char *const *words, int first, int last,
				     const char *text)
{
	for (int i = first; i <= last; i++) {
		char purpose[32];
		snprintf(purpose, sizeof(purpose), "[%s]", words[i]);
		if (strcasestr(purpose, text))
			TRY(add_purpose(any, table, purpose));
	}
	return NULL;
}

struct error *selection_add_search(struct selection *selection,
				   const struct arrangement *arrangement, const char *text)
{
	enum table_id table = selection->table;
	const struct column *path = column_named(table, "path");
	AUTO_PLAN struct plan plan = { 0 };
	AUTO(predicate_free) struct predicate *any = NULL;
	TRY(plan_make(arrangement, &(struct plan_options){ .table = table }, &plan));
	for (const struct level *level = plan.levels; level < plan.levels + plan.level_count;
	     level++) {
		if (shows_paths(level)) {
			TRY(search_column(&any, path, text));
			TRY(search_column(&any, column_named(table, "container_path"), text));
			if (!(column_for_people(path)->needs.labels & BIT(LABEL_PURPOSE)))
				continue;
			TRY(search_purposes(&any, table, io_type_names, IO_FLUSH, IO_PASSTHROUGH,
					    text));
			TRY(search_purposes(&any, table, io_kind_names, KIND_DATA, KIND_COUNT - 1,
					    text));
		} else if (level->column->field.unit == UNIT_TEXT && sql_can_test(level->column)) {
			TRY(search_column(&any, level->column, text));
			if (column_is(level->column, "process"))
				TRY(search_column(&any, column_named(table, "role"), text));
		}
	}
	if (!any) {
		TRY(search_column(&any, column_named(table, "process"), text));
		TRY(search_column(&any, path, text));
	}
	return selection_add_predicate(selection, TAKE(any));
}
