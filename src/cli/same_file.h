#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* False if either does not exist. */
static inline bool same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}
