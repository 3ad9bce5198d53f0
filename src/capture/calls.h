/* Turns the records of --file-io into plain calls. */
#pragma once

#include "call_records.h"
#include "capture/decoder.h"

MUST_CHECK struct error *decode_call(struct decoder *decoder, const struct call_record *record);
/* Once the probes are idle: yields the calls that had not returned. */
MUST_CHECK struct error *take_unfinished_calls(const struct call_bucket *buckets,
					       struct decoder *decoder);
