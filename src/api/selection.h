/* The library's selections. */
#pragma once

#include "api/boundary.h"

/* NULL selects all of disk_io. */
const struct selection *core_selection(const struct ioledger_selection *selection);
