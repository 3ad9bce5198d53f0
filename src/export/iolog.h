/* The selected I/O as a log that fio replays: its iolog of version 3. */
#pragma once

#include <stdio.h>

#include "query/health.h"
#include "query/selection.h"

/*
 * Of a dataset of one trace. Offsets are on the disk, or with `by_file` in each file, as they
 * always are for calls. `notes` gets what was left out.
 */
MUST_CHECK struct error *export_iolog(struct dataset *dataset, const struct selection *selection,
				      bool by_file, FILE *file, struct remarks *notes);
