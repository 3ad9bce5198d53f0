/* Serves a registry over HTTP, on a thread of its own that shares nothing else with the recording.
 */
#pragma once

#include "base/address.h"
#include "metrics/registry.h"

struct endpoint;

/* Sets the address's port, if it was 0. The registry must outlive the endpoint. */
MUST_CHECK struct error *endpoint_start(union listen_address *address, struct registry *registry,
					struct endpoint **result);
void endpoint_stop(struct endpoint *endpoint);
