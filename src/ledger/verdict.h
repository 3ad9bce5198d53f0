/* Names a wait's culprit from the charges against each party, or names nobody. */
#pragma once

#include "ledger/evidence.h"

/* Fills evidence->links. Where io.max is to blame, it changes the wait's reason instead. */
MUST_CHECK struct error *judge_charges(struct evidence *evidence, struct io_wait *wait,
				       struct culprit *culprit);
