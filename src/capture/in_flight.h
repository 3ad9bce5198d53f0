/* Reads the probes' tables, for the I/O and the calls that have sent no record yet. */
#pragma once

#include "capture/decoder.h"
#include "capture/probes.h"

/* Reports the requests that are in the drivers, if they began before `before_ns` (kernel time). */
MUST_CHECK struct error *report_slow_requests(const struct probes *probes, struct decoder *decoder,
					      int64_t before_ns);
/* While the probes still run: notes which requests are over, though no completion was seen. */
MUST_CHECK struct error *find_ended_requests(const struct probes *probes, struct decoder *decoder);
/* Once the probes are idle: yields the I/O and calls left. counts_are_whole if none was lost. */
MUST_CHECK struct error *take_unfinished(const struct probes *probes, struct decoder *decoder,
					 bool counts_are_whole);

struct bio_copy {
	int slot;
	struct bio_state state;
};

typedef VECTOR(struct bio_copy) bio_copies;
typedef VECTOR(struct io_record) io_records;
typedef VECTOR(struct call_record) call_records;

/* What was in flight at one moment, while the probes run on. */
struct in_flight_copy {
	io_records requests;
	bio_copies bios;
	call_records calls;
};

/* Copies what began by `until_ns` (kernel time). The rings must be drained next. */
MUST_CHECK struct error *in_flight_copy_take(struct in_flight_copy *copy,
					     const struct probes *probes, struct decoder *decoder,
					     int64_t until_ns);
/* Adds to the batch, as unfinished, whatever that draining did not yield. */
MUST_CHECK struct error *in_flight_copy_add(const struct in_flight_copy *copy,
					    const struct probes *probes, struct decoder *decoder);
void in_flight_copy_free(struct in_flight_copy *copy);

MUST_CHECK struct error *list_waiting_bios(const struct probes *probes,
					   const struct decoder *decoder, int64_t until_ns,
					   request_list *list);
