#include "store/tables.h"

#include <stdio.h>

#include "store/info_keys.h"
#include "store/losses.h"

/* What a figure of a call inherits from the disk I/O that it is worked out from. */
#define DISK_IO_DETAILS (ALL_DETAILS & ~DETAIL_STACK)

/* clang-format off */
const struct stored_label stored_labels[LABEL_COUNT] = {
#define LABEL(label, name, owner, ...) { #name, OWNER_##owner, __VA_ARGS__ },
#include "schema/labels.def"
};

static const struct stored_field fields[TABLE_COUNT][IO_FIELD_COUNT] = {
#define TABLE(...) {                              \
	{ IO_ID, "id" },                          \
	{ IO_CONTEXT, "context", 0, FIELD_PER_PART }, \
	{ IO_FILE, "file", 0, FIELD_PER_PART },   \
	{ IO_TIME, "time_ns", DETAIL_COMPLETION }, \
	{ IO_SINCE_INIT, "since_init_ns", DETAIL_INIT },
#define REPORTED(field, name, min, max, details, traits) { field, #name, details, traits },
#define DERIVED(field, name, details, traits) { field, #name, details, FIELD_DERIVED | (traits) },
#define COMPUTED(field, name, expression, details) { field, #name, details },
#define END_TABLE() },
#include "schema/tables.def"
};

/* The formulas, over a row `r` that has its fields, its labels and, if it is a part, before_bytes. */
#define EXPRESSION(sql, ...) SHOWS_EXPRESSION, { __VA_ARGS__ }, sql
#define NAME(label) SHOWS_LABEL, { label }
#define VALUE(a) SHOWS_FIELD, { a }
#define OF_WAITS VALUE
#define PLUS(a, b) EXPRESSION("%s + %s", a, b)
#define MINUS(a, b) EXPRESSION("%s - %s", a, b)
#define LAST_BYTE(offset, size) EXPRESSION("%s + %s - 1", offset, size)
#define IF_COMPLETED(a) EXPRESSION("iif(completed, %s, NULL)", a)
#define IF_COMPLETED_UNLESS(a, b) EXPRESSION("iif(completed, iif(%s, NULL, %s), NULL)", b, a)
#define IS_EARLIEST_PART EXPRESSION("coalesce(before_bytes, 0) = 0", 0)
#define IS_LATER_PART EXPRESSION("coalesce(before_bytes, 0) > 0", 0)
#define TRACE_NAME EXPRESSION("(SELECT value FROM info WHERE key = 'name')", 0)
#define ANNOTATION EXPRESSION(                                                  \
	"(SELECT text FROM note WHERE id = coalesce("                           \
	"(SELECT note FROM annotation a WHERE a.io = r.id), "                   \
	"(SELECT note FROM part_annotation a WHERE a.io = r.id AND a.before_bytes = r.before_bytes)))", 0)
#define GETTER(...) EXPRESSION(NULL, 0)
#define BY_TYPE GETTER
#define DIVIDEND GETTER

static const struct view_column columns[TABLE_COUNT][COLUMN_SLOTS] = {
#define TABLE(...) {
#define COLUMN(name, title, wpa_title, unit, aggregate, formula, traits, ...) \
	{ #name, UNIT_##unit, traits, formula },
#define SAME_COLUMN(name) { #name },
#define END_TABLE() },
#include "schema/tables.def"
};

const struct trace_table trace_tables[TABLE_COUNT] = {
#define TABLE(id, ...) { __VA_ARGS__, .fields = fields[id], .columns = columns[id] },
#define END_TABLE()
#include "schema/tables.def"
};
/* clang-format on */

const struct stored_field *table_field(const struct trace_table *table, enum io_field id)
{
	const struct stored_field *field = table->fields;
	while (field->name && field->id != id)
		field++;
	return field;
}

struct short_text table_part_view(const struct trace_table *table)
{
	struct short_text view;
	snprintf(view.text, sizeof(view.text), table->has_parts ? "%s_part" : "%s", table->name);
	return view;
}
