/* What would shorten a wait. */
#pragma once

#include "explain/wait_groups.h"

/* What most of a group's waits have in common. */
struct circumstances {
	enum wait_cause cause;
	enum wait_reason reason;
	int work; /* an enum io_type or enum culprit_work; 0 if unknown */
	bool is_sibling, is_kernels;
	bool is_direct;	     /* the culprit's writes, so that it has no dirty data */
	const char *culprit; /* for a sentence */
};

/* Adds it to the evidence, if there is any to give. */
void add_advice(struct finding *finding, const struct circumstances *facts);
