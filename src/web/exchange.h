/* A request from the page and its answer, with nothing of HTTP's workings. */
#pragma once

#include <stdio.h>

#include "query/health.h"

struct parameter {
	const char *name, *value;
};

struct exchange {
	const char *route; /* the path, after the token */
	bool is_post;
	VECTOR(struct parameter) parameters;
	FILE *body;
	const char *content_type; /* JSON unless it is set */
};

/* NULL if it is absent or empty. */
const char *exchange_text(const struct exchange *exchange, const char *name);
/* An absent one is `least`. */
MUST_CHECK struct error *exchange_number(const struct exchange *exchange, const char *name,
					 int64_t min, int64_t max, int64_t *value);

/* These write a member of a JSON object, after `before`, such as "{" or ",". NULL gives null. */

/* Text that the page sends back, or compares. */
void put_exact(FILE *file, const char *before, const char *name, const char *text);
/* Text that it shows, in which nothing can disguise itself. */
void put_shown(FILE *file, const char *before, const char *name, const char *text);

void put_shown_string(FILE *file, const char *text);
void put_shown_cell(FILE *file, const struct cell *cell, const struct field *field);
void put_flag(FILE *file, const char *name, bool value);
void put_remarks(FILE *file, const char *name, const struct remarks *remarks);

/* Beneath one row. The browser could not lay out many more. */
#define MAX_ROWS 200000

/* Some of a row's children. */
struct page_range {
	const char *parent;
	int64_t first, count;
};

MUST_CHECK struct error *read_page_range(const struct exchange *exchange, struct page_range *range);
/* Follows the last of its rows. */
void end_page(FILE *file, int64_t total);
