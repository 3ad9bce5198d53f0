/* The trace's format, and the way from each older one to the newest. */
#pragma once

#include "store/database.h"

#define TRACE_APPLICATION_ID 0x696f6c67 /* "iolg" */

/* The text of the files in schema/, in order, then NULL. */
extern const char *const schema_steps[];

int schema_newest_version(void);
/* Applies steps[from_version] onwards, all or none, and stamps the database with its new version.
 */
MUST_CHECK struct error *schema_migrate(sqlite3 *db, const char *const *steps, int from_version);
