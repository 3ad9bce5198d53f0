/* How the patterns of a selection match names. */
#pragma once

#include "base/error.h"
#include "store/tables.h"

/* As a shell glob, or to the letter. */
bool name_matches(const char *pattern, const char *name);
/* The same for a container's name or id, which the whole id matches too. */
bool container_matches(const char *pattern, const char *name);
/* A directory takes all beneath it. A relative pattern may begin at any directory. */
bool path_matches(const char *pattern, const char *path);
/* That it matches some type of the table. */
MUST_CHECK struct error *check_type(enum table_id table, const char *pattern);
/* The same for the reasons of waits. */
MUST_CHECK struct error *check_reason(const char *pattern);
