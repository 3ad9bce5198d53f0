/* The SQL that creates a trace: schema/tables.sql, and what follows from the .def files. */
#pragma once

#include "store/database.h"

#define TRACE_APPLICATION_ID 0x696f6c67 /* "iolg" */
#define NEWEST_FORMAT 2

enum schema_file {
	SCHEMA_TABLES,
	SCHEMA_FORMAT_1,
	SCHEMA_FORMAT_1_UPGRADE,
};

extern const char *const schema_files[];

/* Makes an empty database an empty trace of the newest format. */
MUST_CHECK struct error *schema_create(sqlite3 *db);
/* Marks a database as a trace of the newest format. */
MUST_CHECK struct error *schema_stamp(sqlite3 *db);
/* An empty trace of a format, in memory, to compare a file with. The caller closes it, always. */
MUST_CHECK struct error *schema_model(int format, sqlite3 **model);
