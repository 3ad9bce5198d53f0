#include "query/columns.h"

#include "base/suggest.h"
#include "base/text.h"
#include "query/column_macros.h"

/* clang-format off */
static const struct column columns_for_people[] = {
	{ { "path", "Path" }, SAME, NULL, OF_PART(LABEL_PLACE) },
	{ { "path_tree", "Path Tree" }, SAME, NULL, LABEL(LABEL_PLACE, COLUMN_VARIES | GROUPING) },
};
/* clang-format on */

const struct column *column_at(enum table_id table, size_t index)
{
	if (table == TABLE_DISK_IO)
		return index < disk_column_count ? &disk_columns[index] : NULL;
	if (index >= call_column_count)
		return NULL;
	const struct column *column = &call_columns[index];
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
	{ "type", "io_type" },	      { "file", "path" },
	{ "latency", "io_time" },     { "bytes", "size" },
	{ "comm", "process_name" },   { "offset", "min_offset" },
	{ "device", "disk" },	      { "folder", "path_tree" },
	{ "directory", "path_tree" }, { "time", "interval" },
	{ "mode", "io_mode" },	      { "extension", "file_extension" },
	{ "latency", "thread_time" }, { "offset", "file_offset" },
	{ "call", "io_type" },
};

struct error *column_find(enum table_id table, const char *name, const struct column **column)
{
	*column = column_named(table, name);
	if (*column)
		return NULL;
	bool is_of_calls = table == TABLE_FILE_IO;
	if (column_named(is_of_calls ? TABLE_DISK_IO : TABLE_FILE_IO, name))
		return error_usage("%s is a column of %s, not of %s; %s --table file_io", name,
				   is_of_calls ? "disk_io" : "file_io", table_name(table),
				   is_of_calls ? "leave out" :
						 "'summary', 'export' and 'presets' take");
	struct suggestion suggestion = { .typed = name };
	for (size_t i = 0; column_at(table, i); i++)
		suggestion_offer(&suggestion, column_at(table, i)->field.name);
	for (size_t i = ARRAY_SIZE(other_words); i--;) {
		if (strcmp(name, other_words[i][0]) == 0 && column_named(table, other_words[i][1]))
			suggestion.best = other_words[i][1];
	}
	return suggestion_error(&suggestion, "column",
				is_of_calls ? "'ioledger columns --table file_io' lists them" :
					      "'ioledger columns' lists them");
}

const struct column *column_for_people(const struct column *column)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns_for_people); i++) {
		if (column_is(column, columns_for_people[i].field.name))
			return &columns_for_people[i];
	}
	return column;
}

void column_add_needs(const struct column *column, struct needs *needs)
{
	needs->fields |= column->needs.fields;
	needs->labels |= column->needs.labels;
}
