/*
 * Writes a Parquet file of flat, nullable columns, one row group at a time. It never seeks, so the
 * file may be a pipe.
 */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "base/pool.h"

enum parquet_type {
	PARQUET_INTEGER,
	PARQUET_TEXT,	   /* given as an id in the pool */
	PARQUET_TIMESTAMP, /* microseconds since 1970, in UTC */
};

struct parquet_column {
	char name[48];
	enum parquet_type type;
};

struct parquet;

/* The columns and the pool must outlive it. */
MUST_CHECK struct error *parquet_open(FILE *file, const struct parquet_column *columns,
				      size_t count, const struct pool *texts,
				      struct parquet **result);
/* A value for each column, in which UNKNOWN is NULL. */
MUST_CHECK struct error *parquet_add(struct parquet *parquet, const int64_t *values);
MUST_CHECK struct error *parquet_finish(struct parquet *parquet);
void parquet_free(struct parquet *parquet);
DEFINE_CLEANUP(struct parquet *, parquet_free)
