/*
 * The plainer forms of --where, tested in C. SQLite would look up a row's names for each row; here
 * whatever depends only on names is decided once for each context or file.
 */
#pragma once

#include "query/columns.h"

enum test {
	TEST_AND,
	TEST_OR,
	TEST_NOT,
	TEST_IS_TRUE,
	TEST_REQUEST, /* the same, of the request that a part belongs to */
	TEST_IS,
	TEST_ORDER,
	TEST_GLOB,
	TEST_LIKE,
};

/* As in SQL, a test of an unknown value is neither true nor false. */
enum truth {
	IS_FALSE,
	IS_NEITHER,
	IS_TRUE,
};

enum order {
	ORDER_LESS = 1,
	ORDER_EQUAL = 2,
	ORDER_MORE = 4,
};

struct predicate {
	enum test test;
	struct predicate *first_operand, *next;
	const struct column *column; /* NULL in a test of other predicates */
	int64_t value;		     /* a number, the id of a text, or UNKNOWN */
	unsigned orders;	     /* those that pass TEST_ORDER */
	char escape;		     /* of TEST_LIKE */
	uint8_t *truths;	     /* by context or by file, where one of those decides */
	enum io_field truths_by;
};

/* Followed by a condition and ")", this puts it to the whole request. */
#define OF_WHOLE_REQUEST "io_id IN (SELECT io_id FROM disk_io WHERE "

/* *result stays NULL if the SQL has any other form, and must be left to SQLite. */
MUST_CHECK struct error *predicate_parse(enum table_id table, const char *sql, struct pool *texts,
					 struct predicate **result);
void predicate_free(struct predicate *predicate);
DEFINE_CLEANUP(struct predicate *, predicate_free)

struct predicate_needs {
	bit_set fields, labels;
	bool by_row;  /* it tests more than names */
	bool by_part; /* the parts of a request may fare differently */
};

/* Readies a predicate for the rows of one source, and adds what testing them takes. */
MUST_CHECK struct error *predicate_prepare(struct predicate *predicate, struct dataset *dataset,
					   const struct source *source,
					   struct predicate_needs *needs);

enum truth predicate_truth(const struct predicate *predicate, const struct pool *texts,
			   const struct source *source, const struct io_row *row);
