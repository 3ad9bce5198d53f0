/* What the page's address says. Where `ioledger summary` has an option, it has the same name. */
#pragma once

#include "query/pivot.h"
#include "web/exchange.h"

struct view_state {
	struct arrangement arrangement;
	struct selection zoomed; /* what the graphs show */
	struct selection picked; /* what the table shows: it borrows all but its times */
};

/* The state refers to the exchange's text. */
MUST_CHECK struct error *state_read(const struct exchange *exchange, struct view_state *state);
void state_free(struct view_state *state);
#define AUTO_STATE __attribute__((cleanup(state_free)))

/* The query of an address that begins with this view: "?by=process", or "". */
MUST_CHECK struct error *state_as_query(const struct selection *selection,
					const struct arrangement *arrangement, char **query);
