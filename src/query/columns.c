#include "query/columns.h"

#include "base/suggest.h"
#include "base/text.h"

/* The formulas of the .def files: a getter, its slots, and what it reads. */
/* clang-format off */
#define READING(getter, a, b, ...) .get = (getter), .slots = { a, b }, .needs = { __VA_ARGS__ }
#define NAME(label) READING(get_label, label, 0, 0, BIT(label))
#define GETTER(getter, a) READING(getter, a, 0, BIT(a))
#define VALUE(a) GETTER(get_field, a)
#define OF_WAITS(a) READING(get_field, a, WAIT_COUNT, BIT(a) | BIT(WAIT_COUNT), BIT(LABEL_STATE)), .get_single = get_field_unless_summed
#define PLUS(a, b) READING(get_sum, a, b, BIT(a) | BIT(b))
#define MINUS(a, b) READING(get_difference, a, b, BIT(a) | BIT(b))
#define LAST_BYTE(a, b) READING(get_last_byte, a, b, BIT(a) | BIT(b))
#define IF_COMPLETED(a) READING(get_field_if_completed, a, 0, BIT(a), BIT(LABEL_COMPLETED))
#define IF_COMPLETED_UNLESS(a, b) READING(get_field_if_completed_unless, a, b, BIT(a) | BIT(b), BIT(LABEL_COMPLETED))
#define BY_TYPE(getter, a) READING(getter, a, 0, BIT(a), BIT(LABEL_IO_TYPE))
#define DIVIDEND(getter, a) READING(getter, a, 0, BIT(a) | BIT(CALL_SIZE) | BIT(CALL_ASYNC), BIT(LABEL_IO_TYPE))
#define IS_EARLIEST_PART .get = get_count
#define IS_LATER_PART .get = get_merged
#define TRACE_NAME .get = get_trace
#define ANNOTATION GETTER(get_annotation, IO_NOTE)

static const struct column columns[TABLE_COUNT][COLUMN_SLOTS] = {
#define TABLE(...) {
#define COLUMN(name_, title_, wpa_title_, unit_, aggregate_, formula, traits_, ...)  \
	{ .field.name = #name_, .field.title = (title_), .field.wpa_title = (wpa_title_), \
	  .field.unit = UNIT_##unit_, .aggregate = AGGREGATE_##aggregate_, formula,   \
	  .traits = (traits_), .meaning = __VA_ARGS__ },
#define SAME_COLUMN(name) { { #name } },
#define END_TABLE() },
#include "schema/tables.def"
};

#define EITHER(a, b) READING(get_either_label, a, b, 0, BIT(a) | BIT(b))
#define PLACE EITHER(LABEL_SHOWN_PATH, LABEL_PURPOSE)

/* Each stands for the column that has its name and its null_text. */
static const struct column columns_for_people[] = {
	{ { "path", "Path" }, PLACE, .traits = OF_PART },
	{ { "path_tree", "Path Tree" }, PLACE, .traits = OF_PART | GROUPING },
	{ { "path", "Path", .null_text = "[no path]" }, NAME(LABEL_SHOWN_PATH), .traits = OF_PART },
	{ { "path_tree", "Path Tree", .null_text = "[no path]" }, NAME(LABEL_SHOWN_PATH), .traits = OF_PART | GROUPING },
	{ { "process", "Process", .wpa_title = "Process" }, EITHER(LABEL_PROCESS_IN_ROLE, LABEL_PROCESS), .traits = OF_PART },
	{ { "culprit", "Culprit", .null_text = "[nobody]" }, EITHER(LABEL_CULPRIT_IN_ROLE, LABEL_CULPRIT), .traits = OF_REQUEST },
};
/* clang-format on */

const struct column *column_at(enum table_id table, size_t index)
{
	const struct column *column = &columns[table][MIN(index, COLUMN_SLOTS - 1)];
	if (!column->field.name)
		return NULL;
	return column->get ? column : column_named(TABLE_DISK_IO, column->field.name);
}

static bool is_unit_ending(const char *ending, enum unit unit)
{
	if (unit == UNIT_BYTES || unit == UNIT_OFFSET)
		return strcmp(ending, "_bytes") == 0;
	return (unit == UNIT_INSTANT || unit == UNIT_DURATION) &&
	       (strcmp(ending, "_ns") == 0 ||
		strcmp(ending, unit == UNIT_INSTANT ? "_s" : "_us") == 0);
}

const struct column *column_named(enum table_id table, const char *name)
{
	const struct column *column;
	for (size_t i = 0; (column = column_at(table, i)); i++) {
		if (!text_starts_with(name, column->field.name))
			continue;
		const char *ending = name + strlen(column->field.name);
		if (!*ending || is_unit_ending(ending, column->field.unit))
			return column;
	}
	return NULL;
}

/* Words that people reach for, which no edit distance would find. */
static const char *const other_words[][2] = {
	{ "type", "io_type" },
	{ "file", "path" },
	{ "latency", "io_time" },
	{ "bytes", "size" },
	{ "comm", "process_name" },
	{ "offset", "min_offset" },
	{ "device", "disk" },
	{ "folder", "path_tree" },
	{ "directory", "path_tree" },
	{ "time", "interval" },
	{ "mode", "io_mode" },
	{ "extension", "file_extension" },
	{ "latency", "thread_time" },
	{ "offset", "file_offset" },
	{ "namespace", "pod_namespace" },
	{ "thread", "thread_name" },
	{ "call", "io_type" },
	{ "latency", "wait_time" },
};

struct error *column_find(enum table_id table, const char *name, const struct column **column)
{
	*column = column_named(table, name);
	if (*column)
		return NULL;
	const struct trace_table *own = &trace_tables[table];
	for (int i = 0; i < TABLE_COUNT; i++) {
		const struct trace_table *other = &trace_tables[i];
		if (column_named(i, name))
			return error_usage(
				"%s is a column of %s, not of %s; %s --table %s", name, other->name,
				own->name,
				other->is_default ?
					"leave out" :
				other->has_stacks ?
					"'summary', 'export', 'stacks', 'diff', 'gate' and 'presets' take" :
					"'summary', 'export', 'diff', 'gate' and 'presets' take",
				other->is_default ? own->name : other->name);
	}
	struct suggestion suggestion = { .typed = name };
	for (size_t i = 0; column_at(table, i); i++)
		suggestion_offer(&suggestion, column_at(table, i)->field.name);
	for (size_t i = ARRAY_SIZE(other_words); i--;) {
		if (strcmp(name, other_words[i][0]) == 0 && column_named(table, other_words[i][1]))
			suggestion.best = other_words[i][1];
	}
	char advice[96];
	snprintf(advice, sizeof(advice), "'ioledger columns%s%s' lists them",
		 own->is_default ? "" : " --table ", own->is_default ? "" : own->name);
	return suggestion_error(&suggestion, "column", advice);
}

const struct column *column_for_people(const struct column *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns_for_people); i++) {
		const struct field *field = &columns_for_people[i].field;
		if (column_is(column, field->name) && !column->field.null_text == !field->null_text)
			return &columns_for_people[i];
	}
	return column;
}

void column_add_needs(const struct column *column, struct needs *needs)
{
	needs->fields |= column->needs.fields;
	needs->labels |= column->needs.labels;
}
