#include "capture/decoder.h"

#include <errno.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "capture/runtime_files.h"

/* A few are being sent at any time. The rest lost their record to a full ring. */
#define MAX_WAITING_TEXTS 4096

/* The kernel's own codes for a call that a signal cut short, and that may begin again. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516
#define FIRST_MOVED_STATUS 14

static bool is_zone_append(const struct decoder *decoder, const struct io_record *record)
{
	return (int)(record->opf & REQ_OP_MASK) == decoder->types->layout.zone_append_operation;
}

static enum io_type io_type_of(const struct decoder *decoder, const struct io_record *record)
{
	switch (record->opf & REQ_OP_MASK) {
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
	case REQ_OP_SCSI_IN:
	case REQ_OP_SCSI_OUT:
	case REQ_OP_DRV_IN:
	case REQ_OP_DRV_OUT:
		return IO_PASSTHROUGH;
	default:
		return is_zone_append(decoder, record) ? IO_WRITE : IO_OTHER;
	}
}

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
	/* Before zone write plugging, 14 meant a busy zone, and the later ones were one higher. */
	if (status >= FIRST_MOVED_STATUS && !decoder->types->plugs_zone_writes)
		status--;
	return (size_t)status < ARRAY_SIZE(errnos) ? errnos[status] : EIO;
}

/* The last that is known of it before its completion, by the kernel's clock. */
static int64_t submitted_ns(const struct io_record *record)
{
	return record->issue_ns ? record->issue_ns :
	       record->init_ns	? record->init_ns :
				  record->complete_ns;
}

/* Each field that a request takes from its record is set here, except the disk and the origin. */
static inline __attribute__((always_inline)) struct request
request_of(const struct decoder *decoder, const struct io_record *record)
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
		.flags = record->requeued << FLAG_REQUEUED | record->origin.was_throttled
								     << FLAG_THROTTLED,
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

static int64_t result_of(const struct call_record *record)
{
	if (!record->end_ns || record->call == CALL_FAULT)
		return UNKNOWN;
	return record->result <= -FIRST_RESTART_CODE && record->result >= -LAST_RESTART_CODE ?
		       -EINTR :
		       record->result;
}

static void describe_issue(const struct call_record *record, struct file_call *call)
{
	int64_t for_ns = record->issued_until_ns - record->issued_from_ns;
	call->issuer = record->issuer;
	call->issued_from_ns = MAX((int64_t)(record->issued_from_ns - record->start_ns), 0);
	call->issued_for_ns = record->issued_until_ns && for_ns >= 0 ? for_ns : UNKNOWN;
	call->disk_offset_bytes = UNKNOWN;
	call->is_undisturbed = false;
}

/* Each field that a call takes from its record is set here. Devices keep the kernel's numbers. */
static struct file_call call_of(const struct decoder *decoder, const struct call_record *record)
{
	struct file_call call = {
		.start_ns = decoder_time(decoder, record->start_ns),
		.end_ns = decoder_time(decoder, record->end_ns),
		.cpu_ns = UNKNOWN,
		.ready_ns = UNKNOWN,
		.file_offset_bytes = record->file_offset < 0 ? UNKNOWN : record->file_offset,
		.requested_bytes = record->requested_bytes < 0 ? UNKNOWN : record->requested_bytes,
		.result = result_of(record),
		.process = record->process,
		.thread = record->thread,
		.file = record->file,
		.disk = record->disk,
		.volume = record->volume,
		.queued_read_bytes = record->queued_read_bytes,
		.type = record->call,
		.kind = record->kind,
		.io_mode = record->io_mode,
		.interface = record->interface,
		.is_source = record->is_source,
		.is_synchronous = record->is_synchronous,
		.is_undisturbed = !record->queued_io && !record->left_cpu,
		.slept_for_io = record->slept_for_io,
	};
	if (is_asynchronous(call.interface))
		describe_issue(record, &call);
	if (known(call.start_ns) && known(call.end_ns)) {
		call.end_ns = MAX(call.end_ns, call.start_ns);
		if (call_is_concurrent(&call))
			return call;
		call.cpu_ns = MAX(call.end_ns - call.start_ns - (int64_t)record->off_cpu_ns, 0);
		/* The scheduler has a clock of its own. */
		if (record->ready_ns >= 0)
			call.ready_ns =
				MIN(record->ready_ns, call.end_ns - call.start_ns - call.cpu_ns);
	}
	return call;
}

static void tally(struct decoder *decoder, struct seen_device *disk, const struct io_record *record,
		  const struct request *request)
{
	enum disk_figure figure = figure_counting(record->opf);
	if (request->io_type == IO_PASSTHROUGH) {
		if (decoder->types->counts_passthrough) {
			disk->passthrough[figure]++;
			disk->passthrough[figure + 1] += record->size;
		}
		return;
	}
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

/* If such I/O were stored at once, that would cause more of it, for ever. */
static bool is_caused_by_recorder(const struct decoder *decoder, const struct io_record *record,
				  enum io_type io_type)
{
	const struct probe_origin *origin = &record->origin;
	if (!device_numbers_contain(&decoder->trace_disks, record->disk))
		return false;
	if (is_recorder(decoder, origin->process))
		return true;
	return origin->by_kernel_thread && origin->attribution == BY_SUBMITTER &&
	       io_type != IO_READ && origin->io_mode == MODE_UNKNOWN;
}

static struct error *take_request(struct decoder *decoder, const struct io_record *record)
{
	struct batch *batch = decoder->batch;
	/* Built in place: to copy it just after its small fields were written stalls the CPU. */
	TRY(vector_reserve(&batch->requests, batch->requests.count + 1));
	struct request *request = &batch->requests.items[batch->requests.count];
	*request = request_of(decoder, record);
	if (record->disk) {
		struct seen_device *disk;
		TRY(devices_find(&decoder->devices, record->disk, submitted_ns(record), true, batch,
				 &disk));
		request->disk = disk->id;
		if (request->state != STATE_UNFINISHED)
			tally(decoder, disk, record, request);
		decoder->counters.losses[LOSS_COMPLETION_MISSED] += record->completion_missed;
	}
	struct probe_origin origin = record->origin;
	if (request->io_type == IO_FLUSH) {
		origin = (struct probe_origin){ .process = origin.process,
						.thread = origin.thread,
						.submitter = origin.submitter,
						.volume = origin.volume,
						.file_offset = NO_FILE_OFFSET,
						.attribution = origin.attribution,
						.by_worker = origin.by_worker,
						.was_throttled = origin.was_throttled,
						.stack = origin.stack };
	} else if (!record->disk || record->failed_over) {
		origin.owner_list = 0;
	}
	TRY(identify_device(decoder, submitted_ns(record), false, &origin.volume));
	TRY(part_builder_build(&decoder->parts, request, &origin, record->pieces_key));
	batch->requests.count++;
	batch->extra_bytes += (request->part_count + request->extent_count) * sizeof(struct part);
	batch->eventful =
		batch->eventful || !is_caused_by_recorder(decoder, record, request->io_type);
	decoder->counters.requests++;
	return NULL;
}

/* I/O to a device node has no file offset, so only its place on the disk tells whose it is. */
static struct error *place_on_disk(struct decoder *decoder, int64_t time_ns, struct file_call *call)
{
	struct seen_device *partition = NULL;
	if (call->volume)
		TRY(devices_find(&decoder->devices, call->volume, time_ns, false, decoder->batch,
				 &partition));
	if (known(call->file_offset_bytes) && call->file_offset_bytes < MAX_OFFSET_BYTES)
		call->disk_offset_bytes =
			call->file_offset_bytes +
			(partition ? (int64_t)(partition->start_sector << SECTOR_SHIFT) : 0);
	return NULL;
}

struct error *decode_call(struct decoder *decoder, const struct call_record *record)
{
	struct file_call call = call_of(decoder, record);
	/* An open learns its device only as it ends. */
	int64_t time_ns = record->end_ns ? record->end_ns : record->start_ns;
	if (is_asynchronous(call.interface) && call.kind == KIND_RAW && call.disk)
		TRY(place_on_disk(decoder, time_ns, &call));
	TRY(identify_device(decoder, time_ns, true, &call.disk));
	TRY(identify_device(decoder, time_ns, false, &call.volume));
	decoder->batch->eventful |= !is_recorder(decoder, call.process);
	decoder->counters.calls++;
	return vector_push(&decoder->batch->calls, call);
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
		TRY(identify_device(decoder, piece.init_ns, false, &piece.origin.volume));
		return part_builder_take_piece(&decoder->parts, &piece);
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
	request.origin = origin_of(&record->origin);
	request.origin.stack = request.origin.volume = 0;
	return request;
}

struct error *decode_in_flight(struct decoder *decoder, const struct io_record *record)
{
	struct request request = decode_outline(decoder, record);
	request.disk = record->disk;
	TRY(identify_device(decoder, submitted_ns(record), true, &request.disk));
	return vector_push(&decoder->batch->in_flight, request);
}

struct text_key {
	uint32_t field, id;
};

typedef VECTOR(char) text_buffer;

static struct error *take_text_piece(struct decoder *decoder, const struct text_record *record)
{
	struct text_key key = { record->field, record->id };
	/* The oldest, by id, so that none that is still being sent loses its start. */
	if (decoder->texts.count >= MAX_WAITING_TEXTS) {
		for (size_t i = decoder->texts.count; i--;) {
			struct text_key old =
				*(const struct text_key *)map_key_at(&decoder->texts, i);
			if (old.field == key.field &&
			    (int32_t)(key.id - old.id) > MAX_WAITING_TEXTS / 8) {
				vector_free(map_value_at(&decoder->texts, i));
				map_remove(&decoder->texts, &old);
			}
		}
	}
	text_buffer *text = map_put(&decoder->texts, &key, NULL);
	if (!text)
		return error_no_memory();
	TRY(vector_reserve(text, text->count + record->length + 2));
	if (record->field == TEXT_COMMAND_LINE) {
		memcpy(text->items + text->count, record->text, record->length);
	} else {
		memmove(text->items + record->length + 1, text->items, text->count++);
		text->items[0] = '/';
		memcpy(text->items + 1, record->text, record->length);
	}
	text->count += record->length;
	text->items[text->count] = '\0';
	return NULL;
}

/* The caller frees it. Its items are NULL if no piece came. */
static text_buffer take_text(struct decoder *decoder, enum text_field field, uint32_t id)
{
	struct text_key key = { field, id };
	const text_buffer *found = map_get(&decoder->texts, &key);
	text_buffer text = found ? *found : (text_buffer){ 0 };
	map_remove(&decoder->texts, &key);
	return text;
}

/* A process has the command line that it was first seen with, and later threads and titles theirs.
 */
static struct error *keep_command_line(const struct decoder *decoder,
				       const struct task_record *record, const text_buffer *text,
				       struct process_name *process, struct thread_name *thread)
{
	struct arguments arguments = { text->items, text->count, record->command_line_cut,
				       record->process_name };
	AUTO_FREE char *filtered = filter_arguments(decoder->command_lines, &arguments);
	if (!filtered)
		return error_no_memory();
	TRY(batch_copy_text(decoder->batch, filtered, &process->command_line));
	thread->command_line = record->is_new_process ? NULL : process->command_line;
	return *filtered ? batch_copy_text(decoder->batch, role_in_title(&arguments).text,
					   &process->role) :
			   NULL;
}

/* A whole path begins with the root's empty name. */
static const char *whole_cgroup(const char *pieces)
{
	if (!pieces || (pieces[1] && pieces[1] != '/'))
		return NULL;
	return pieces[1] ? pieces + 1 : pieces;
}

static struct error *take_task(struct decoder *decoder, const struct task_record *record)
{
	struct batch *batch = decoder->batch;
	AUTO_VECTOR text_buffer cgroup = take_text(decoder, TEXT_CGROUP, record->thread);
	AUTO_VECTOR text_buffer command_line =
		take_text(decoder, TEXT_COMMAND_LINE, record->thread);
	struct captured_process process = { { record->process, UNKNOWN }, UNKNOWN };
	TRY(batch_copy_text(batch, whole_cgroup(cgroup.items), &process.name.cgroup));
	TRY(batch_copy_text(batch, container_of_cgroup(process.name.cgroup).text,
			    &process.name.container));
	if (!record->cgroup_only) {
		struct thread_name thread = { record->thread, record->tid };
		TRY(batch_copy_text(batch, record->thread_name, &thread.name));
		TRY(keep_command_line(decoder, record, &command_line, &process.name, &thread));
		TRY(vector_push(&batch->threads, thread));
		TRY(vector_push(&batch->cached,
				(struct cached_name){ NAME_THREAD, record->thread,
						      record->thread_hash, record->title_hash }));
		process.name.pid = record->pid;
		process.name.container_pid = record->container_pid;
		process.uid = record->uid;
		TRY(batch_copy_text(batch, record->process_name, &process.name.name));
		if (record->parent_pid)
			TRY(batch_own_text(
				batch,
				text_format("%s (%u)", record->parent_name, record->parent_pid),
				&process.name.parent));
		if (record->pid == (uint32_t)getpid())
			decoder->own_process = record->process;
	}
	TRY(vector_push(&batch->cached, (struct cached_name){ NAME_PROCESS, record->process,
							      record->process_hash }));
	return vector_push(&batch->processes, process);
}

static struct error *find_container_path(struct decoder *decoder, const struct file_record *record,
					 const char *path, const char **kept)
{
	AUTO_VECTOR text_buffer point = take_text(decoder, TEXT_MOUNT_POINT, record->id);
	struct viewed_file file = { record->view, record->device, path };
	char *seen = NULL;
	if (record->levels >= 0)
		TRY(container_path_learn(&decoder->container_paths, &file,
					 point.items ? point.items : "", record->levels, &seen));
	else if (record->levels == VIEWED_EARLIER)
		TRY(container_path_recall(&decoder->container_paths, &file, &seen));
	return seen ? batch_own_text(decoder->batch, seen, kept) : NULL;
}

static struct error *take_file(struct decoder *decoder, const struct file_record *record)
{
	struct batch *batch = decoder->batch;
	AUTO_VECTOR text_buffer pieces = take_text(decoder, TEXT_PATH, record->id);
	const char *path = pieces.items ? pieces.items : "";
	struct file_name file = { record->id, record->identity };
	int64_t time_ns =
		mounts_time_of(&decoder->mounts, record->mount_generation, record->time_ns);
	const struct mount *mount =
		record->has_path ? mounts_find(&decoder->mounts, record->device, path, time_ns) :
				   NULL;
	if (mount) {
		const char *rest = path + strlen(mount->root);
		bool at_top = *rest && strcmp(mount->point, "/") == 0;
		TRY(batch_own_text(batch, text_format("%s%s", at_top ? "" : mount->point, rest),
				   &file.path));
		TRY(batch_copy_text(batch, mount->point, &file.mount));
	}
	if (record->view)
		TRY(find_container_path(decoder, record, path, &file.container_path));
	TRY(vector_push(&batch->cached,
			(struct cached_name){ NAME_FILE, record->id, record->hash }));
	return vector_push(&batch->files, file);
}

struct error *decode_name_record(void *context, const void *record)
{
	struct decoder *decoder = context;
	switch (*(const __u8 *)record) {
	case RECORD_TEXT:
		return take_text_piece(decoder, record);
	case RECORD_TASK:
		return take_task(decoder, record);
	case RECORD_FILE:
		return take_file(decoder, record);
	case RECORD_DEVICE:
		return devices_take_record(&decoder->devices, record);
	case RECORD_DELETION:
		return vector_push(&decoder->batch->deletions,
				   ((const struct deletion_record *)record)->identity);
	default:
		return part_builder_take_owner(&decoder->parts, record);
	}
}

void decoder_init(struct decoder *decoder, const struct kernel_types *types)
{
	decoder->types = types;
	decoder->texts = MAP_OF(struct text_key, text_buffer);
	decoder->ended_requests = MAP_OF(int, __u64);
	container_paths_init(&decoder->container_paths);
	part_builder_init(&decoder->parts);
}

void decoder_free(struct decoder *decoder)
{
	for (size_t i = 0; i < decoder->texts.count; i++)
		vector_free(map_value_at(&decoder->texts, i));
	map_free(&decoder->texts);
	wait_sites_free(&decoder->wait_sites);
	mounts_free(&decoder->mounts);
	container_paths_free(&decoder->container_paths);
	map_free(&decoder->ended_requests);
	devices_free(&decoder->devices);
	part_builder_free(&decoder->parts);
	vector_free(&decoder->trace_disks);
}
