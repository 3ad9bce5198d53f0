/* The functions that ioledger adds to a user's SQL: percentile() and REGEXP. */
#pragma once

#include "store/database.h"

MUST_CHECK struct error *add_sql_functions(sqlite3 *db);
