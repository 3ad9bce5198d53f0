/* Attributes an ext4 journal commit or an XFS log write to the task whose sync forced it. */
#pragma once

#include "devices.bpf.h"
#include "sync_writes.bpf.h"
#include "twins.bpf.h"

#define MAX_WAITERS 32
#define XFS_CHECKPOINTS 8 /* XFS writes up to four at once */

struct waiter {
	__u64 task; /* 0 while free */
	__u64 actor, inode;
	__u32 data_only, stack;
};

/* Those inside fsync on one ext4 file system, and the last to sync all of it. */
struct ext4_waiters {
	struct waiter waiters[MAX_WAITERS];
	struct syncers syncers;
	__u64 sync_transaction;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64); /* the superblock */
	__type(value, struct ext4_waiters);
} ext4_waiters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64); /* a jbd2 thread that is committing */
	__type(value, struct syncers);
} commits SEC(".maps");

static const struct ext4_waiters no_waiters;

INLINE struct ext4_waiters *waiters_on(__u64 file_system)
{
	struct ext4_waiters *found = bpf_map_lookup_elem(&ext4_waiters, &file_system);
	if (found)
		return found;
	bpf_map_update_elem(&ext4_waiters, &file_system, &no_waiters, BPF_NOEXIST);
	return bpf_map_lookup_elem(&ext4_waiters, &file_system);
}

OPTIONAL_PROBE(ext4_sync_file_enter)
{
	struct inode *inode = READ(AS(file, arguments[0]), f_inode);
	struct inode_place place = place_of((__u64)inode);
	if (settings.layout.ext4_sync_tid < 0 || !inode_is_watched(&place))
		return;
	struct ext4_waiters *all = waiters_on(place.file_system);
	__u64 task = bpf_get_current_pid_tgid();
	struct syncers syncer = current_syncer(arguments);
	for (int i = 0; all && i < MAX_WAITERS; i++) {
		struct waiter *waiter = &all->waiters[i];
		if (waiter->task == task || take_word(&waiter->task, task)) {
			waiter->actor = syncer.actors;
			waiter->stack = syncer.stack;
			waiter->data_only = (__u32)arguments[1];
			waiter->inode = (__u64)inode;
			return;
		}
	}
	count_loss(LOSS_OWNERS);
}

OPTIONAL_PROBE(ext4_sync_file_exit)
{
	__u64 file_system = (__u64)READ(AS(inode, arguments[0]), i_sb);
	struct ext4_waiters *all = bpf_map_lookup_elem(&ext4_waiters, &file_system);
	__u64 task = bpf_get_current_pid_tgid();
	for (int i = 0; all && i < MAX_WAITERS; i++) {
		struct waiter *waiter = &all->waiters[i];
		if (waiter->task == task) {
			waiter->inode = 0;
			release_word(&waiter->task);
		}
	}
}

/* sync, syncfs and unmounting force whichever transaction is running. */
OPTIONAL_PROBE(ext4_sync_fs)
{
	struct super_block *file_system = AS(super_block, arguments[0]);
	__u64 journal = READ_LAYOUT(__u64, READ(file_system, s_fs_info), ext4_journal);
	__u64 running = READ_LAYOUT(__u64, journal, journal_running);
	if (!running || !is_watched(disk_beneath(READ(file_system, s_bdev))))
		return;
	struct ext4_waiters *all = waiters_on(arguments[0]);
	if (!all)
		return;
	__u32 transaction = READ_LAYOUT(__u32, running, transaction_tid);
	if (all->sync_transaction != transaction)
		all->syncers.actors = 0;
	join_syncer(&all->syncers, current_actor(), current_stack(arguments));
	all->sync_transaction = transaction;
}

/* Not every fsync needs a commit: only that of a directory, or of a file changed in this one. */
TAKES_POINTER int join_if_forcing(struct syncers *syncers, struct waiter *waiter, __u32 transaction)
{
	__u64 inode = waiter ? waiter->inode : 0;
	if (!inode || !syncers)
		return 0;
	__u64 info = ENCLOSING(inode, ext4_vfs_inode);
	__u32 needed = waiter->data_only ? READ_LAYOUT(__u32, info, ext4_datasync_tid) :
					   READ_LAYOUT(__u32, info, ext4_sync_tid);
	if (needed != transaction && (READ(AS(inode, inode), i_mode) & S_IFMT) == S_IFREG)
		return 0;
	join_syncer(syncers, waiter->actor, waiter->stack);
	return 0;
}

INLINE void begin_commit(__u64 journal, __u64 committing)
{
	__u64 file_system = READ_LAYOUT(__u64, journal, journal_private);
	__u32 transaction = READ_LAYOUT(__u32, committing, transaction_tid);
	struct ext4_waiters *all = bpf_map_lookup_elem(&ext4_waiters, &file_system);
	__u64 task = bpf_get_current_pid_tgid();
	struct syncers syncers = { 0 };
	if (all) {
		if (all->sync_transaction == transaction)
			syncers = all->syncers;
		BOUNDED_LOOP(i, MAX_WAITERS)
		join_if_forcing(&syncers, &all->waiters[i], transaction);
	}
	if (bpf_map_update_elem(&commits, &task, &syncers, BPF_ANY))
		count_loss(LOSS_OWNERS);
}

OPTIONAL_PROBE(jbd2_start_commit)
{
	begin_commit(arguments[0], arguments[1]);
}

/* The first commit to an empty journal writes its superblock before it announces itself. */
OPTIONAL_PROBE(jbd2_write_superblock)
{
	__u64 task = bpf_get_current_pid_tgid();
	if (READ_LAYOUT(__u64, arguments[0], journal_task) == bpf_get_current_task() &&
	    !bpf_map_lookup_elem(&commits, &task))
		begin_commit(arguments[0], READ_LAYOUT(__u64, arguments[0], journal_running));
}

OPTIONAL_PROBE(jbd2_end_commit)
{
	(void)arguments;
	__u64 task = bpf_get_current_pid_tgid();
	bpf_map_delete_elem(&commits, &task);
}

/* NULL unless the current task is a jbd2 thread in mid commit. */
INLINE const struct syncers *current_commit(void)
{
	if (!in_kernel_thread())
		return NULL;
	__u64 task = bpf_get_current_pid_tgid();
	return bpf_map_lookup_elem(&commits, &task);
}

INLINE void attribute_to_syncers(struct probe_origin *origin, const struct syncers *syncers)
{
	attribute(origin, syncers->actors, BY_FSYNC);
	origin->stack = syncers->stack;
}

/* Returns whether the current task is a jbd2 thread in mid commit. */
INLINE bool attribute_to_commit(struct probe_origin *origin)
{
	const struct syncers *syncers = current_commit();
	/* Without ext4's types, nothing tells whether somebody forced the commit. */
	if (syncers && (syncers->actors || settings.layout.ext4_sync_tid < 0))
		attribute_to_syncers(origin, syncers);
	return syncers;
}

/* A force names the checkpoint that it needs, and a worker then writes that one to the log. */
struct log_forces {
	struct log_force {
		__u64 sequence;
		struct syncers syncers;
	} checkpoints[XFS_CHECKPOINTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64); /* the xfs_mount */
	__type(value, struct log_forces);
} log_forces SEC(".maps");

static const struct log_forces no_log_forces;

INLINE struct log_force *log_force_slot(__u64 mount, __u64 sequence)
{
	struct log_forces *all = bpf_map_lookup_elem(&log_forces, &mount);
	if (!all)
		return NULL;
	barrier_var(all); /* or the sum may be moved above the test */
	return &all->checkpoints[sequence % XFS_CHECKPOINTS];
}

/* Forcing a checkpoint that holds nothing yet does nothing, and others go on to fill it. */
INLINE bool may_be_empty(__u64 mount, __u64 sequence)
{
	__u64 cil = READ_LAYOUT(__u64, READ_LAYOUT(__u64, mount, xfs_mount_log), xfs_log_cil);
	return sequence == READ_LAYOUT(__u64, cil, xfs_cil_sequence) &&
	       (settings.layout.xfs_cil_flags < 0 ||
		READ_LAYOUT(__u64, cil, xfs_cil_flags) & XLOG_CIL_EMPTY);
}

OPTIONAL_PROBE(xfs_log_force)
{
	__u64 mount = arguments[0], sequence = arguments[1];
	struct super_block *file_system = (void *)READ_LAYOUT(__u64, mount, xfs_mount_super);
	/* One with no sequence is announced again with it. */
	if (!sequence || !is_watched(disk_beneath(READ(file_system, s_bdev))) ||
	    may_be_empty(mount, sequence))
		return;
	/* XFS's own threads force the log too, for nobody. */
	if (in_kernel_thread() && end_io_of(arguments[2]) != CALLER_XFS_SYNC)
		return;
	struct syncers syncer = current_syncer(arguments);
	bpf_map_update_elem(&log_forces, &mount, &no_log_forces, BPF_NOEXIST);
	struct log_force *force = log_force_slot(mount, sequence);
	if (!force)
		count_loss(LOSS_OWNERS);
	else if (force->sequence < sequence)
		*force = (struct log_force){ sequence, syncer };
	else if (force->sequence == sequence)
		join_syncer(&force->syncers, syncer.actors, syncer.stack);
}

/* Sequences begin anew with each mount, whose struct may lie where an earlier one did. */
OPTIONAL_PROBE(xfs_log_umount_write)
{
	__u64 mount = READ_LAYOUT(__u64, arguments[0], xfs_log_mount);
	bpf_map_delete_elem(&log_forces, &mount);
}

TAKES_POINTER int attribute_to_log_force(struct probe_origin *origin, __u64 iclog)
{
	struct work_item work = current_work();
	if (!origin || !work.function || end_io_of(work.function) != WORK_XFS_CHECKPOINT)
		return 0;
	/* Without XFS's types, nothing tells whether somebody forced the checkpoint. */
	if (settings.layout.xfs_checkpoint_sequence < 0)
		attribute(origin, 0, ATTRIBUTION_UNKNOWN);
	__u64 sequence = READ_LAYOUT(__u64, ENCLOSING(work.address, xfs_checkpoint_work),
				     xfs_checkpoint_sequence);
	const struct log_force *force = log_force_slot(
		READ_LAYOUT(__u64, READ_LAYOUT(__u64, iclog, xfs_iclog_log), xfs_log_mount),
		sequence);
	if (force && sequence && force->sequence == sequence)
		attribute_to_syncers(origin, &force->syncers);
	return 0;
}
