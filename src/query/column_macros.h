/* The shorthand in which the two lists of columns are written. */
#pragma once

#include "query/getters.h"

#define SAME AGGREGATE_SAME
#define SUM AGGREGATE_SUM
#define LOWEST AGGREGATE_MIN
#define HIGHEST AGGREGATE_MAX
#define AVG AGGREGATE_AVG

/* How a column is read: each gives its getter, slot, needs and traits. */
#define LABEL(label, traits) get_label, (label), { 0, BIT(label) }, COLUMN_OF_CONTEXT | (traits)
#define OF_PART(label) LABEL(label, COLUMN_VARIES)
#define OF_REQUEST(label) LABEL(label, 0)
#define STORED(field, traits) get_field, (field), { BIT(field) }, (traits)
#define BEFORE_END(field)                 \
	get_time_before, (field),         \
	{                                 \
		BIT(IO_TIME) | BIT(field) \
	}
#define IF_COMPLETED(field)                      \
	get_field_if_completed, (field),         \
	{                                        \
		BIT(field), BIT(LABEL_COMPLETED) \
	}
#define FROM_TWO(getter, a, b)  \
	(getter), 0,            \
	{                       \
		BIT(a) | BIT(b) \
	}
#define AMOUNT (COLUMN_DIVIDED | COLUMN_IN_TOTALS)
#define SIZE_BY_TYPE(getter) \
	(getter), 0, { BIT(IO_SIZE), BIT(LABEL_IO_TYPE) }, COLUMN_NOT_IN_SQL | AMOUNT
#define GROUPING (COLUMN_NOT_IN_SQL | COLUMN_ONLY_GROUPS)

/* The view's columns in their order, then the others. */
extern const struct column disk_columns[], call_columns[];
extern const size_t disk_column_count, call_column_count;
