/* Checks a trace's derived columns against their definitions, with none of the product's code. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

/* True if all rows agree. Otherwise `fault` describes the first that does not. */
bool brute_force_agrees(sqlite3 *db, char fault[static 256]);
