/* The probes on bios: queue, split, remap and complete. block_bio_queue runs in the submitter, so
 * that is where an I/O gets its process and file. */
#pragma once

#include "call_issuers.bpf.h"
#include "directories.bpf.h"
#include "throttling.bpf.h"
#include "volumes.bpf.h"
#include "writeback.bpf.h"

INLINE_UNLESS_BASIC void attribute_to_current(struct probe_origin *origin)
{
	attribute(origin, current_actor(), BY_SUBMITTER);
	origin->submitter = origin->process;
	origin->by_kernel_thread = in_kernel_thread();
	origin->by_worker = !!(LOAD(current_task(), flags) & PF_WQ_WORKER);
}

/* While the bio is still attributed to the current task. */
TAKES_POINTER int note_submitter(struct bio_state *bio, __u64 disk, __u64 inode)
{
	struct task_struct *task = current_task();
	struct sleeper_state *state = sleeper_of(address_of(task));
	if (!bio || !state)
		return 0;
	set_actor(state, ACTOR(bio->origin.process, bio->origin.thread));
	state->has_queued = true;
	state->work = work_id(task);
	note_queued_bio(state, bio, disk);
	if (inode && bio->origin.io_mode != MODE_WRITEBACK && !(LOAD(task, flags) & PF_KTHREAD))
		renew_file_user(state, inode, bio->init_ns);
	return 0;
}

/* For a bio that stands for a volume's, and tells only which disk that went to. */
TAKES_POINTER int note_passing_down(struct bio_state *bio, __u64 disk)
{
	struct sleeper_state *state = sleeper_at(find_sleeper(bpf_get_current_task()));
	if (bio && state)
		note_queued_bio(state, bio, disk);
	return 0;
}

/*
 * A worker submits the I/O that io.max throttled. Where the user of its file is not known, its
 * cgroup still is.
 */
TAKES_POINTER int attribute_if_throttled(struct probe_origin *origin, __u64 address, __u64 inode)
{
	struct bio *bio = AS(bio, address);
	if (!origin || !bpf_core_field_exists(bio->bi_blkg))
		return 0;
	origin->was_throttled = end_io_of(current_work().function) == WORK_THROTTLE;
	if (origin->was_throttled && !has_seen_throttling)
		has_seen_throttling = true;
	if (origin->io_mode == MODE_WRITEBACK)
		return 0;
	bool is_data = origin->kind == KIND_DATA || origin->kind == KIND_RAW;
	struct cgroup *cgroup = READ(bio, bi_blkg, blkcg, css.cgroup);
	bool has_cgroup = cgroup && READ(cgroup, level);
	if (!origin->was_throttled && !(is_data && has_cgroup))
		return 0;
	if (origin->kind == KIND_RAW)
		inode = RAW_FILE_OF(bio, READ);
	attribute(origin, origin->was_throttled ? file_user_of(inode, (__u64)cgroup) : 0,
		  BY_SUBMITTER);
	if (!origin->process && has_cgroup)
		origin->process = process_in_cgroup((__u64)cgroup);
	return 0;
}

/* For a bio that a kernel thread submits, and that is still attributed to that thread. */
TAKES_POINTER int attribute_past_worker(struct probe_origin *origin, __u64 address,
					enum end_io end_io)
{
	struct syncers writer = { 0 };
	if (!origin)
		return 0;
	if (find_sync_writer(&writer)) {
		attribute_to_syncers(origin, &writer);
	} else if (end_io != END_IO_VOLUME_OWN && goes_beneath_volume(AS(bio, address))) {
		/* RAID5, bcache and some dm targets make bios of their own for others' data. */
		attribute(origin, 0, ATTRIBUTION_UNKNOWN);
		/* One with a known route came before the recording, and a flush holds no data. */
		if (end_io < END_IO_DM && READ(AS(bio, address), bi_iter.bi_size))
			count_loss(LOSS_VOLUME_OWNERS);
	}
	return 0;
}

INLINE void describe_file_io(struct bio_state *state, const struct content *content)
{
	struct probe_origin *origin = &state->origin;
	struct inode_place place = place_of(content->inode);
	__u64 key = file_key(&place);
	origin->contiguous = content->contiguous;
	bool by_worker = content->io_mode == MODE_DIRECT && is_write(state->opf) &&
			 in_kernel_thread() && is_btrfs(AS(super_block, place.file_system));
	bool has_dirtiers = content->io_mode == MODE_WRITEBACK || by_worker;
	if (content->kind != KIND_RAW) {
		origin->file = name_file(content->inode, content->dentry, key,
					 has_dirtiers ? VIEWER_IS_DIRTIER : current_viewer(), 0);
		origin->file_offset = content->from_bytes;
	}
	if (!has_dirtiers)
		return;
	/* The daemon finds owners by file offset, which raw I/O does not keep. */
	origin->contiguous &= content->kind != KIND_RAW;
	if (!content->scattered)
		attribute_to_dirtiers(origin, key, content->from_bytes, content->to_bytes);
	note_writeback(content->inode, key);
}

TAKES_POINTER int read_directory(struct content *content, __u64 disk)
{
	if (!content)
		return 0;
	content->dentry = directory_behind_read(disk);
	content->inode = content->dentry ? (__u64)READ(AS(dentry, content->dentry), d_inode) : 0;
	return 0;
}

/* Returns the kiocb of a direct write, or 0. */
INLINE __u64 describe_bio(struct bio_state *state, struct bio *bio, enum end_io end_io)
{
	struct probe_origin *origin = &state->origin;
	struct content content = { .from_bytes = NO_FILE_OFFSET };
	attribute_to_current(origin);
	if (state->size &&
	    ((state->opf & REQ_OP_MASK) <= REQ_OP_WRITE || is_zone_append(state->opf)))
		read_content(&content, bio, end_io);
	origin->kind = content.kind;
	origin->io_mode = content.io_mode;
	if (records_waits)
		note_submitter(state, address_of(bio_disk(bio)),
			       content.kind == KIND_RAW ? RAW_FILE_OF(bio, LOAD) : content.inode);
	if (origin->by_worker)
		attribute_if_throttled(origin, address_of(bio), content.inode);
	if (content.scattered)
		walk_scattered(&content, origin, address_of(bio), end_io);
	else if (content.kind == KIND_METADATA && !content.inode && !is_write(state->opf))
		read_directory(&content, address_of(bio_disk(bio)));
	if (content.inode)
		describe_file_io(state, &content);
	else if (content.io_mode == MODE_WRITEBACK && !content.scattered)
		attribute(origin, 0, ATTRIBUTION_UNKNOWN);
	else if (end_io == END_IO_XFS_LOG)
		attribute_to_log_force(origin, address_of(bio->bi_private));
	else if (!content.scattered && attribute_to_commit(origin) && state->size &&
		 (state->opf & REQ_OP_MASK) == REQ_OP_WRITE)
		origin->kind = KIND_JOURNAL;
	if (origin->by_kernel_thread && origin->attribution == BY_SUBMITTER &&
	    !origin->was_throttled)
		attribute_past_worker(origin, address_of(bio), end_io);
	return is_write(state->opf) ? content.call : 0;
}

/* A slot may be left from an earlier bio at the same address. */
INLINE struct bio_state *take_bio_slot(__u64 address, int slot)
{
	struct bio_state *state = bio_at(slot >= 0 ? slot : claim_bio(address));
	if (!state)
		count_loss(LOSS_BIO_TABLE_FULL);
	return state;
}

/* The empty write that carries a flush is never issued and is no row, but diskstats counts it. */
VERIFIED_ONCE int send_empty_write(__u32 disk)
{
	struct io_record record = { 0 };
	record.type = RECORD_EMPTY_WRITE;
	record.disk = disk;
	send_completion(&record, this_cpus_ring());
	return 0;
}

/* Returns the number of its partition, or else of its disk. */
INLINE_UNLESS_BASIC __u32 note_devices(struct bio *bio, struct gendisk *disk)
{
	note_disk(disk);
	struct partition entered = bio_partition(bio);
	if (entered.number != disk_number(disk))
		note_device(disk, entered);
	return entered.number;
}

INLINE void bio_queued(const __u64 *arguments, bool twin)
{
	struct bio *bio = AS(bio, BIO_ARGUMENT(0));
	struct gendisk *disk = bio_disk(bio);
	__u32 device = disk_number(disk);
	enum device_role role = role_of(disk);
	if (!is_watched(device))
		return;
	__u64 address = address_of(bio);
	int slot = find_bio(address);
	struct bio_state *state = bio_at(slot);
	if (twin && state && state->sector == bio->bi_iter.bi_sector && state->device == device)
		return;
	/* Its completion was missed. */
	if (state && carries_flush(state))
		send_empty_write(state->device);
	state = take_bio_slot(address, slot);
	if (!state)
		return;
	__u32 entered = note_devices(bio, disk);
	__builtin_memset(state, 0, sizeof(*state));
	state->origin.file_offset = NO_FILE_OFFSET;
	state->init_ns = bpf_ktime_get_ns();
	state->sector = bio->bi_iter.bi_sector;
	state->size = bio->bi_iter.bi_size;
	state->device = device;
	state->opf = bio->bi_opf;
	state->ioprio = bio->bi_ioprio;
	state->role = role;
	enum end_io end_io = end_io_of(address_of(bio->bi_end_io));
	bool has_inherited = end_io >= END_IO_DM &&
			     (inherit_from_volume(state, address, end_io) ||
			      (settings.volumes_lack_types && inherit_by_vectors(address)));
	if (role == ROLE_VOLUME && settings.volumes_lack_types)
		note_vector_owner(address, true);
	if (has_inherited) {
		if (records_waits)
			note_passing_down(state, address_of(disk));
		return;
	}
	if (role == ROLE_VOLUME || entered != device)
		state->origin.volume = entered;
	if (end_io == END_IO_WAIT && is_from_simple_direct_pool(arguments, bio))
		end_io = END_IO_SIMPLE_DIRECT;
	__u64 direct_write = describe_bio(state, bio, end_io);
	if (records_calls)
		note_bio_of_call(state);
	if (stack_mode && state->origin.attribution == BY_SUBMITTER && !state->origin.was_throttled)
		state->origin.stack = current_stack(arguments);
	if (direct_write)
		note_direct_write(direct_write, &state->origin);
}

TASK_PROBES("tp_btf/block_bio_queue", bio_queue, bio_queued)

/* Neither half is queued again. The front is a new bio, chained to the rest. */
INLINE void bio_was_split(const __u64 *arguments, bool twin)
{
	struct bio *front = AS(bio, BIO_ARGUMENT(0));
	(void)twin;
	/* dm reports the trimmed original instead, whose private data is its owner's. */
	if (end_io_of((__u64)READ(front, bi_end_io)) != END_IO_CHAIN)
		return;
	struct bio_state *rest = bio_at(find_bio((__u64)READ(front, bi_private)));
	__u32 size = front->bi_iter.bi_size;
	if (!rest || rest->sector != front->bi_iter.bi_sector || size >= rest->size)
		return;
	__u64 address = address_of(front);
	/* dm-multipath takes requests, so its bios are split as a disk's are. */
	bool is_untyped = settings.volumes_lack_types && rest->role == ROLE_VOLUME &&
			  !bio_disk(front)->queue->mq_ops;
	/* dm splits off what it has sent on already. See also inherit_by_vectors(). */
	struct bio_state *piece =
		is_untyped && is_mapped_device(*(__u32 *)bio_disk(front)->disk_name) ?
			NULL :
			take_bio_slot(address, find_bio(address));
	if (piece) {
		*piece = *rest;
		piece->size = size;
		piece->passed_down |= is_untyped;
	}
	if (is_untyped) {
		note_vector_owner(address, false);
		note_vector_owner((__u64)READ(front, bi_private), false);
	}
	advance_origin(&rest->origin, rest, rest->sector + (size >> SECTOR_SHIFT));
	rest->sector += size >> SECTOR_SHIFT;
	rest->size -= size;
}

TASK_PROBES("tp_btf/block_split", bio_split, bio_was_split)

/* Some volumes send the very same bio on, and it is then not queued again. */
TASK_PROBE("tp_btf/block_bio_remap", bio_remap)
{
	struct bio *bio = AS(bio, BIO_ARGUMENT(0));
	note_partition(bio);
	int slot = find_bio(address_of(bio));
	struct bio_state *state = bio_at(slot);
	if (!state || state->sector != BIO_ARGUMENT(2))
		return;
	struct gendisk *disk = bio_disk(bio);
	__u32 device = disk_number(disk);
	if (!is_watched(device)) {
		release_bio(slot);
		return;
	}
	/* After a failover it may be sent down the same path again. */
	if (device != state->device ||
	    (state->role == ROLE_DISK ? state->passed_down : role_of(disk) == ROLE_DISK)) {
		note_disk(disk);
		state->passed_down = false;
		state->entered_ns = state->entered_ns ? state->entered_ns : state->init_ns;
		state->init_ns = bpf_ktime_get_ns();
		state->device = device;
		state->role = role_of(disk);
	}
	state->sector = bio->bi_iter.bi_sector;
}

INLINE void record_from_bio(struct io_record *record, const struct bio_state *state)
{
	record->origin = state->origin;
	record->init_ns = state->init_ns;
	record->entered_ns = state->entered_ns;
	record->ioprio = state->ioprio;
}

/* For a bio that no request stands for: one that a volume failed, or one to a disk like zram. */
TAKES_POINTER int send_bio(struct bio_state *state, bool failed_in_volume, __s32 status)
{
	if (!state)
		return 0;
	struct io_record record = { 0 };
	record_from_bio(&record, state);
	record.disk = failed_in_volume ? 0 : state->device;
	record.issue_ns = failed_in_volume ? 0 : state->init_ns;
	record.sector = state->sector;
	record.size = state->size;
	record.opf = state->opf;
	record.status = status;
	send_completion(&record, this_cpus_ring());
	return 0;
}

/* Fires for bios that never became a request: on volumes, on disks like zram, and on failure. */
INLINE void bio_completed(const __u64 *arguments, bool twin)
{
	struct bio *bio = AS(bio, arguments[1]);
	(void)twin;
	int slot = find_bio(address_of(bio));
	struct bio_state *state = bio_at(slot);
	if (!state)
		return;
	/* A failover hands a disk's bio back to its volume, which may then have no path left. */
	bool is_on_volume = state->role == ROLE_VOLUME ?
				    !state->passed_down :
				    state->passed_down && role_of(bio_disk(bio)) == ROLE_VOLUME;
	if (is_zone_append(state->opf))
		state->sector = bio->bi_iter.bi_sector;
	if (state->role == ROLE_BIO_DISK || (is_on_volume && bio->bi_status))
		send_bio(state, is_on_volume, bio->bi_status);
	release_bio(slot);
}

TWIN_PROBES("tp_btf/block_bio_complete", bio_complete, bio_completed)
