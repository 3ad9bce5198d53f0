/* A pivot's first step: adds the selected rows, or the stored totals of them, to their groups. */
#pragma once

#include "query/groups.h"

MUST_CHECK struct error *gather_rows(const struct pivot_pass *pass, struct map *groups);
