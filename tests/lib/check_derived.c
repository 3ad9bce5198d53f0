/* Usage: check-derived TRACE. Fails unless the derived columns equal a brute-force computation. */
#include <stdio.h>

#include "brute_force.h"

int main(int argc, char **argv)
{
	sqlite3 *db = NULL;
	char fault[256] = "usage: check-derived TRACE";
	bool agrees = argc == 2 &&
		      sqlite3_open_v2(argv[1], &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
		      brute_force_agrees(db, fault);
	if (!agrees)
		fprintf(stderr, "%s\n", fault);
	sqlite3_close(db);
	return !agrees;
}
