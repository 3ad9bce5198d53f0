/*
 * The records, tables and settings that the probes and src/capture share. Times are the kernel's
 * monotonic clock; 0 is unknown.
 */
#pragma once

#include <linux/types.h>

#include "ledger/column_values.h"
#include "ledger/loss.h"

#define SECTOR_SHIFT 9
#define NO_FILE_OFFSET (-1)
#define NO_SECTOR (~0ULL)

/* The operations that have one number in every supported kernel. */
#define REQ_OP_MASK 0xff
#define REQ_OP_READ 0
#define REQ_OP_WRITE 1
#define REQ_OP_FLUSH 2
#define REQ_OP_DISCARD 3
#define REQ_OP_SECURE_ERASE 5
#define REQ_OP_WRITE_ZEROES 9
#define REQ_OP_SCSI_IN 32 /* these two until 5.14 */
#define REQ_OP_SCSI_OUT 33
#define REQ_OP_DRV_IN 34
#define REQ_OP_DRV_OUT 35
#define FIRST_PASSTHROUGH REQ_OP_SCSI_IN

/* The probes assign the ids, and send each name in a record of its own. Devices are dev_t. */
struct probe_origin {
	__u32 process, thread, submitter, file;
	__u32 volume;
	__u32 owner_list; /* if set, the id of the owner_records that say who dirtied which bytes */
	__s64 file_offset;
	__u8 attribution, kind, io_mode;
	__u8 contiguous : 1; /* the file offset rises in step with the sector */
	__u8 by_kernel_thread : 1;
	__u8 by_worker : 1;	/* a workqueue's */
	__u8 was_throttled : 1; /* by io.max */
	__u32 stack; /* the process's: a stack id, or a ticket for one (stack_records.h) */
};

enum device_role {
	ROLE_IGNORED,
	ROLE_DISK,
	ROLE_BIO_DISK,
	ROLE_VOLUME
};

struct bio_state {
	struct probe_origin origin;
	__u64 init_ns;
	__u64 entered_ns; /* when it was queued on its volume */
	__u64 sector;
	__u32 size, device, opf;
	__u16 ioprio;
	__u8 role;
	__u8 passed_down; /* a lower bio or a request stands for it, but it may yet be sent again */
};

static inline __attribute__((always_inline)) int carries_flush(const struct bio_state *bio)
{
	return bio->role == ROLE_DISK && !bio->size && (bio->opf & REQ_OP_MASK) == REQ_OP_WRITE;
}

enum record_type {
	/* In the I/O rings */
	RECORD_IO,
	RECORD_EMPTY_WRITE, /* an io_record too */
	RECORD_PIECE,
	RECORD_CALL, /* see call_records.h */
	RECORD_WAIT, /* see wait_records.h */
	RECORD_SHORT_WAITS,
	/* In the name ring */
	RECORD_TEXT,
	RECORD_TASK,
	RECORD_FILE,
	RECORD_DELETION,
	RECORD_OWNER,
	RECORD_DEVICE,
};

struct io_record {
	__u8 type, requeued;
	__u16 ioprio;
	__u32 disk; /* 0 for I/O that never left its volume */
	__u64 init_ns, issue_ns, complete_ns, entered_ns;
	__u64 sector;
	__u64 pieces_key; /* if set, piece_records came before, in the same ring */
	__u32 size, opf;
	__s32 status;		/* a blk_status_t, or a negative errno */
	__u8 completion_missed; /* it is over, but nothing saw when it ended */
	__u8 failed_over;	/* its path failed, and its bios were taken to another */
	__u8 is_clone;		/* of a request to dm-multipath */
	__u8 zero;
	struct probe_origin origin;
};

enum request_stage {
	STAGE_FILLING,
	STAGE_ISSUED,
	STAGE_REQUEUED,
	STAGE_DATA_DONE
};

/* Just two cache lines, which pass to the CPU that completes it. */
struct request_state {
	struct io_record record;
	__u32 stage, ring;
	__u64 first_bio;
};

/* Neighbouring bios of one origin, in a request that has several origins. */
struct piece_record {
	__u8 type;
	__u32 size;
	__u64 pieces_key;
	__u64 init_ns, sector;
	struct probe_origin origin;
};

/* Text travels in pieces, ahead of the record that it belongs to. Paths come leaf first. */
enum text_field {
	TEXT_PATH,
	TEXT_CGROUP,
	TEXT_COMMAND_LINE,
	TEXT_MOUNT_POINT /* of a file, in another mount namespace */
};
#define SHORT_TEXT_BYTES 48
#define LONG_TEXT_BYTES 256
#define COMMAND_LINE_BYTES 4096

struct text_record {
	__u8 type, field;
	__u16 length;
	__u32 id; /* of the file or thread */
	char text[];
};

struct task_record {
	__u8 type;
	__u8 cgroup_only; /* the task itself is not known */
	__u8 command_line_cut;
	__u8 is_new_process;
	__u32 process, thread;
	__u32 process_hash, thread_hash, title_hash; /* their low halves, for SENT_NAME_PAIR() */
	__u32 pid, tid, parent_pid, uid;
	__u32 container_pid; /* 0 in the first pid namespace */
	char process_name[16], thread_name[16], parent_name[16];
};

/* In place of a file's levels. For writeback, the daemon has been sent the dirtier's mounts. */
#define NOT_IN_VIEW (-1)
#define VIEWED_EARLIER (-2)

struct file_record {
	__u8 type;
	__u8 has_path;
	__s16 levels; /* how many of the path's last names follow its TEXT_MOUNT_POINT */
	__u32 id, identity;
	__u32 device; /* the file system's */
	__u64 time_ns;
	__u64 hash;
	__u64 mount_generation;
	__u64 view; /* the mounts of the process that it is named for; 0 for the host's */
};

/* Stands for the number of a disk that has none, from the first two words of its name. */
#define NUMBER_FOR_NAME(words) \
	(0xfff00000U | (__u32)(((words)[0] * 31 + (words)[1]) * 0x9e3779b97f4a7c15 >> 45))

/* Sent before a device's first I/O, and again when another device has taken its number. */
struct device_record {
	__u8 type, is_partition;
	__u32 number;
	__u64 sequence; /* its disk's diskseq */
	__u64 start_sector;
	__u64 time_ns;
	char disk_name[32];
	char scheduler[16]; /* "" for none */
};

#define SENT_NAME_PAIRS (1 << 17)
#define SENT_NAME_PAIR(hash) ((hash) & (SENT_NAME_PAIRS - 1))

struct deletion_record {
	__u8 type;
	__u32 identity;
};

struct owner_record {
	__u8 type, attribution;
	__u32 owner_list, process, thread, stack;
	__u32 size;
	__u64 from_bytes;
};

/* An actor is a process id and a thread id in one word, with two bits to spare. */
#define ACTOR(process, thread) ((__u64)(process) << 32 | (thread))
#define ACTOR_PROCESS(actor) ((__u32)((actor) >> 32))
#define ACTOR_THREAD(actor) ((__u32)(actor)&0x3fffffff)
#define ACTOR_SEVERAL (1ULL << 31)

/* A file that the recording has seen. */
struct file_state {
	__u32 identity;	     /* the id of its first name */
	__u32 name;	     /* its last, which serves once the kernel has dropped the dentry */
	__u64 named_jiffy;   /* when dirtying last checked the name; 0 before any */
	__u64 only_dirtier;  /* an actor, if it alone has written since the file was last clean */
	__u64 view;	     /* that `name` is for */
	__u32 dirtiers_root; /* the last dirtier's current_root_id() */
	__u8 has_several_roots; /* its dirtiers have, since it was last clean */
	__u8 deleted;
	__u8 may_be_dirty;   /* so its name and its dirtiers' are still needed */
	__u8 hides_dirtiers; /* since then, another process could store to it unseen */
};

#define CHUNK_PAGES 32

struct chunk_key {
	__u64 file, index;
};

struct chunk {
	__u64 actors[CHUNK_PAGES];
};

/* In-flight state lies in buckets picked by address. A key is the address, or 0 if free. */
#define BUCKET_SLOTS 8
#define BIO_BUCKETS 16384
#define REQUEST_BUCKETS 4096

struct bio_bucket {
	__u64 keys[BUCKET_SLOTS];
	struct bio_state states[BUCKET_SLOTS];
};

struct request_bucket {
	__u64 keys[BUCKET_SLOTS];
	struct request_state states[BUCKET_SLOTS];
};

#define MAX_RINGS 64

/*
 * Which driver or file system made a bio or request, as its end_io function shows. The same lookup
 * knows some workqueue functions (WORK_) and return addresses (CALLER_).
 */
enum end_io {
	END_IO_OTHER,
	END_IO_CHAIN,
	END_IO_WAIT,
	END_IO_IOMAP_DIRECT,
	END_IO_SIMPLE_DIRECT,
	END_IO_LEGACY_DIRECT,
	END_IO_RAW_DIRECT,
	END_IO_READAHEAD,
	END_IO_BUFFER_HEAD,
	END_IO_MAY_ENCRYPT,
	END_IO_ENCRYPTED_COPY,
	END_IO_F2FS_WRITE,
	END_IO_SWAP,
	END_IO_JBD2,
	END_IO_XFS_METADATA,
	END_IO_XFS_LOG,
	END_IO_BTRFS,
	END_IO_BTRFS_MIRROR,
	END_IO_BTRFS_DIRECT,
	END_IO_BTRFS_COMPRESSED,
	END_IO_VOLUME_OWN,
	END_IO_DM_CLONED_REQUEST,
	WORK_IOMAP_DIRECT,
	WORK_LEGACY_DIRECT,
	WORK_XFS_CHECKPOINT,
	CALLER_XFS_SYNC,
	WORK_THROTTLE,
	CALLER_SIMPLE_DIRECT,
	CALLER_AIO_SUBMIT,
	/* From here on, bios that stand for a volume's */
	END_IO_DM,
	END_IO_DM_CRYPT,
	END_IO_RAID1,
	END_IO_RAID10,
	END_IO_MD,
	END_IO_MD_FLUSH,
};

/*
 * A known function is one word, whose lowest byte is its enum end_io. The rest is the hash of its
 * name or, for the basic probes, the low bits of its address and then its size.
 */
#define MAX_KNOWN_FUNCTIONS 128
#define RANGE_START_SHIFT 24
#define MAX_RANGE_BYTES 0xffff
#define NAME_HASH_STEP(hash, letter) (((hash) ^ (__u8)(letter)) * 0x100000001b3ULL)

/*
 * Offsets in types that a kernel may lack, or keep in a module that loads later: CO-RE can reach
 * neither. Each is (name, struct, member), and a name that repeats lists an alternative.
 */
#define LAYOUT_FIELDS(FIRST, OR)                                       \
	FIRST(folio_order, folio, _folio_order)                        \
	OR(folio_order, folio, _flags_1)                               \
	FIRST(iomap_dio_iocb, iomap_dio, iocb)                         \
	FIRST(iomap_dio_size, iomap_dio, size)                         \
	FIRST(iomap_dio_work, iomap_dio, aio)                          \
	FIRST(simple_dio_bio, iomap_dio_simple, bio)                   \
	FIRST(simple_dio_iocb, iomap_dio_simple, iocb)                 \
	FIRST(legacy_dio_inode, dio, inode)                            \
	FIRST(legacy_dio_iocb, dio, iocb)                              \
	FIRST(legacy_dio_work, dio, complete_work)                     \
	FIRST(buffer_end_io, buffer_head, b_end_io)                    \
	FIRST(ext4_vfs_inode, ext4_inode_info, vfs_inode)              \
	FIRST(ext4_sync_tid, ext4_inode_info, i_sync_tid)              \
	FIRST(ext4_datasync_tid, ext4_inode_info, i_datasync_tid)      \
	FIRST(ext4_journal, ext4_sb_info, s_journal)                   \
	FIRST(ext4_mount_options, ext4_sb_info, s_mount_opt)           \
	FIRST(journal_task, journal_s, j_task)                         \
	FIRST(journal_private, journal_s, j_private)                   \
	FIRST(journal_running, journal_s, j_running_transaction)       \
	FIRST(transaction_tid, transaction_s, t_tid)                   \
	FIRST(xfs_vfs_inode, xfs_inode, i_vnode)                       \
	FIRST(xfs_checkpoint_work, xfs_cil_ctx, push_work)             \
	FIRST(xfs_checkpoint_sequence, xfs_cil_ctx, sequence)          \
	FIRST(xfs_mount_log, xfs_mount, m_log)                         \
	FIRST(xfs_log_cil, xlog, l_cilp)                               \
	FIRST(xfs_cil_flags, xfs_cil, xc_flags)                        \
	FIRST(xfs_cil_sequence, xfs_cil, xc_current_sequence)          \
	FIRST(xfs_iclog_log, xlog_in_core, ic_log)                     \
	FIRST(xfs_log_mount, xlog, l_mp)                               \
	FIRST(xfs_mount_super, xfs_mount, m_super)                     \
	FIRST(btrfs_vfs_inode, btrfs_inode, vfs_inode)                 \
	FIRST(btrfs_inode_root, btrfs_inode, root)                     \
	FIRST(btrfs_inode_tree, btrfs_inode, io_tree)                  \
	FIRST(btrfs_tree_owner, extent_io_tree, owner)                 \
	FIRST(btrfs_bio_bio, btrfs_bio, bio)                           \
	FIRST(btrfs_bio_inode, btrfs_bio, inode)                       \
	FIRST(btrfs_bio_offset, btrfs_bio, file_offset)                \
	FIRST(btrfs_bio_end_io, btrfs_bio, end_io)                     \
	FIRST(btrfs_bio_private, btrfs_bio, private)                   \
	FIRST(btrfs_direct_inode, btrfs_dio_private, inode)            \
	FIRST(btrfs_compressed_bio, compressed_bio, bbio)              \
	FIRST(btrfs_compressed_inode, compressed_bio, inode)           \
	FIRST(btrfs_compressed_start, compressed_bio, start)           \
	FIRST(btrfs_compressed_length, compressed_bio, len)            \
	FIRST(btrfs_stripe_context, btrfs_io_stripe, bioc)             \
	FIRST(btrfs_context_bio, btrfs_io_context, orig_bio)           \
	FIRST(btrfs_ordered_offset, btrfs_ordered_extent, file_offset) \
	FIRST(btrfs_ordered_length, btrfs_ordered_extent, num_bytes)   \
	FIRST(btrfs_ordered_flags, btrfs_ordered_extent, flags)        \
	FIRST(btrfs_info_devices, btrfs_fs_info, fs_devices)           \
	FIRST(btrfs_device_count, btrfs_fs_devices, num_devices)       \
	FIRST(btrfs_latest_device, btrfs_fs_devices, latest_dev)       \
	FIRST(btrfs_device_bdev, btrfs_device, bdev)                   \
	FIRST(btrfs_info_super, btrfs_fs_info, sb)                     \
	FIRST(aio_result, aio_kiocb, ki_res)                           \
	FIRST(aio_references, aio_kiocb, ki_refcnt)                    \
	FIRST(aio_sync_work, fsync_iocb, work)                         \
	FIRST(uring_command, io_kiocb, cmd)                            \
	FIRST(uring_opcode, io_kiocb, opcode)                          \
	FIRST(uring_flags, io_kiocb, flags)                            \
	FIRST(uring_completion, io_kiocb, cqe)                         \
	FIRST(uring_ring, io_kiocb, ctx)                               \
	FIRST(uring_work, io_kiocb, work)                              \
	FIRST(uring_worker_work, io_worker, cur_work)                  \
	FIRST(uring_rw_buffer, io_rw, addr)                            \
	FIRST(uring_rw_length, io_rw, len)                             \
	FIRST(uring_rw_flags, io_rw, flags)                            \
	FIRST(uring_sync_offset, io_sync, off)                         \
	FIRST(uring_sync_length, io_sync, len)                         \
	FIRST(uring_sync_flags, io_sync, flags)                        \
	FIRST(uring_file_table, io_ring_ctx, file_table)               \
	FIRST(uring_file_count, io_ring_ctx, nr_user_files)            \
	FIRST(uring_files, io_file_table, files)                       \
	OR(uring_files, io_rsrc_data, nodes)                           \
	FIRST(uring_node_count, io_rsrc_data, nr)                      \
	FIRST(uring_node_file, io_rsrc_node, file_ptr)                 \
	FIRST(overlay_vfs_inode, ovl_inode, vfs_inode)                 \
	FIRST(overlay_upper, ovl_inode, __upperdentry)                 \
	FIRST(overlay_entry, ovl_inode, oe)                            \
	FIRST(overlay_lower_count, ovl_entry, numlower)                \
	OR(overlay_lower_count, ovl_entry, __numlower)                 \
	FIRST(overlay_lowers, ovl_entry, lowerstack)                   \
	OR(overlay_lowers, ovl_entry, __lowerstack)                    \
	FIRST(overlay_real_file, ovl_file, realfile)                   \
	FIRST(dm_flags, mapped_device, flags)                          \
	FIRST(dm_clone, dm_target_io, clone)                           \
	FIRST(dm_clone_io, dm_target_io, io)                           \
	FIRST(dm_clone_sector, dm_target_io, old_sector)               \
	FIRST(dm_io_bio, dm_io, orig_bio)                              \
	FIRST(dm_crypt_bio, dm_crypt_io, base_bio)                     \
	FIRST(dm_request_bio, dm_rq_clone_bio_info, orig)              \
	FIRST(dm_request_clone, dm_rq_clone_bio_info, clone)           \
	FIRST(dm_original_request, dm_rq_target_io, orig)              \
	FIRST(md_member_array, md_rdev, mddev)                         \
	FIRST(md_flush_bio, mddev, flush_bio)                          \
	FIRST(raid1_bio, r1bio, master_bio)                            \
	FIRST(raid1_sector, r1bio, sector)                             \
	FIRST(raid10_bio, r10bio, master_bio)                          \
	FIRST(raid10_sector, r10bio, sector)                           \
	FIRST(md_clone_bio, md_io_clone, orig_bio)                     \
	OR(md_clone_bio, md_io_acct, orig_bio)                         \
	FIRST(md_clone, md_io_clone, bio_clone)                        \
	OR(md_clone, md_io_acct, bio_clone)

#define LAYOUT_MEMBER(name, type, member) __s32 name;
#define LAYOUT_NOTHING(name, type, member)

/* -1 where the kernel has no such thing. */
struct kernel_layout {
	LAYOUT_FIELDS(LAYOUT_MEMBER, LAYOUT_NOTHING)
	__s32 btrfs_ordered_direct_bit;
	__s32 btrfs_delalloc_bit, btrfs_file_tree;
	__s32 flush_sequence_bit;
	__s32 zone_append_operation;
};

#define MAX_WATCHED 256
#define NO_LONGER_WATCHED (~0U)

/* Written by the daemon, also while the probes run. */
struct probe_settings {
	__u32 recording;
	__u32 watch_all;
	__u32 ring_mask;
	__u32 page_shift;
	__u32 follows_titles;
	__u32 volumes_lack_types;
	__u32 twin_stood_in;  /* set by that twin, and cleared by the daemon */
	__u64 wake_bytes;     /* a ring this full wakes the daemon early */
	__u64 max_call_bytes; /* a ring this full takes no more calls or waits */
	__u64 mount_renames;  /* raised when a directory above a mount point has been renamed */
	/* Whole devices, by open addressing from WATCHED_SLOT(); at most half full. */
	__u32 watched[2 * MAX_WATCHED];
	struct kernel_layout layout;
	__u64 known_functions[MAX_KNOWN_FUNCTIONS];
};

#define WATCHED_SLOT(device) ((__u32)((device)*0x9e3779b1U) >> 23)
#define WATCHED_PROBES 16
#define END_IO_CACHE_SLOTS 1024
