#include "top/framer.h"

#include "base/clock.h"
#include "recorder/hold.h"

/* By then, whatever was in flight at a frame's end has completed, or is reported as slow. */
#define CLOSE_AFTER_NS (25 * NS_PER_MS)
/* After a longer gap, as when the process was stopped, one frame covers it all. */
#define MAX_FRAMES_BEHIND 20

struct flight_key {
	int64_t disk, init_ns, issue_ns, offset_bytes;
};

static struct flight_key flight_key(const struct request *request)
{
	return (struct flight_key){ request->disk, request->init_ns, request->issue_ns,
				    request->offset_bytes };
}

static void free_requests(request_list *requests)
{
	vector_for_each(request, requests)
		free(request->parts);
	vector_free(requests);
}

void framer_free(struct framer *framer)
{
	frame_writer_close(&framer->writer);
	free_requests(&framer->later);
}

static struct error *add_request(struct framer *framer, const struct book *book,
				 const struct request *request)
{
	/* Only a stop yields these, and the frame that is open then is never shown. */
	if (request->state == STATE_UNFINISHED)
		return NULL;
	TRY(frame_writer_add(&framer->writer, book, request));
	if (request_time_ns(request) < framer->writer.frame->to_ns)
		return NULL;
	struct request copy = *request;
	TRY(vector_reserve(&framer->later, framer->later.count + 1));
	TRY(request_copy_parts(&copy));
	return vector_push(&framer->later, copy);
}

/* Spares the slow requests from joining the queue late. */
static struct error *report_in_flight(struct framer *framer, const struct batch *batch)
{
	vector_for_each(request, &batch->in_flight) {
		if (request_time_ns(request) < framer->writer.frame->to_ns)
			TRY(ledger_report_in_flight(framer->writer.ledger, request, 1));
	}
	return NULL;
}

static struct error *open_frame(struct framer *framer, const struct book *book, int64_t from_ns,
				const struct batch *batch)
{
	int64_t interval_ns = framer->interval_ns, horizon_ns = batch->horizon_ns;
	bool is_far_behind = horizon_ns > from_ns + MAX_FRAMES_BEHIND * interval_ns;
	int64_t to_ns = is_far_behind ? interval_start(horizon_ns, interval_ns) :
					interval_start(from_ns, interval_ns) + interval_ns;
	frame_writer_close(&framer->writer);
	TRY(frame_writer_open(&framer->writer, from_ns, to_ns));
	TRY(report_in_flight(framer, batch));
	__attribute__((cleanup(free_requests))) request_list waiting =
		TAKE_VALUE(framer->later, (request_list){ 0 });
	vector_for_each(request, &waiting)
		TRY(add_request(framer, book, request));
	ledger_settle_in_flight(framer->writer.ledger);
	return NULL;
}

/* A request may have completed between being seen in flight and the draining of the rings. */
static struct error *add_in_flight(struct framer *framer, const struct book *book,
				   const struct batch *batch)
{
	AUTO_MAP struct map completed = MAP_OF(struct flight_key, bool);
	vector_for_each(request, &framer->later) {
		struct flight_key key = flight_key(request);
		if (request->init_ns < framer->writer.frame->to_ns &&
		    !map_put(&completed, &key, NULL))
			return error_no_memory();
	}
	vector_for_each(request, &batch->in_flight) {
		struct flight_key key = flight_key(request);
		if (!map_get(&completed, &key))
			TRY(frame_writer_add(&framer->writer, book, request));
	}
	return NULL;
}

static struct error *close_frame(struct framer *framer, const struct book *book,
				 const struct batch *batch)
{
	struct frame *frame = framer->writer.frame;
	TRY(add_in_flight(framer, book, batch));
	frame->unix_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - batch->drained_clock_ns) -
			 (batch->horizon_ns - frame->from_ns);
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		frame->earlier_losses[loss] =
			TAKE_VALUE(framer->losses[loss], batch->counters.losses[loss]);
		frame->losses[loss] = framer->losses[loss] - frame->earlier_losses[loss];
	}
	TRY(frame_writer_finish(&framer->writer, book, &frame));
	int64_t to_ns = frame->to_ns;
	framer->deliver(framer->target, frame);
	return open_frame(framer, book, to_ns, batch);
}

static struct error *take_batch(void *target, const struct book *book, const struct batch *batch)
{
	struct framer *framer = target;
	struct frame_writer *writer = &framer->writer;
	if (!writer->frame)
		TRY(open_frame(framer, book, 0, &(struct batch){ 0 }));
	if (known(batch->horizon_ns))
		TRY(report_in_flight(framer, batch));
	vector_for_each(request, &batch->requests)
		TRY(add_request(framer, book, request));
	if (!known(batch->horizon_ns))
		return NULL;
	ledger_settle_in_flight(writer->ledger);
	int64_t soonest_end_ns = MAX(writer->latest_ns, batch->horizon_ns) + 1;
	if (writer->request_count >= framer->max_requests &&
	    soonest_end_ns < writer->frame->to_ns) {
		writer->frame->to_ns = soonest_end_ns;
		writer->frame->is_cut_short = true;
	}
	while (batch->horizon_ns >= writer->frame->to_ns + CLOSE_AFTER_NS)
		TRY(close_frame(framer, book, batch));
	return ledger_advance(writer->ledger,
			      held_horizon_ns(ledger_waiting(writer->ledger), batch->horizon_ns));
}

struct observer framer_observer(struct framer *framer)
{
	return (struct observer){ framer, take_batch };
}

struct error *empty_frame(struct frame **result)
{
	__attribute__((cleanup(frame_writer_close))) struct frame_writer writer = { 0 };
	TRY(frame_writer_open(&writer, 0, 0));
	return frame_writer_finish(&writer, NULL, result);
}
