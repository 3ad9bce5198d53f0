/* The kernel functions by which the probes tell who made a bio. A new driver adds its own here. */
#pragma once

#include "capture/kernel_symbols.h"
#include "records.h"

/* Tells the probes each function's enum end_io: by its name, or with `symbols` by its addresses. */
void list_end_io_names(volatile struct probe_settings *settings,
		       const struct kernel_symbols *symbols);
