/*
 * Gives processes their containers' names. Workers read the runtimes' files, and a batch waits for
 * them only briefly: names that come later go into a later batch, where they fill in the processes.
 */
#pragma once

#include "capture/host.h"
#include "ledger/batch.h"

struct container_names {
	struct host host;
	VECTOR(struct known_container *) containers;
};

/* The last batch waits longer. */
MUST_CHECK struct error *container_names_add(struct container_names *names, struct batch *batch,
					     bool is_last);
void container_names_free(struct container_names *names);
