/* Who swapped, and how much. */
#pragma once

#include "explain/wait_groups.h"

void take_swapping(struct waits *waits, const struct io *io);
/* For the finding of those who waited for memory. It becomes `swapping` if enough was swapped. */
void describe_swapping(const struct waits *waits, struct finding *finding);
/* For when nobody waited long. Adds a finding only if enough was swapped. */
MUST_CHECK struct error *report_swapping(const struct waits *waits);
