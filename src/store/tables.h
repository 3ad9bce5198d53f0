/*
 * The tables that can be selected from and pivoted, and the names that their rows refer to. All of
 * it comes from the .def files in schema/.
 */
#pragma once

#include "base/rows.h"
#include "ledger/request.h"

/* A set of fields or of labels. */
typedef unsigned __int128 bit_set __attribute__((aligned(8)));
#define BIT(number) ((bit_set)1 << (number))

/* A table shows this before the container_path of a file that has no path. */
#define CONTAINER_MARK "[container]"

enum table_id {
#define TABLE(id, ...) id,
#define END_TABLE()
#include "schema/tables.def"
	TABLE_COUNT,
};

/* The integers of a stored row. Every table begins with the first five. */
enum io_field {
	IO_ID,
	IO_CONTEXT,
	IO_FILE,
	IO_TIME, /* the instant that the row belongs to; never falls as the id rises */
	IO_SINCE_INIT,
#define REPORTED(field, ...) field,
#define DERIVED(field, ...) field,
#define COMPUTED(field, ...) field,
#include "schema/tables.def"
	IO_NOTE, /* kept in a table of its own */
	IO_FIELD_COUNT,
};

enum label {
#define LABEL(label, ...) label,
#include "schema/labels.def"
	LABEL_COUNT,
};

_Static_assert(MAX((size_t)IO_FIELD_COUNT, (size_t)LABEL_COUNT) <= 8 * sizeof(bit_set),
	       "bit_set is too narrow");

/* Enough for the columns of any one table, and an empty one after them. */
enum {
	COLUMN_SLOTS = 1
#define COLUMN(...) +1 /* NOLINT: a term of the sum */
#define SAME_COLUMN COLUMN
#include "schema/tables.def"
};

enum field_trait {
	FIELD_PER_PART = 1, /* the table of parts and struct io_part have it too */
	FIELD_DIVIDED = 2,  /* among a request's parts, by their sizes */
	FIELD_DERIVED = 4,
};

struct stored_field {
	enum io_field id;
	const char *name;
	unsigned details; /* whose loss can leave it unknown: see enum detail */
	unsigned traits;
};

/* The table that holds a label. A row refers to its file directly, and to the rest by context. */
enum label_owner {
	OWNER_TRAIT,
	OWNER_PROCESS,
	OWNER_THREAD,
	OWNER_SUBMITTER,
	OWNER_STACK,
	OWNER_CULPRIT,
	OWNER_CULPRIT_THREAD,
	OWNER_CULPRIT_FILE,
	OWNER_FILE,
};

struct stored_label {
	const char *name;
	enum label_owner owner;
	bool is_number;
	unsigned details;
	const char *sql;
};

extern const struct stored_label stored_labels[LABEL_COUNT];

/* Those that a row refers to by IO_FILE. */
static const bit_set file_labels = 0
#define LABEL(label, name, owner, ...) | (OWNER_##owner == OWNER_FILE ? BIT(label) : 0)
#include "schema/labels.def"
	;

enum column_trait {
	COLUMN_OF_NAMES = 1,	/* the same for all rows of one context and file */
	COLUMN_VARIES = 2,	/* between the parts of a request */
	COLUMN_NOT_IN_SQL = 4,	/* the views do not have it */
	COLUMN_ONLY_GROUPS = 8, /* it cannot be aggregated or exported */
	COLUMN_IN_TOTALS = 16,	/* its sums are stored */
	COLUMN_DIVIDED = 32,	/* the values of a request's parts add up to its own */
	/* The usual combinations */
	OF_REQUEST = COLUMN_OF_NAMES,
	OF_PART = COLUMN_OF_NAMES | COLUMN_VARIES,
	AMOUNT = COLUMN_DIVIDED | COLUMN_IN_TOTALS,
	GROUPING = COLUMN_NOT_IN_SQL | COLUMN_ONLY_GROUPS,
};

/* A column as the SQL views compute it. */
struct view_column {
	const char *name;
	enum unit unit;
	unsigned traits;
	enum {
		SHOWS_SAME_COLUMN, /* of the default table */
		SHOWS_LABEL,
		SHOWS_FIELD,
		SHOWS_EXPRESSION,
	} shows;
	int operands[2]; /* a label, or fields */
	const char *sql; /* of an expression; each %s is an operand */
};

struct trace_table {
	const char *name;	   /* as --table and the view have it */
	const char *stored_name;   /* of the private table */
	const char *noun, *plural; /* for one row and for several, in messages */
	/* Where recording it is optional: its key in trace_info, and what to say without that. */
	const char *info_key, *absence;
	bool is_default;
	bool is_packed; /* see store/packing.h: stored_name is then a view */
	bool has_parts; /* and so a second view, whose name ends in _part */
	bool has_totals, has_stacks;
	const char *const *types; /* the values of io_type, from index 1 */
	int type_count;
	unsigned own_details; /* the losses that can touch its labels and its two times */
	/* A pivot's default columns. A terminal has room for fewer than a spreadsheet has. */
	const char *columns_for_people, *columns_for_programs, *columns_for_single_rows;
	const char *latency_column;
	const char *sort_column;   /* also the default metric of stacks and comparisons */
	const char *detail_column; /* what is grouped by default, beneath the process */
	/* These end with one that has no name. */
	const struct stored_field *fields;
	const struct view_column *columns;
};

extern const struct trace_table trace_tables[TABLE_COUNT];

/* The one with no name, if the table has no such field. */
const struct stored_field *table_field(const struct trace_table *table, enum io_field id);
/* The name of the view that has a row for each part, or else of the only one. */
struct short_text table_part_view(const struct trace_table *table);
