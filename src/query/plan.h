/* How a pivot is arranged: as the user put it, and as it is then carried out. */
#pragma once

#include "query/columns.h"

/* NULL and 0 leave a default. */
struct arrangement {
	const char *by, *columns, *sort; /* lists, as on the command line */
	int64_t top;			 /* groups kept beneath each parent */
	int64_t inner_top;		 /* the same below the first level, if it differs */
	int64_t depth;
	int64_t interval_ns;
	size_t max_groups; /* a pivot that would have many more is refused */
	bool single_ios;   /* open each group to its I/Os */
	bool may_defer;	   /* only the first level is wanted: see deferred_count */
};

/* Fills in what `arrangement` leaves unset. */
void arrangement_inherit(struct arrangement *arrangement, const struct arrangement *base);

struct measure {
	const struct column *column;
	enum aggregate aggregate;
	int64_t percentile; /* see base/percentile.h */
	bool is_spread;	    /* busy time, counted when it accrued and not at the completion */
	size_t share_index; /* see struct shares; 0 if each part can be tallied as it comes */
	struct field field;
};

struct sort_term {
	const struct column *key; /* sorts the level that groups by it; NULL for a measure */
	size_t measure;
	size_t row_measure; /* takes its place among single rows, so that a summed one comes last */
	bool descending;
};

struct level {
	const struct column *column;
	bool is_tree, is_interval, is_id;
	bool is_mark;	  /* its text is ordered by id */
	bool by_key;	  /* measures play no part in its order */
	int64_t top;	  /* 0 keeps all */
	bool spares_last; /* a lone group past the top is shown, since its rest row is as long */
};

#define MAX_LEVELS 64

struct plan_options {
	bool for_people; /* see column_for_people() */
	bool several_traces;
	bool limits_time;
	enum table_id table;
};

struct plan {
	struct plan_options options;
	enum table_id table;
	struct level levels[MAX_LEVELS];
	size_t level_count;
	size_t deferred_count; /* further levels, which would need every file and are left out */
	VECTOR(struct measure) measures;
	size_t shown_count; /* the measures after these are only for sorting */
	VECTOR(struct sort_term) sort;
	int64_t depth; /* of a path tree */
	int64_t interval_ns;
	size_t max_groups;
	struct needs needs;
	size_t share_value_count;
	/* The first levels, whose key is the whole request's. So what lies beneath cannot alter it.
	 */
	size_t whole_level_count;
	bool by_part; /* it groups by something on which parts can differ */
	bool by_mark, has_rates;
	bool spreads; /* some measure is spread */
	struct pool texts;
};

MUST_CHECK struct error *plan_make(const struct arrangement *arrangement,
				   const struct plan_options *options, struct plan *plan);
void plan_free(struct plan *plan);
#define AUTO_PLAN __attribute__((cleanup(plan_free)))

/* Reads "column" or "column:aggregate". */
MUST_CHECK struct error *measure_parse(enum table_id table, char *text, struct measure *measure);
/* Sets measure->field, with its text in `texts`. `spelt_out` names even a default aggregate. */
MUST_CHECK struct error *measure_describe(struct measure *measure, bool spelt_out,
					  struct pool *texts);
const char *aggregate_name(enum aggregate aggregate);
/* Such as "avg" or "p99.9". */
struct short_text measure_aggregate_word(const struct measure *measure);
/* Of a described measure, as --columns and --sort take it. */
struct short_text measure_spec(const struct measure *measure);

static inline bool measure_is_sum(const struct measure *measure)
{
	return measure->aggregate == AGGREGATE_SUM || measure->aggregate == AGGREGATE_SHARE ||
	       measure->aggregate == AGGREGATE_RATE;
}

/* Whether it is of the range's own time, so that a row which ends later adds nothing. */
static inline bool measure_stops_at_end(const struct measure *measure)
{
	return measure->is_spread || measure->aggregate == AGGREGATE_RATE;
}

/* Whether it leaves out the rows that sum several values, each of which is unknown. */
static inline bool measure_takes_singles(const struct measure *measure)
{
	enum aggregate aggregate = measure->aggregate;
	return measure->column->get_single &&
	       (aggregate == AGGREGATE_MIN || aggregate == AGGREGATE_MAX ||
		aggregate == AGGREGATE_STDDEV || aggregate == AGGREGATE_PERCENTILE);
}

static inline int64_t measure_value(const struct measure *measure, const struct source *source,
				    const struct io_row *row)
{
	const struct column *column = measure->column;
	return measure_takes_singles(measure) ? column->get_single(column->slots, source, row) :
						column_value(column, source, row);
}

/* The start of the interval that holds an instant. */
static inline int64_t interval_start(int64_t time_ns, int64_t interval_ns)
{
	int64_t into_ns = time_ns % interval_ns;
	return time_ns < INT64_MIN / 4 ? UNKNOWN :
					 time_ns - into_ns - (into_ns < 0 ? interval_ns : 0);
}
