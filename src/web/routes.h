/* What the server answers. These are the page's own, and no interface for other programs. */
#pragma once

#include "output/sheet.h"
#include "web/session.h"
#include "web/state.h"

struct call {
	struct session *session;
	struct exchange *exchange;
	const struct view_state *state;
	FILE *body;
};

/* *found is false, with no error, for a route that does not exist. */
MUST_CHECK struct error *routes_answer(struct session *session, struct exchange *exchange,
				       bool *found);

typedef struct error *route(const struct call *call);

route answer_trace, answer_health, answer_findings;			       /* facts.c */
route answer_table, answer_rows;					       /* rows.c */
route answer_filters, answer_condition;					       /* filters.c */
route answer_graphs;							       /* graphs.c */
route answer_hover;							       /* hover.c */
route answer_copy, answer_csv, answer_export;				       /* sheets.c */
route answer_annotate, answer_save_preset, answer_remove_preset;	       /* changes.c */
route answer_outline, answer_outline_rows, answer_outline_sheet, answer_flame; /* tabs.c */

/* Answers with the rows that a call gives to `sink`. */
#define ANSWER_WITH_SHEET(call, format, sink, ...)                     \
	((call)->exchange->content_type = "text/plain; charset=utf-8", \
	 WRITE_SHEET(&(struct sheet_style){ format }, (call)->body, sink, __VA_ARGS__))

/* All but what is lit. */
MUST_CHECK struct error *read_drawing(const struct call *call, struct drawing *drawing);

/* What the table shows. */
static inline MUST_CHECK struct error *table_pivot(const struct call *call, enum rows_wanted wanted,
						   const struct pivot **pivot)
{
	return session_pivot(call->session, &call->state->picked,
			     &call->state->arrangements[call->state->table], wanted, pivot);
}
