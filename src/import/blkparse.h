/*
 * blkparse's default text: "8,0  1  42  0.000012345  697  Q  WS 1000 + 8 [fio]". ftrace's blk
 * tracer writes the same from the action on.
 */
#pragma once

#include "import/lines.h"

/* Reads from the action on, as in "Q WS 1000 + 8 [fio]", and adds the event. */
MUST_CHECK struct error *blkparse_read_action(struct lines *lines, const char *at,
					      struct event *event);
