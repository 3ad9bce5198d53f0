/* Turns the records of --file-io into plain calls. */
#pragma once

#include "call_records.h"
#include "capture/decoder.h"

MUST_CHECK struct error *decode_call(struct decoder *decoder, const struct call_record *record);
/* Once the probes are idle: yields the calls that had not returned. */
MUST_CHECK struct error *take_unfinished_calls(const struct call_bucket *buckets,
					       struct decoder *decoder);

typedef VECTOR(struct call_record) call_records;

/* While the probes run on: copy, drain the rings, and add those that the draining did not yield. */
MUST_CHECK struct error *copy_open_calls(const struct call_bucket *buckets, call_records *copies);
MUST_CHECK struct error *add_open_calls(const call_records *copies, struct decoder *decoder);
