/* Which I/Os, or calls, a command is about. */
#pragma once

#include "query/predicate.h"

enum criterion {
	SELECT_PROCESS,
	SELECT_PID,
	SELECT_PATH,
	SELECT_DISK,
	SELECT_TYPE,
	SELECT_CGROUP,
	SELECT_REASON,
	SELECT_CULPRIT,
	SELECT_TID,
	SELECT_THREAD,
	SELECT_CONTAINER,
	SELECT_POD,
	SELECT_CONTAINER_PATH,
	CRITERION_COUNT,
};

struct patterns {
	VECTOR(char *) list;
};

/* As the user put it. An I/O must meet every criterion, by any one of its patterns. */
struct selection {
	const char *from, *to; /* a time or a mark's text; NULL for no limit */
	struct patterns patterns[CRITERION_COUNT];
	char *where; /* SQL over the views' columns, or NULL */
	enum table_id table;
	struct predicate *predicate; /* `where` itself, if that was printed from a predicate */
	/*
	 * Borrowed, or NULL. It picks among the I/Os that the rest selects, such as those of a row
	 * of their pivot, and has no bearing on whether `where` is put to requests or to their
	 * parts.
	 */
	const struct predicate *subset;
	bool in_flight; /* also what had begun by `to`, and ended later */
};

/* What to add when saying that it holds nothing: "", or a sentence with a space in front. */
static inline const char *in_flight_advice(const struct selection *selection)
{
	return selection->to && !selection->in_flight ?
		       " --in-flight would add what had begun by --to and ended later." :
		       "";
}

MUST_CHECK struct error *table_find(const char *name, enum table_id *table);
/* Checks and adds a pattern, or for pids, tids, disks, types and reasons a list of them. */
MUST_CHECK struct error *selection_add(struct selection *selection, enum criterion criterion,
				       const char *text);
MUST_CHECK struct error *selection_add_condition(struct selection *selection, const char *sql);
/* The same for a predicate, which it takes over. */
MUST_CHECK struct error *selection_add_predicate(struct selection *selection,
						 struct predicate *predicate);
void selection_drop_condition(struct selection *selection);
/* `where` as a new predicate. *result stays NULL if there is none, or only SQLite can run it. */
MUST_CHECK struct error *selection_predicate(const struct selection *selection,
					     struct predicate **result);
/* That its table has what the patterns ask for. filters_make() does this too. */
MUST_CHECK struct error *selection_check(const struct selection *selection);
/* The copy shares `from`, `to` and `subset`. */
MUST_CHECK struct error *selection_copy(struct selection *copy, const struct selection *selection);
void selection_free(struct selection *selection);

/* --path matches a file's path, or for I/O that has none its purpose, such as [journal]. */
enum pass {
	PASS_BY_PATH = 1,
	PASS_BY_PURPOSE = 2,
};

/* A selection, worked out for one trace. */
struct filter {
	struct source *source;
	int64_t from_ns, to_ns;	   /* INT64_MIN and INT64_MAX for no limit */
	int64_t first_id, last_id; /* of the I/Os in that range */
	/* The verdicts of its patterns, as enum pass. A row needs a bit that both have. */
	uint8_t *context_passes; /* NULL if there is no pattern */
	uint8_t *file_passes;	 /* NULL if there is none of paths */
	/* Its --where: at most one of these. */
	const char *condition;
	struct predicate *predicate;
	struct predicate *subset;
	struct predicate_needs predicate_needs; /* of both */
	const struct pool *texts;
	enum table_id table;
	bool passes_end;  /* last_id is that of a row in flight at to_ns, and not all before it were
			   */
	bool tests_whole; /* a part passes --where if its request does */
};

struct filters {
	VECTOR(struct filter) list; /* beside the dataset's sources */
	bool by_part;		    /* the parts of a request may fare differently */
};

/* The selection must outlive the filters. */
MUST_CHECK struct error *filters_make(struct dataset *dataset, const struct selection *selection,
				      struct filters *filters);
void filters_free(struct filters *filters);
#define AUTO_FILTERS __attribute__((cleanup(filters_free)))

/* Leaves out the ids that the conditions rule out, for a query with no use for unselected rows. */
void filters_narrow(struct filters *filters);

/*
 * Makes labels available for the selected rows, and perhaps for no others. Where few rows are
 * selected among many names, that spares reading the rest.
 */
MUST_CHECK struct error *filters_load_labels(struct dataset *dataset, const struct filters *filters,
					     bit_set labels);

/*
 * Counts the whole trace's requests that have the selected names, in a map from the int64_t id of
 * each disk's name to an int64_t. Whatever else the filter tests is left aside.
 */
MUST_CHECK struct error *filter_count_disks(struct dataset *dataset, const struct filter *filter,
					    struct map *counts);

static inline bool filter_tests_only_names(const struct filter *filter)
{
	return !filter->condition && !filter->predicate_needs.by_row;
}

static inline bool filter_tests_files(const struct filter *filter)
{
	return filter->file_passes || filter->predicate_needs.labels & file_labels;
}

static inline bool filter_limits_time(const struct filter *filter)
{
	return filter->from_ns != INT64_MIN || filter->to_ns != INT64_MAX;
}

/* A scan of the filter's range of time, to be completed by the caller. */
static inline struct scan filter_scan(const struct filter *filter)
{
	return (struct scan){ .first_id = filter->first_id,
			      .last_id = filter->last_id,
			      .tests_whole = filter->tests_whole,
			      .condition = filter->condition,
			      .tested_fields = filter->predicate_needs.fields,
			      .table = filter->table };
}

/* For a row up to last_id. */
static inline bool filter_reaches(const struct filter *filter, const struct io_row *row)
{
	return !filter->passes_end || row_begins_before(row, filter->to_ns);
}

/* Whether an admitted row was only in flight, and ended after the range. */
static inline bool filter_finds_late(const struct filter *filter, const struct io_row *row)
{
	return filter->passes_end && row->field[IO_TIME] >= filter->to_ns;
}

/* Everything but the range of ids. */
static inline bool filter_admits(const struct filter *filter, const struct io_row *row)
{
	return row->meets_condition && filter_reaches(filter, row) &&
	       (!filter->context_passes ||
		filter->context_passes[row->field[IO_CONTEXT]] &
			(filter->file_passes ? filter->file_passes[row->field[IO_FILE]] :
					       PASS_BY_PATH)) &&
	       (!filter->predicate ||
		predicate_truth(filter->predicate, filter->texts, filter->source,
				filter->tests_whole ? whole_row(row) : row) == IS_TRUE) &&
	       (!filter->subset ||
		predicate_truth(filter->subset, filter->texts, filter->source, row) == IS_TRUE);
}
