/* The daemon of `ioledger start`, which logs to syslog. */
#pragma once

#include "recorder/recording.h"

/* Starts a recording in a process of its own, and returns once its probes are live. */
MUST_CHECK struct error *recording_start_in_background(const struct recording_options *options,
						       struct recording_status *status);
