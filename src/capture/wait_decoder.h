/* Turns the probes' records of sleeps into waits, and leaves out those that are not storage's. */
#pragma once

#include "capture/decoder.h"
#include "capture/probes.h"

MUST_CHECK struct error *decode_wait(struct decoder *decoder, const struct wait_record *record);
MUST_CHECK struct error *decode_short_waits(struct decoder *decoder,
					    const struct short_waits_record *record);

/* These take what sleepers_list() gave. This one skips those whose end the batch has by now. */
MUST_CHECK struct error *decode_sleepers(struct decoder *decoder, const probe_output *records);
/* With no devices or stacks, and so with no batch. */
MUST_CHECK struct error *outline_sleepers(struct decoder *decoder, const probe_output *records,
					  wait_list *waits);
