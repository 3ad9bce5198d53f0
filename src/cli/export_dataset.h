/* ioledger export -o DIRECTORY/: adds traces to a Parquet dataset. */
#pragma once

#include "cli/command.h"

/* A trace that fails is reported, and the others are still added. `host` may be NULL. */
MUST_CHECK struct error *export_dataset(const struct operands *traces, const char *root,
					const char *host);
