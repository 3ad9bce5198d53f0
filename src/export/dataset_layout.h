/*
 * Which files a trace adds to a Hive-partitioned dataset:
 *
 *	TABLE/date=DATE/host=HOST/RECORDING_FROM_TO.parquet
 *
 * A file has the rows of one recording that ended from FROM to just before TO, in nanoseconds since
 * that recording began. So the names alone tell what the dataset holds, even after a crash.
 */
#pragma once

#include "query/selection.h"

#define INFO_TABLE TABLE_COUNT

struct dataset_file {
	char *path;	     /* from the dataset's root */
	enum table_id table; /* or INFO_TABLE */
	struct selection rows;
};

struct dataset_changes {
	VECTOR(struct dataset_file) added; /* in the order in which to write them */
	/* Then to be removed: files of unfinished rows, where a later snapshot has those rows too.
	 */
	VECTOR(char *) superseded;
};

/* For a dataset of one trace. `host` may be NULL. It fails if rows would be in there twice. */
MUST_CHECK struct error *dataset_changes_find(int root_fd, struct dataset *dataset,
					      const char *host, struct dataset_changes *changes);
void dataset_changes_free(struct dataset_changes *changes);
