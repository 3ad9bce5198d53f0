#include "capture/decoder.h"

#include <errno.h>

#include "capture/calls.h"

static enum io_type io_type_of(const struct decoder *decoder, const struct io_record *record)
{
	int operation = record->opf & REQ_OP_MASK;
	switch (operation) {
	case REQ_OP_READ:
		return IO_READ;
	case REQ_OP_WRITE:
		/* Volumes and bio-based disks take the flush's carrier itself. */
		return record->size ? IO_WRITE : IO_FLUSH;
	case REQ_OP_FLUSH:
		return IO_FLUSH;
	case REQ_OP_DISCARD:
	case REQ_OP_SECURE_ERASE:
		return IO_DISCARD;
	case REQ_OP_WRITE_ZEROES:
		return IO_ZEROES;
	case REQ_OP_DRV_IN:
	case REQ_OP_DRV_OUT:
		return IO_PASSTHROUGH;
	default:
		return operation == decoder->types->layout.zone_append_operation ? IO_WRITE :
										   IO_OTHER;
	}
}

#define FIRST_MOVED_STATUS 14

/* The kernel reports a status that it does not know as EIO too. */
static uint16_t errno_of(const struct decoder *decoder, int32_t status)
{
	static const uint16_t errnos[] = {
		0,	EOPNOTSUPP, ETIMEDOUT, ENOSPC,	ENOLINK, EREMOTEIO, EBADE,	  ENODATA,
		EILSEQ, ENOMEM,	    EIO,       EREMCHG, EAGAIN,	 EBUSY,	    ETOOMANYREFS, EOVERFLOW,
		ENODEV, ETIME,	    EIO,       EINVAL,
	};
	if (status < 0)
		return -status;
	/* Until zone write plugging came, 14 meant a busy zone, and the later ones were one higher.
	 */
	if (status >= FIRST_MOVED_STATUS && !decoder->types->plugs_zone_writes)
		status--;
	return (size_t)status < ARRAY_SIZE(errnos) ? errnos[status] : EIO;
}

static bool is_zone_append(const struct decoder *decoder, const struct io_record *record)
{
	return (int)(record->opf & REQ_OP_MASK) == decoder->types->layout.zone_append_operation;
}

/* The last that is known of it before its completion, by the kernel's clock. */
static int64_t submitted_ns(const struct io_record *record)
{
	return record->issue_ns ? record->issue_ns :
	       record->init_ns	? record->init_ns :
				  record->complete_ns;
}

/* Everything but the disk and the origin. */
static struct request request_of(const struct decoder *decoder, const struct io_record *record)
{
	struct request request = {
		.init_ns = decoder_time(decoder, record->init_ns),
		.issue_ns = decoder_time(decoder, record->issue_ns),
		.complete_ns = decoder_time(decoder, record->complete_ns),
		.offset_bytes = (int64_t)(record->sector << SECTOR_SHIFT),
		.size_bytes = record->failed_over ? 0 : record->size,
		.file_offset_bytes = UNKNOWN,
		.volume_ns = record->entered_ns && record->init_ns ?
				     MAX((int64_t)(record->init_ns - record->entered_ns), 0) :
				     UNKNOWN,
		.flags = record->requeued << FLAG_REQUEUED,
		.priority = record->ioprio,
		.error = record->failed_over ? ENOLINK : errno_of(decoder, record->status),
		.io_type = io_type_of(decoder, record),
		.state = !record->complete_ns ? STATE_UNFINISHED :
			 record->init_ns      ? STATE_COMPLETE :
						STATE_PARTIAL,
	};
	if (record->completion_missed) {
		request.complete_ns = UNKNOWN;
		request.state = STATE_PARTIAL;
	}
	/* The clock that probes may read can step back a few nanoseconds between CPUs. */
	if (known(request.issue_ns))
		request.issue_ns = MAX(request.issue_ns, request.init_ns);
	if (known(request.complete_ns))
		request.complete_ns =
			MAX(request.complete_ns, MAX(request.issue_ns, request.init_ns));
	if (!record->disk || request.io_type == IO_FLUSH || request.io_type == IO_PASSTHROUGH)
		request.offset_bytes = UNKNOWN;
	/* Only a zone append that succeeds is told where in the zone it went. */
	if (record->failed_over ||
	    (is_zone_append(decoder, record) && (!known(request.complete_ns) || request.error)))
		request.offset_bytes = UNKNOWN;
	for (int flag = 0; flag < FLAG_COUNT; flag++)
		request.flags |= !!(record->opf & decoder->types->opf_masks[flag]) << flag;
	/* The kernel sets it on every flush, where it says nothing. */
	if (request.io_type == IO_FLUSH)
		request.flags &= ~(1 << FLAG_PREFLUSH);
	return request;
}

static void tally(struct decoder *decoder, struct seen_device *disk, const struct io_record *record,
		  const struct request *request)
{
	if (request->io_type == IO_PASSTHROUGH)
		return;
	enum disk_figure figure = figure_counting(record->opf);
	/* So the kernel counts a flush that dm-multipath passes down. */
	if (figure == FIGURE_FLUSHES && record->is_clone)
		figure = FIGURE_READS;
	disk->traced[figure]++;
	if (figure != FIGURE_FLUSHES)
		disk->traced[figure + 1] += request->size_bytes;
	if (request->io_type == IO_READ)
		decoder->counters.read_bytes += request->size_bytes;
	else if (request->io_type == IO_WRITE)
		decoder->counters.written_bytes += request->size_bytes;
}

static struct error *identify_volume(struct decoder *decoder, int64_t time_ns,
				     struct probe_origin *origin)
{
	struct seen_device *volume;
	if (origin->volume) {
		TRY(devices_find(&decoder->devices, origin->volume, time_ns, false, decoder->batch,
				 &volume));
		origin->volume = volume->id;
	}
	return NULL;
}

/* Storing these at once would cause more of them, for ever. */
static bool echoes_recorder(const struct decoder *decoder, const struct io_record *record,
			    enum io_type io_type)
{
	const struct probe_origin *origin = &record->origin;
	if (!device_numbers_contain(&decoder->trace_disks, record->disk))
		return false;
	if (origin->process && origin->process == decoder->namer.own_process)
		return true;
	return origin->by_kernel_thread && origin->attribution == BY_SUBMITTER &&
	       io_type != IO_READ && origin->io_mode == MODE_UNKNOWN;
}

static struct error *take_request(struct decoder *decoder, const struct io_record *record)
{
	struct batch *batch = decoder->batch;
	struct request request = request_of(decoder, record);
	if (record->disk) {
		struct seen_device *disk;
		TRY(devices_find(&decoder->devices, record->disk, submitted_ns(record), true, batch,
				 &disk));
		request.disk = disk->id;
		if (request.state != STATE_UNFINISHED)
			tally(decoder, disk, record, &request);
		decoder->counters.losses[LOSS_COMPLETION_MISSED] += record->completion_missed;
	}
	struct probe_origin origin = record->origin;
	if (request.io_type == IO_FLUSH) {
		origin = (struct probe_origin){ origin.process,
						origin.thread,
						origin.submitter,
						.volume = origin.volume,
						.file_offset = NO_FILE_OFFSET,
						.attribution = origin.attribution,
						.stack = origin.stack };
	} else if (!record->disk || record->failed_over) {
		origin.owner_list = 0;
	}
	TRY(identify_volume(decoder, submitted_ns(record), &origin));
	TRY(vector_reserve(&batch->requests, batch->requests.count + 1));
	TRY(divider_divide(&decoder->divider, &request, &origin, record->pieces_key));
	batch->requests.items[batch->requests.count++] = request;
	batch->extra_bytes += (request.part_count + request.stretch_count) * sizeof(struct part);
	batch->eventful = batch->eventful || !echoes_recorder(decoder, record, request.io_type);
	decoder->counters.requests++;
	return NULL;
}

struct error *decode_io_record(void *context, const void *bytes)
{
	struct decoder *decoder = context;
	const struct io_record *record = bytes;
	if (record->type == RECORD_IO)
		return take_request(decoder, record);
	if (record->type == RECORD_CALL)
		return decode_call(decoder, bytes);
	if (record->type == RECORD_PIECE) {
		struct piece_record piece = *(const struct piece_record *)bytes;
		TRY(identify_volume(decoder, piece.init_ns, &piece.origin));
		return divider_take_piece(&decoder->divider, &piece);
	}
	struct seen_device *disk;
	TRY(devices_find(&decoder->devices, record->disk, submitted_ns(record), true,
			 decoder->batch, &disk));
	disk->traced[FIGURE_WRITES]++;
	decoder->counters.empty_writes++;
	return NULL;
}

struct request decode_outline(const struct decoder *decoder, const struct io_record *record)
{
	struct request request = request_of(decoder, record);
	const struct probe_origin *origin = &record->origin;
	request.origin = (struct origin){ origin->process,
					  origin->thread,
					  origin->submitter,
					  origin->file,
					  .attribution = origin->attribution,
					  origin->kind,
					  origin->io_mode };
	return request;
}

struct error *decode_in_flight(struct decoder *decoder, const struct io_record *record)
{
	struct request request = decode_outline(decoder, record);
	struct seen_device *disk;
	TRY(devices_find(&decoder->devices, record->disk, submitted_ns(record), true,
			 decoder->batch, &disk));
	request.disk = disk->id;
	return vector_push(&decoder->batch->in_flight, request);
}

struct error *decode_name_record(void *context, const void *record)
{
	struct decoder *decoder = context;
	switch (*(const __u8 *)record) {
	case RECORD_TEXT:
		return namer_take_text(&decoder->namer, record);
	case RECORD_TASK:
		return namer_take_task(&decoder->namer, record, decoder->batch);
	case RECORD_FILE:
		return namer_take_file(&decoder->namer, record, decoder->batch);
	case RECORD_DEVICE:
		return devices_take_record(&decoder->devices, record);
	case RECORD_DELETION:
		return vector_push(&decoder->batch->deletions,
				   ((const struct deletion_record *)record)->identity);
	default:
		return divider_take_owner(&decoder->divider, record);
	}
}
