/* SPDX-License-Identifier: MIT */
/*
 * libioledger reads ioledger's traces. It needs no privilege, and never prints or exits.
 * Link with `pkg-config --cflags --libs ioledger`. docs/library.md is the manual.
 *
 * Errors    A function that can fail returns NULL, or an error for the caller to free. One that
 *           makes a handle sets it to NULL when it fails.
 * Ownership Nothing is kept of what is passed in, but for the traces behind a pivot. What is
 *           returned through a const pointer, text included, lasts as long as the handle that gave
 *           it. Handles may be freed in any order, and freeing NULL does nothing.
 * Threads   One thread at a time may query a given ioledger_traces, or change a given selection.
 *           Any number may call the functions that take only const handles.
 * Growth    Enums, and the structs that are passed by pointer, may gain members at their ends.
 */
#ifndef IOLEDGER_H
#define IOLEDGER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define IOLEDGER_API __attribute__((visibility("default")))
#define IOLEDGER_MAY_FAIL IOLEDGER_API __attribute__((warn_unused_result))
#else
#define IOLEDGER_API
#define IOLEDGER_MAY_FAIL
#endif

/* Of the library that is running, such as "0.1.0". */
IOLEDGER_API const char *ioledger_version(void);

/* Errors */

struct ioledger_error;

enum ioledger_error_kind {
	IOLEDGER_ERROR_FAILED = 1, /* the work could not be done */
	IOLEDGER_ERROR_USAGE = 2   /* the request itself was wrong */
};

/* For people: its wording may change. It may quote names from the trace. */
IOLEDGER_API const char *ioledger_error_message(const struct ioledger_error *error);
IOLEDGER_API enum ioledger_error_kind ioledger_error_get_kind(const struct ioledger_error *error);
/* 0 unless a system error is the cause. */
IOLEDGER_API int ioledger_error_errno(const struct ioledger_error *error);
IOLEDGER_API void ioledger_error_free(struct ioledger_error *error);

/* Values and columns */

enum ioledger_type {
	IOLEDGER_ABSENT = 0,  /* there is no such value, or it does not apply to this row */
	IOLEDGER_UNKNOWN = 1, /* SQL's NULL */
	IOLEDGER_INTEGER = 2,
	IOLEDGER_REAL = 3,
	IOLEDGER_TEXT = 4
};

/* This struct will never change. */
struct ioledger_value {
	enum ioledger_type type;
	int64_t integer;  /* of an INTEGER; else 0 */
	double real;	  /* of a REAL or an INTEGER; else NaN */
	const char *text; /* of a TEXT; else NULL. Any bytes that the traced machine chose */
};

enum ioledger_unit {
	IOLEDGER_UNIT_NONE = 0, /* text, an id, or a column of SQL */
	IOLEDGER_UNIT_COUNT = 1,
	IOLEDGER_UNIT_BYTES = 2,
	IOLEDGER_UNIT_OFFSET_BYTES = 3,
	IOLEDGER_UNIT_INSTANT_NS = 4, /* since the trace began */
	IOLEDGER_UNIT_DURATION_NS = 5,
	IOLEDGER_UNIT_PERCENT = 6,
	IOLEDGER_UNIT_PER_SECOND = 7,
	IOLEDGER_UNIT_BYTES_PER_SECOND = 8
};

struct ioledger_column {
	const char *name;  /* as in JSON and SQL, with its unit: "io_time_p99_ns" */
	const char *title; /* for people: "IO Time p99" */
	enum ioledger_unit unit;
};

/* Traces */

struct ioledger_traces;

/* Opens one or several traces, as they are at this moment, to be queried together. */
IOLEDGER_MAY_FAIL struct ioledger_error *ioledger_open(const char *const *paths, size_t count,
						       struct ioledger_traces **traces);
/* The files stay open until the last pivot that was made from them is freed too. */
IOLEDGER_API void ioledger_close(struct ioledger_traces *traces);

/* Why the figures may mislead, such as lost I/O. NULL past the last. Show these to the user. */
IOLEDGER_API const char *ioledger_warning(const struct ioledger_traces *traces, size_t index);
/* What `ioledger info --format json` gives. `trace` is an index into the paths that were opened. */
IOLEDGER_API struct ioledger_value ioledger_fact(const struct ioledger_traces *traces, size_t trace,
						 const char *key);
/* The keys in order. NULL past the last. */
IOLEDGER_API const char *ioledger_fact_key(const struct ioledger_traces *traces, size_t trace,
					   size_t index);

/* Selecting. Wherever a selection is taken, NULL selects all of disk_io. */

struct ioledger_selection;

IOLEDGER_MAY_FAIL struct ioledger_error *
ioledger_selection_new(struct ioledger_selection **selection);
/*
 * Does what the commands' --OPTION VALUE does. The options are "table", "from", "to", "process",
 * "pid", "thread", "tid", "path", "disk", "type", "cgroup", "container", "pod", "container-path",
 * "reason", "culprit" and "where". A failure leaves the selection as it was. Marks, disks, types,
 * reasons and SQL are checked when the selection is used.
 */
IOLEDGER_MAY_FAIL struct ioledger_error *ioledger_select(struct ioledger_selection *selection,
							 const char *option, const char *value);
IOLEDGER_API void ioledger_selection_free(struct ioledger_selection *selection);

/* Rows */

struct ioledger_row;

/*
 * Returns 0 to go on. Anything else ends the walk, which then succeeds. The row and its text last
 * until it returns. It must return, and not throw or longjmp. It may not query the traces that
 * are being walked.
 */
typedef int ioledger_visitor(void *context, const struct ioledger_row *row);

/* NULL past the last. */
IOLEDGER_API const struct ioledger_column *ioledger_row_column(const struct ioledger_row *row,
							       size_t index);
IOLEDGER_API struct ioledger_value ioledger_row_value(const struct ioledger_row *row, size_t index);

/* In each struct of options, set `size` to its sizeof. 0 and NULL leave a default. */
struct ioledger_row_options {
	size_t size;
	const char *columns; /* such as "path,size,io_time"; by default all of the view's */
};

/* The rows of `ioledger export`: each trace's in turn, in order of id. `options` may be NULL. */
IOLEDGER_MAY_FAIL struct ioledger_error *
ioledger_walk_rows(struct ioledger_traces *traces, const struct ioledger_selection *selection,
		   const struct ioledger_row_options *options, ioledger_visitor *visit,
		   void *context);
/* The rows of `ioledger sql`: one statement, which may only read, on one of the traces. */
IOLEDGER_MAY_FAIL struct ioledger_error *ioledger_walk_sql(struct ioledger_traces *traces,
							   size_t trace, const char *sql,
							   ioledger_visitor *visit, void *context);

/* Pivots */

struct ioledger_pivot;
struct ioledger_node;

/* As the options of `ioledger summary`. */
struct ioledger_pivot_options {
	size_t size;
	const char *by;	     /* such as "process,path_tree"; by default only the total */
	const char *columns; /* such as "count,size,io_time:p99" */
	const char *sort;    /* such as "-size" */
	int64_t top;
	int64_t depth;
	int64_t interval_ns;
};

/* `options` may be NULL. */
IOLEDGER_MAY_FAIL struct ioledger_error *
ioledger_pivot_new(struct ioledger_traces *traces, const struct ioledger_selection *selection,
		   const struct ioledger_pivot_options *options, struct ioledger_pivot **pivot);
IOLEDGER_API void ioledger_pivot_free(struct ioledger_pivot *pivot);

/* What each level groups by, outermost first, and what each node holds. NULL past the last. */
IOLEDGER_API const struct ioledger_column *ioledger_pivot_level(const struct ioledger_pivot *pivot,
								size_t index);
IOLEDGER_API const struct ioledger_column *ioledger_pivot_column(const struct ioledger_pivot *pivot,
								 size_t index);
/* Why this result may mislead, such as data counted on two disks. NULL past the last. */
IOLEDGER_API const char *ioledger_pivot_warning(const struct ioledger_pivot *pivot, size_t index);

enum ioledger_layout {
	IOLEDGER_LEAVES = 0,   /* the levels, then the columns; the rows add up to the total */
	IOLEDGER_SUBTOTALS = 1 /* every node, with its depth in a first column, `level` */
};

/* The rows of `ioledger summary --format json`, without and with --subtotals. */
IOLEDGER_MAY_FAIL struct ioledger_error *ioledger_pivot_walk(const struct ioledger_pivot *pivot,
							     enum ioledger_layout layout,
							     ioledger_visitor *visit,
							     void *context);

enum ioledger_node_kind {
	IOLEDGER_NODE_TOTAL = 0,
	IOLEDGER_NODE_GROUP = 1,
	IOLEDGER_NODE_FOLDER = 2, /* of path_tree; its key is its whole path */
	IOLEDGER_NODE_REST = 3	  /* stands for the groups that `top` cut */
};

/* The root of the tree. It is there even if nothing was selected. */
IOLEDGER_API const struct ioledger_node *ioledger_pivot_total(const struct ioledger_pivot *pivot);
/* In sorted order. NULL if there is none. */
IOLEDGER_API const struct ioledger_node *ioledger_node_child(const struct ioledger_node *node);
IOLEDGER_API const struct ioledger_node *ioledger_node_next(const struct ioledger_node *node);
IOLEDGER_API enum ioledger_node_kind ioledger_node_get_kind(const struct ioledger_node *node);
/* An index for ioledger_pivot_level(), or -1 for the total. Nested directories share one level. */
IOLEDGER_API int ioledger_node_level(const struct ioledger_node *node);
/* ABSENT for the total and the rest. */
IOLEDGER_API struct ioledger_value ioledger_node_key(const struct ioledger_node *node);
/* How many groups a REST stands for; else 0. */
IOLEDGER_API int64_t ioledger_node_rest_count(const struct ioledger_node *node);
/* `column` is an index for ioledger_pivot_column(). */
IOLEDGER_API struct ioledger_value ioledger_pivot_value(const struct ioledger_pivot *pivot,
							const struct ioledger_node *node,
							size_t column);

/* Stacks */

struct ioledger_stacks;

/* As the options of `ioledger stacks`. */
struct ioledger_stack_options {
	size_t size;
	const char *metric; /* by default "size", or for waits "wait_time" */
	const char *by;	    /* columns that become frames; by default "process_name"; or "none" */
	const char *group_patterns;
	const char *fold_patterns;
	const char *include_patterns;
	const char *exclude_patterns;
	double fold_percent;
};

enum ioledger_frame_kind {
	IOLEDGER_FRAME_LABEL = 0,  /* no code: a column of `by`, "[no stack]" or "[folded]" */
	IOLEDGER_FRAME_BROKEN = 1, /* unwinding ended here, so the outer frames are missing */
	IOLEDGER_FRAME_PROGRAM = 2,
	IOLEDGER_FRAME_LIBRARY = 3,
	IOLEDGER_FRAME_KERNEL = 4
};

struct ioledger_frame {
	const char *name; /* "module!function" */
	size_t id;	  /* the same for equal names, and below ioledger_stacks_frame_count() */
	enum ioledger_frame_kind kind;
};

struct ioledger_stack {
	int64_t weight; /* the sum of the metric, over the I/Os for which it is known */
	int64_t io_count;
	size_t depth; /* at least 1 */
};

/* The distinct stacks of the selected disk I/O or waits. `options` may be NULL. */
IOLEDGER_MAY_FAIL struct ioledger_error *
ioledger_stacks_new(struct ioledger_traces *traces, const struct ioledger_selection *selection,
		    const struct ioledger_stack_options *options, struct ioledger_stacks **stacks);
IOLEDGER_API void ioledger_stacks_free(struct ioledger_stacks *stacks);

/* In the order of their frames' names. NULL past the last. */
IOLEDGER_API const struct ioledger_stack *ioledger_stacks_at(const struct ioledger_stacks *stacks,
							     size_t index);
/* Of the stack at that index, from the outermost caller at 0. NULL past the last. */
IOLEDGER_API const struct ioledger_frame *
ioledger_stacks_frame(const struct ioledger_stacks *stacks, size_t index, size_t depth);
IOLEDGER_API size_t ioledger_stacks_frame_count(const struct ioledger_stacks *stacks);
/* What the weights are of. */
IOLEDGER_API const struct ioledger_column *
ioledger_stacks_metric(const struct ioledger_stacks *stacks);
/* Such as a pattern that matched nothing. NULL past the last. */
IOLEDGER_API const char *ioledger_stacks_warning(const struct ioledger_stacks *stacks,
						 size_t index);

#ifdef __cplusplus
}
#endif

#endif
