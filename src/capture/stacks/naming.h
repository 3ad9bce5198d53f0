/* The loop that turns the probes' stacks into texts, and answers their tickets. */
#pragma once

#include "capture/stacks/channel.h"

/* Returns when the daemon has closed its end, or with the reason why it cannot begin. */
MUST_CHECK struct error *name_stacks(const struct channel *channel);
