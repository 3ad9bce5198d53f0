/*
 * A condition on rows, as a tree of comparisons that is tested in C. SQLite would look up a row's
 * names for each row; here whatever depends only on names is decided once for each context or file.
 */
#pragma once

#include "query/columns.h"

enum test {
	/* Of a column. The first six are sets of the bits LESS, EQUAL and MORE. */
	TEST_LESS = 1,
	TEST_EQUAL,
	TEST_AT_MOST,
	TEST_MORE,
	TEST_UNEQUAL,
	TEST_AT_LEAST,
	TEST_IS,
	TEST_GLOB,
	TEST_LIKE,
	TEST_AMONG,
	/* Of other predicates */
	TEST_AND,
	TEST_OR,
	TEST_NOT,
	TEST_IS_TRUE,
	TEST_REQUEST, /* the same, of the request that a part belongs to */
};

/* As in SQL, a test of an unknown value is neither true nor false. */
enum truth {
	IS_FALSE,
	IS_NEITHER,
	IS_TRUE,
};

/* Until it is prepared, it refers to no trace. */
struct predicate {
	enum test test;
	struct predicate *first_operand, *next;
	const struct column *column; /* NULL in a test of other predicates */
	int64_t value;		     /* a number or UNKNOWN; once prepared, the id of `text` */
	char *text;
	char escape;	 /* of TEST_LIKE */
	uint8_t *truths; /* by context or by file, where one of those decides */
	enum io_field truths_by;
	VECTOR(int64_t) values; /* of TEST_AMONG, in order */
};

/*
 * These take over their operands. They give NULL if memory runs out or an operand is NULL, so only
 * the finished predicate needs to be checked, by predicate_finish().
 */
struct predicate *predicate_number(const struct column *column, enum test test, int64_t number);
/* NULL is SQL's NULL. */
struct predicate *predicate_text(const struct column *column, enum test test, const char *text);
struct predicate *predicate_between(const struct column *column, int64_t low, int64_t high);
/* Of a column of numbers. They may come in any order, and repeat. */
struct predicate *predicate_among(const struct column *column, const int64_t *numbers,
				  size_t count);
struct predicate *predicate_wrap(enum test test, struct predicate *operand);
struct predicate *predicate_join(enum test test, struct predicate *left, struct predicate *right);

MUST_CHECK static inline struct error *predicate_finish(struct predicate *built,
							struct predicate **result)
{
	*result = built;
	return built ? NULL : error_no_memory();
}

/* Joins `operand` to *joined, which may be NULL at first. */
MUST_CHECK struct error *predicate_add(struct predicate **joined, enum test test,
				       struct predicate *operand);
/* The copy of NULL is NULL. After an error, *copy is still the caller's to free. */
MUST_CHECK struct error *predicate_copy(const struct predicate *predicate, struct predicate **copy);
void predicate_free(struct predicate *predicate);
DEFINE_CLEANUP(struct predicate *, predicate_free)

/* Whether they are written alike. Either may be NULL. */
bool predicates_equal(const struct predicate *a, const struct predicate *b);
bool predicate_has_column(const struct predicate *predicate, bool (*is_it)(const struct column *));

/* Whether it is what SQL writes as `column IN (constant, ...)`. */
bool predicate_is_list(const struct predicate *predicate);
/* Whether this operand of an AND, with the next, is a BETWEEN. */
static inline bool predicate_begins_range(const struct predicate *low)
{
	return low->test == TEST_AT_LEAST && low->next && low->next->test == TEST_AT_MOST &&
	       low->next->column == low->column;
}
/* Between which a column of numbers lies in every row that passes. NULL bounds nothing. */
struct id_range predicate_bounds(const struct predicate *predicate, const struct column *column);

struct predicate_needs {
	bit_set fields, labels;
	bool by_row;  /* it tests more than names */
	bool by_part; /* the parts of a request may fare differently */
};

/* Makes a copy that can test the rows of one source, and adds what that takes. NULL gives NULL. */
MUST_CHECK struct error *predicate_prepare(const struct predicate *predicate,
					   struct dataset *dataset, const struct source *source,
					   struct predicate_needs *needs,
					   struct predicate **prepared);

enum truth predicate_truth(const struct predicate *predicate, const struct pool *texts,
			   const struct source *source, const struct io_row *row);
