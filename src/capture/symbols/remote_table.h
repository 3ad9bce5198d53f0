/* The symbolizer's handle on a perf map's table in the parser. It remembers the parser's answers.
 */
#pragma once

#include "capture/symbols/remote_parser.h"

struct remote_table {
	struct parser *parser;
	uint64_t handle;
	uint32_t code_count;
	bool is_dump;
	size_t bytes;	  /* in the parser */
	struct map sites; /* by address */
};

/*
 * Any thread may call these two, while no other uses the table. Reading may block. It gives `old`,
 * which may be NULL, if the file has only grown; else a new table, or NULL if it fails.
 */
struct remote_table *remote_table_read(struct parser *parser, struct remote_table *old, int fd);
void remote_table_free(struct remote_table *table);

/* *site is NULL if the parser has failed. It lasts until the next call, and its name until a trim.
 */
MUST_CHECK struct error *remote_table_site(struct remote_table *table, uint64_t address,
					   struct jit_moment moment, const struct site **site);
void remote_table_trim(struct remote_table *table);
