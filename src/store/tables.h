/* The two tables that can be selected from and pivoted. */
#pragma once

enum table_id {
	TABLE_DISK_IO,
	TABLE_FILE_IO,
	TABLE_COUNT,
};

static inline const char *table_name(enum table_id table)
{
	return table == TABLE_FILE_IO ? "file_io" : "disk_io";
}

/* For messages. */
static inline const char *table_noun(enum table_id table)
{
	return table == TABLE_FILE_IO ? "call" : "I/O";
}
