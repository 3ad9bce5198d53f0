#include "flight/packing.h"

#include "base/cleanup.h"

#define LONGEST_NUMBER_BYTES 10
/* More than a request or a part has. */
#define MAX_NUMBERS (sizeof(struct request) / sizeof(int64_t) + 24)
/* The fields from the origin to the state, which has no padding. */
#define TRAIT_BYTES (offsetof(struct request, state) + 1 - offsetof(struct request, origin))

/* Each row begins with its tag. A new kind of row needs one, and a case in unpack_row(). */
enum row_tag {
	ROW_REQUEST,
	ROW_SIMILAR_REQUEST, /* only its measures differ from the last one's */
	ROW_CALL,
	ROW_MARK,
	ROW_WAIT,
	ROW_TAG_COUNT,
};

/* Seven bits to a byte, with the sign lowest. UNKNOWN wraps round to 0. */
static inline uint8_t *put(uint8_t *at, int64_t number)
{
	uint64_t bits = ((uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0)) + 1;
	for (; bits > 127; bits >>= 7)
		*at++ = bits | 128;
	*at++ = bits;
	return at;
}

struct error *pack_numbers(byte_list *bytes, const int64_t *numbers, size_t count)
{
	TRY(vector_reserve(bytes, bytes->count + count * LONGEST_NUMBER_BYTES));
	uint8_t *at = bytes->items + bytes->count;
	for (size_t i = 0; i < count; i++)
		at = put(at, numbers[i]);
	bytes->count = at - bytes->items;
	return NULL;
}

struct error *pack_number(byte_list *bytes, int64_t number)
{
	return pack_numbers(bytes, &number, 1);
}

struct error *pack_text(byte_list *bytes, const char *text)
{
	size_t size = text ? strlen(text) + 1 : 0;
	TRY(pack_number(bytes, size));
	TRY(vector_reserve(bytes, bytes->count + size));
	if (text)
		memcpy(bytes->items + bytes->count, text, size);
	bytes->count += size;
	return NULL;
}

int64_t unpack_number(struct unpacker *from)
{
	uint64_t bits = 0;
	for (int shift = 0; from->at < from->end && shift < 64; shift += 7) {
		bits |= (uint64_t)(*from->at & 127) << shift;
		if (*from->at++ < 128)
			return (int64_t)((bits - 1) >> 1 ^ (bits & 1 ? 0 : UINT64_MAX));
	}
	from->damaged = true;
	return UNKNOWN;
}

int64_t unpack_between(struct unpacker *from, int64_t min, int64_t max)
{
	int64_t number = unpack_number(from);
	from->damaged |= number < min || number > max;
	return from->damaged ? min : number;
}

static int64_t unpack_measure(struct unpacker *from, int64_t max)
{
	int64_t number = unpack_number(from);
	from->damaged |= known(number) && (number < 0 || number > max);
	return from->damaged ? UNKNOWN : number;
}

/* Out of range is no damage: a command that has no place on the disk may give any offset. */
static int64_t unpack_reported(struct unpacker *from, int64_t min, int64_t max)
{
	int64_t number = unpack_number(from);
	return number >= min && number <= MIN(max, INT64_MAX / 2) ? number : UNKNOWN;
}

const void *unpack_bytes(struct unpacker *from, size_t size)
{
	from->damaged |= size > (size_t)(from->end - from->at);
	return from->damaged ? NULL : TAKE_VALUE(from->at, from->at + size);
}

const char *unpack_text(struct unpacker *from)
{
	size_t size = unpack_between(from, 0, INT32_MAX);
	const char *text = size ? unpack_bytes(from, size) : NULL;
	from->damaged |= text && text[size - 1];
	return from->damaged ? NULL : text;
}

static uint8_t *put_origin(uint8_t *at, const struct origin *origin)
{
	const uint32_t fields[] = { origin->process,	 origin->thread, origin->submitter,
				    origin->file,	 origin->stack,	 origin->volume,
				    origin->attribution, origin->kind,	 origin->io_mode,
				    origin->is_workers };
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		at = put(at, fields[i]);
	return at;
}

static void unpack_origin(struct unpacker *from, struct origin *origin)
{
	origin->process = unpack_number(from);
	origin->thread = unpack_number(from);
	origin->submitter = unpack_number(from);
	origin->file = unpack_number(from);
	origin->stack = unpack_number(from);
	origin->volume = unpack_number(from);
	origin->attribution = unpack_between(from, 0, ATTRIBUTION_COUNT - 1);
	origin->kind = unpack_between(from, 0, KIND_COUNT - 1);
	origin->io_mode = unpack_between(from, 0, MODE_COUNT - 1);
	origin->is_workers = unpack_between(from, 0, 1);
}

struct error *pack_request(byte_list *bytes, const struct request *request,
			   const struct request *last)
{
	size_t part_count = (size_t)request->part_count + request->extent_count;
	TRY(vector_reserve(bytes,
			   bytes->count + (part_count + 1) * MAX_NUMBERS * LONGEST_NUMBER_BYTES));
	bool is_similar = last && memcmp((const char *)request + offsetof(struct request, origin),
					 (const char *)last + offsetof(struct request, origin),
					 TRAIT_BYTES) == 0;
	uint8_t *at =
		put(bytes->items + bytes->count, is_similar ? ROW_SIMILAR_REQUEST : ROW_REQUEST);
	if (!is_similar) {
		at = put(put(put_origin(at, &request->origin), request->disk), request->flags);
		at = put(put(at, request->priority), request->error);
		at = put(put(at, request->io_type), request->state);
	}
	int64_t time_ns = request_time_ns(request);
	at = put(at, time_ns - (last ? request_time_ns(last) : 0));
	at = put(at, difference_if_known(time_ns, request->complete_ns));
	at = put(at, difference_if_known(time_ns, request->issue_ns));
	at = put(at, difference_if_known(time_ns, request->init_ns));
#define REPORTED(field, name, ...) at = put(at, request->name);
#include "schema/disk_io.def"
	at = put(put(at, request->part_count), request->extent_count);
	for (size_t i = 0; i < part_count; i++) {
		const struct part *part = &request->parts[i];
		at = put(put_origin(at, &part->origin), part->size_bytes);
		at = put(put(at, part->offset_bytes), part->file_offset_bytes);
	}
	bytes->count = at - bytes->items;
	return NULL;
}

static struct error *unpack_parts(struct unpacker *from, struct request *request)
{
	request->part_count = unpack_between(from, 0, MIN(from->end - from->at, INT32_MAX));
	request->extent_count = unpack_between(from, 0, MIN(from->end - from->at, INT32_MAX));
	size_t count = (size_t)request->part_count + request->extent_count;
	if (!count)
		return NULL;
	request->parts = calloc(count, sizeof(*request->parts));
	if (!request->parts)
		return error_no_memory();
	int64_t left_bytes = MAX(request->size_bytes, 0);
	for (size_t i = 0; i < count; i++) {
		struct part *part = &request->parts[i];
		unpack_origin(from, &part->origin);
		part->size_bytes = i < request->part_count ? unpack_between(from, 1, left_bytes) :
							     unpack_between(from, 0, UINT32_MAX);
		part->offset_bytes = unpack_reported(from, 0, MAX_OFFSET_BYTES);
		part->file_offset_bytes = unpack_reported(from, 0, INT64_MAX);
		left_bytes -= part->size_bytes;
	}
	return NULL;
}

static struct error *unpack_request(struct unpacker *from, struct request *request, bool is_similar)
{
	if (!is_similar) {
		unpack_origin(from, &request->origin);
		request->disk = unpack_number(from);
		request->flags = unpack_number(from);
		request->priority = unpack_number(from);
		request->error = unpack_number(from);
		request->io_type = unpack_between(from, 0, IO_TYPE_COUNT - 1);
		request->state = unpack_between(from, 0, STATE_COUNT - 1);
	}
	int64_t time_ns = request_time_ns(request);
	time_ns += unpack_between(from, -time_ns, LATEST_NS - time_ns);
	request->complete_ns = difference_if_known(time_ns, unpack_measure(from, 0));
	request->issue_ns = difference_if_known(time_ns, unpack_measure(from, time_ns));
	request->init_ns = difference_if_known(time_ns, unpack_measure(from, time_ns));
	from->damaged |= request_time_ns(request) != time_ns;
#define REPORTED(field, name, min, max, ...) request->name = unpack_reported(from, min, max);
#include "schema/disk_io.def"
	return unpack_parts(from, request);
}

struct error *pack_call(byte_list *bytes, const struct file_call *call)
{
	int64_t time_ns = call_time_ns(call);
	const int64_t fields[] = {
		ROW_CALL,
		time_ns,
		difference_if_known(time_ns, call->end_ns),
		difference_if_known(time_ns, call->start_ns),
#define REPORTED(field, name, ...) call->name,
#include "schema/file_io.def"
		call->process,
		call->thread,
		call->file,
		call->disk,
		call->volume,
		call->queued_read_bytes,
		call->type,
		call->kind,
		call->io_mode,
		call->interface,
		call->is_synchronous | call->is_undisturbed << 1 | call->slept_for_io << 2 |
			call->is_source << 3,
	};
	const int64_t issue[] = { call->issuer, call->issued_from_ns, call->issued_for_ns,
				  call->disk_offset_bytes };
	TRY(pack_numbers(bytes, fields, ARRAY_SIZE(fields)));
	return is_asynchronous(call->interface) ? pack_numbers(bytes, issue, ARRAY_SIZE(issue)) :
						  NULL;
}

static void unpack_call(struct unpacker *from, struct file_call *call)
{
	int64_t time_ns = unpack_between(from, 0, LATEST_NS);
	call->end_ns = difference_if_known(time_ns, unpack_measure(from, 0));
	call->start_ns = difference_if_known(time_ns, unpack_measure(from, time_ns));
#define REPORTED(field, name, min, max, ...) call->name = unpack_reported(from, min, max);
#include "schema/file_io.def"
	uint32_t *const numbers[] = { &call->process, &call->thread, &call->file,
				      &call->disk,    &call->volume, &call->queued_read_bytes };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = unpack_number(from);
	call->type = unpack_between(from, 0, CALL_TYPE_COUNT - 1);
	call->kind = unpack_between(from, 0, KIND_COUNT - 1);
	call->io_mode = unpack_between(from, 0, MODE_COUNT - 1);
	call->interface = unpack_between(from, 0, INTERFACE_COUNT - 1);
	int64_t flags = unpack_number(from);
	call->is_synchronous = flags & 1;
	call->is_undisturbed = flags & 2;
	call->slept_for_io = flags & 4;
	call->is_source = flags & 8;
	if (is_asynchronous(call->interface)) {
		call->issuer = unpack_number(from);
		call->issued_from_ns = unpack_between(from, 0, LATEST_NS);
		call->issued_for_ns = unpack_measure(from, LATEST_NS);
		call->disk_offset_bytes = unpack_measure(from, INT64_MAX);
	}
	from->damaged |= call_time_ns(call) != time_ns ||
			 (!known(call->start_ns) && call->type != CALL_FAULT);
}

struct error *pack_wait(byte_list *bytes, const struct io_wait *wait)
{
	int64_t time_ns = wait_time_ns(wait);
	const int64_t fields[] = {
		ROW_WAIT,
		time_ns,
		known(wait->end_ns),
		time_ns - wait->start_ns,
		difference_if_known(time_ns, wait->completion_ns),
#define REPORTED(field, name, ...) wait->name,
#include "schema/io_wait.def"
		wait->process,
		wait->thread,
		wait->file,
		wait->stack,
		wait->disk,
		wait->volume,
		wait->queued_disk,
		wait->completion_disk,
		wait->tid,
		wait->work,
		wait->waker.process,
		wait->waker.thread,
		wait->waker.file,
		wait->waker.work,
		wait->waker.tid,
		wait->waker.is_kernel_thread,
		wait->reason,
		wait->state,
		wait->traits,
	};
	return pack_numbers(bytes, fields, ARRAY_SIZE(fields));
}

static void unpack_wait(struct unpacker *from, struct io_wait *wait)
{
	int64_t time_ns = unpack_between(from, -LATEST_NS, LATEST_NS);
	bool has_ended = unpack_between(from, 0, 1);
	wait->end_ns = has_ended ? time_ns : UNKNOWN;
	wait->start_ns = time_ns - unpack_between(from, 0, has_ended ? LATEST_NS : 0);
	wait->completion_ns =
		difference_if_known(time_ns, unpack_reported(from, -LATEST_NS, LATEST_NS));
#define REPORTED(field, name, min, max, ...) wait->name = unpack_reported(from, min, max);
#include "schema/io_wait.def"
	uint32_t *const ids[] = {
		&wait->process,	   &wait->thread,     &wait->file,	    &wait->stack,
		&wait->disk,	   &wait->volume,     &wait->queued_disk,   &wait->completion_disk,
		&wait->tid,	   &wait->work,	      &wait->waker.process, &wait->waker.thread,
		&wait->waker.file, &wait->waker.work, &wait->waker.tid
	};
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		*ids[i] = unpack_between(from, 0, UINT32_MAX);
	wait->waker.is_kernel_thread = unpack_between(from, 0, 1);
	wait->reason = unpack_between(from, 0, REASON_COUNT - 1);
	wait->state = unpack_between(from, 0, WAIT_STATE_COUNT - 1);
	wait->traits = unpack_between(from, 0, UINT8_MAX);
	from->damaged |=
		wait->state != WAIT_PARTIAL && has_ended == (wait->state == WAIT_UNFINISHED);
	/* Any other has its time worked out again. */
	from->damaged |=
		!known(wait->wait_count) || (wait->state == WAIT_SUMMED && !known(wait->wait_ns));
}

struct error *pack_mark(byte_list *bytes, const struct captured_mark *mark)
{
	TRY(pack_number(bytes, ROW_MARK));
	TRY(pack_number(bytes, mark->time_ns));
	return pack_text(bytes, mark->text);
}

/* `request` stays from row to row, and owns its parts until the batch has it. */
static struct error *unpack_row(struct unpacker *from, struct request *request, struct batch *batch)
{
	enum row_tag tag = unpack_between(from, 0, ROW_TAG_COUNT - 1);
	if (tag == ROW_MARK) {
		struct captured_mark mark = { unpack_between(from, 0, LATEST_NS) };
		mark.text = unpack_text(from);
		return vector_push(&batch->marks, mark);
	}
	if (tag == ROW_CALL) {
		struct file_call call = { 0 };
		unpack_call(from, &call);
		return vector_push(&batch->calls, call);
	}
	if (tag == ROW_WAIT) {
		struct io_wait wait = { 0 };
		unpack_wait(from, &wait);
		return vector_push(&batch->waits, wait);
	}
	TRY(unpack_request(from, request, tag == ROW_SIMILAR_REQUEST));
	TRY(vector_push(&batch->requests, *request));
	request->parts = NULL;
	return NULL;
}

struct error *unpack_rows(struct unpacker from, struct batch *batch)
{
	struct request request = { 0 };
	struct error *error = NULL;
	while (!error && !from.damaged && from.at < from.end)
		error = unpack_row(&from, &request, batch);
	free(request.parts);
	return error || !from.damaged ? error : error_new("the recorder sent a damaged window");
}
