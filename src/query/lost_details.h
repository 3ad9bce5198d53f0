/* Which losses can change an answer, going by the columns that it is made from. */
#pragma once

#include "query/health.h"
#include "query/plan.h"

/* What an answer rests on. The sets are of enum detail. */
struct detail_use {
	const struct selection *selection; /* may be NULL */
	unsigned summed;		   /* a few rows in thousands cannot move these */
	unsigned decisive;		   /* one row can, as for a maximum */
	bool reads[TABLE_COUNT];
};

#define EVERY_LOSS                                          \
	((struct detail_use){ .decisive = ALL_DETAILS,      \
			      .reads[TABLE_FILE_IO] = true, \
			      .reads[TABLE_IO_WAIT] = true })

unsigned column_details(enum table_id id, const struct column *column);
/* Visits each column that a selection's --where reads, in its subqueries too. */
MUST_CHECK struct error *condition_columns(struct trace *trace, const struct selection *selection,
					   column_reader *reads, void *target);
/* Those that decide whether a row is selected, leaving aside the range of time. */
MUST_CHECK struct error *selection_details(const struct source *source,
					   const struct selection *selection, unsigned *details);

struct detail_use plan_detail_use(const struct plan *plan, const struct selection *selection);
/* `columns` is a list of names; NULL for all. */
struct detail_use list_detail_use(const char *columns, const struct selection *selection);
MUST_CHECK struct error *sql_detail_use(struct trace *trace, const char *sql,
					struct detail_use *use);

/* Adds warnings for lost calls, waits and details, if they can change the answer. */
MUST_CHECK struct error *loss_warnings(struct dataset *dataset, const struct detail_use *use,
				       struct remarks *remarks);
