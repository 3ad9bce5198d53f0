/* The part of a blkparse line that ftrace's blk tracer writes too. */
#pragma once

#include "import/lines.h"

/* Reads from the action on, as in "Q WS 1000 + 8 [fio]", and adds the event. */
MUST_CHECK struct error *blkparse_read_action(struct lines *lines, const char *at,
					      struct event *event);
