/*
 * What the page's address says. Where `ioledger summary` has an option, it has the same name. Each
 * table keeps its own arrangement and filters: those of a table that is not shown have its name in
 * front, as in "file_io.by". A zoom is --in-flight, unless "ended" is given.
 */
#pragma once

#include "query/pivot.h"
#include "web/exchange.h"

struct view_filter {
	const char *parameter, *value;
	enum table_id origin;	  /* the table in which it was made */
	enum criterion criterion; /* CRITERION_COUNT for a condition */
	char *sql;		  /* of a condition */
	bit_set tables;		  /* that it narrows */
};

struct view_state {
	enum table_id table;
	/* Over the zoomed range. The graphs show disk I/O and waits, whichever table is shown. */
	struct selection zoomed[TABLE_COUNT];
	struct arrangement arrangements[TABLE_COUNT];
	VECTOR(struct view_filter) filters;
	struct selection picked; /* what the table shows */
	int64_t only_id;	 /* above 0 if that is one row, whatever the filters are */
	bool lists_rows;	 /* as --ios asks; the page loads them when it needs them */
};

/* The state refers to the exchange's text. */
MUST_CHECK struct error *state_read(const struct exchange *exchange, const struct source *source,
				    struct view_state *state);
void state_free(struct view_state *state);
#define AUTO_STATE __attribute__((cleanup(state_free)))

/* The table's, as a command would be given it. */
static inline struct arrangement command_arrangement(const struct view_state *state)
{
	struct arrangement arrangement = state->arrangements[state->table];
	arrangement.single_ios = state->lists_rows;
	return arrangement;
}

/* The query of an address that begins with this view: "?by=process", or "". */
MUST_CHECK struct error *state_as_query(const struct selection *selection,
					const struct arrangement *arrangement, char **query);
