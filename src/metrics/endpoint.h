/* Serves a board over HTTP, on a thread of its own that shares nothing else with the recording. */
#pragma once

#include "metrics/address.h"
#include "metrics/board.h"

struct endpoint;

/* Sets the address's port, if it was 0. The board must outlive the endpoint. */
MUST_CHECK struct error *endpoint_start(union listen_address *address, const struct board *board,
					struct endpoint **result);
void endpoint_stop(struct endpoint *endpoint);
