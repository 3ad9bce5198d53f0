/* Runs a probe at each major page fault, on every CPU that is online. */
#pragma once

#include <bpf/libbpf.h>

#include "base/vector.h"

struct fault_watch {
	VECTOR(struct bpf_link *) links;
};

MUST_CHECK struct error *fault_watch_open(struct fault_watch *watch,
					  const struct bpf_program *program);
void fault_watch_close(struct fault_watch *watch);
