#include "store/schema.h"

int schema_newest_version(void)
{
	int version = 0;
	while (schema_steps[version])
		version++;
	return version;
}

static struct error *apply_steps(sqlite3 *db, const char *const *steps, int version)
{
	for (; steps[version]; version++)
		TRY(database_execute(db, steps[version]));
	char stamp[96];
	snprintf(stamp, sizeof(stamp), "PRAGMA application_id = %d; PRAGMA user_version = %d",
		 TRACE_APPLICATION_ID, version);
	TRY(database_execute(db, stamp));
	return database_execute(db, "COMMIT");
}

struct error *schema_migrate(sqlite3 *db, const char *const *steps, int from_version)
{
	TRY(database_execute(db, "BEGIN IMMEDIATE"));
	struct error *error = apply_steps(db, steps, from_version);
	if (error)
		error_free(database_execute(db, "ROLLBACK"));
	return error;
}
