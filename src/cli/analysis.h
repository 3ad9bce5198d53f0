/* What the commands that read traces share: their options, and opening what the user named. */
#pragma once

#include "cli/command.h"
#include "query/lost_details.h"

extern const struct option_spec selecting_options[]; /* fill a struct selection */
/* The first few of those name times and disks, which only a stored trace can be searched for. */
#define TRACE_ONLY_SELECTING_OPTIONS 3
extern const struct option_spec table_options[];     /* fill an enum table_id */
extern const struct option_spec arranging_options[]; /* fill a struct arrangement */

/* Says which it is. */
MUST_CHECK struct error *choose_newest_trace(char **path);
/* Opens the traces, or with none the newest in this directory, and warns of missing disk I/O. */
MUST_CHECK struct error *open_traces(char *const *paths, size_t count, bool for_annotating,
				     struct dataset **dataset);
/* Warns of the other losses, where they can change the answer. */
MUST_CHECK struct error *warn_of_losses(struct dataset *dataset, struct detail_use use);
