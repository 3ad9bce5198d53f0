/* Data that was read ahead, and that no call then asked for. */
#pragma once

#include "explain/topic.h"

/* Adds findings of `pattern`, if the trace has all of its file calls. */
MUST_CHECK struct error *report_wasted_readahead(struct explanation *explanation);
