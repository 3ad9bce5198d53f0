/* Puts a group of waits into words. */
#pragma once

#include "explain/wait_groups.h"

/* The new finding is the explanation's last. */
MUST_CHECK struct error *report_group(const struct waits *waits, const struct wait_group *group);
