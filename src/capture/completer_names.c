#include "capture/completer_names.h"

#include "base/numbers.h"

/* Every name that a function has had in the supported kernels. */
static const struct {
	const char *function;
	enum completer completer;
} completers[] = {
	{ "bio_chain_endio", COMPLETER_CHAIN },
	{ "submit_bio_wait_endio", COMPLETER_WAIT },
	{ "bio_wait_end_io", COMPLETER_WAIT },
	{ "iomap_dio_simple_end_io", COMPLETER_SIMPLE_DIRECT },
	{ "iomap_dio_bio_end_io", COMPLETER_IOMAP_DIRECT },
	{ "dio_bio_end_io", COMPLETER_LEGACY_DIRECT },
	{ "dio_bio_end_aio", COMPLETER_LEGACY_DIRECT },
	{ "blkdev_bio_end_io", COMPLETER_RAW_DIRECT },
	{ "blkdev_bio_end_io_async", COMPLETER_RAW_DIRECT },
	{ "blkdev_bio_end_io_simple", COMPLETER_RAW_DIRECT },
	{ "mpage_end_io", COMPLETER_READAHEAD },
	{ "mpage_read_end_io", COMPLETER_READAHEAD },
	{ "end_bio_bh_io_sync", COMPLETER_BUFFER_HEAD },
	{ "bh_end_read", COMPLETER_BUFFER_HEAD },
	{ "bh_end_write", COMPLETER_BUFFER_HEAD },
	{ "ext4_end_bio", COMPLETER_MAY_ENCRYPT },
	{ "blk_crypto_fallback_encrypt_endio", COMPLETER_ENCRYPTED_COPY },
	{ "f2fs_write_end_io", COMPLETER_F2FS_WRITE },
	{ "f2fs_zone_write_end_io", COMPLETER_F2FS_WRITE },
	{ "end_swap_bio_read", COMPLETER_SWAP },
	{ "swap_bio_read_end_io", COMPLETER_SWAP },
	{ "journal_end_buffer_io_sync", COMPLETER_JBD2 },
	{ "ext4_end_buffer_io_sync", COMPLETER_JBD2 },
	{ "xfs_buf_bio_end_io", COMPLETER_XFS_METADATA },
	{ "xlog_bio_end_io", COMPLETER_XFS_LOG },
	{ "btrfs_end_bio", COMPLETER_BTRFS },
	{ "btrfs_simple_end_io", COMPLETER_BTRFS },
	{ "btrfs_orig_write_end_io", COMPLETER_BTRFS },
	{ "btrfs_clone_write_end_io", COMPLETER_BTRFS_MIRROR },
	{ "btrfs_dio_end_io", COMPLETER_BTRFS_DIRECT },
	{ "btrfs_end_dio_bio", COMPLETER_BTRFS_DIRECT },
	{ "end_compressed_bio_read", COMPLETER_BTRFS_COMPRESSED },
	{ "end_compressed_bio_write", COMPLETER_BTRFS_COMPRESSED },
	{ "end_bbio_compressed_read", COMPLETER_BTRFS_COMPRESSED },
	{ "end_bbio_compressed_write", COMPLETER_BTRFS_COMPRESSED },
	{ "end_bbio_comprssed_read", COMPLETER_BTRFS_COMPRESSED },
	{ "end_bbio_comprssed_write", COMPLETER_BTRFS_COMPRESSED },
	{ "clone_endio", COMPLETER_DM },
	/* Targets put these in place of a clone's own function. */
	{ "overwrite_endio", COMPLETER_DM },
	{ "full_bio_end_io", COMPLETER_DM },
	{ "integrity_end_io", COMPLETER_DM },
	{ "verity_end_io", COMPLETER_DM },
	{ "crypt_endio", COMPLETER_DM_CRYPT },
	{ "end_clone_request", COMPLETER_DM_CLONED_REQUEST },
	{ "raid1_end_read_request", COMPLETER_RAID1 },
	{ "raid1_end_write_request", COMPLETER_RAID1 },
	{ "raid10_end_read_request", COMPLETER_RAID10 },
	{ "raid10_end_write_request", COMPLETER_RAID10 },
	{ "md_end_clone_io", COMPLETER_MD },
	{ "md_end_io_acct", COMPLETER_MD },
	{ "md_end_flush", COMPLETER_MD_FLUSH },
	{ "end_sync_read", COMPLETER_VOLUME_OWN },
	{ "end_sync_write", COMPLETER_VOLUME_OWN },
	{ "super_written", COMPLETER_VOLUME_OWN },
	{ "bio_complete", COMPLETER_VOLUME_OWN }, /* dm-bufio, for metadata */
	{ "iomap_dio_complete_work", COMPLETER_IOMAP_DIRECT_WORK },
	{ "dio_aio_complete_work", COMPLETER_LEGACY_DIRECT_WORK },
	{ "xlog_cil_push_work", COMPLETER_XFS_CHECKPOINT_WORK },
	{ "xfs_file_fsync", COMPLETER_XFS_SYNC_CALLER },
	{ "xfs_fsync_flush_log", COMPLETER_XFS_SYNC_CALLER },
	{ "xfs_log_force_inode", COMPLETER_XFS_SYNC_CALLER },
	{ "blk_throtl_dispatch_work_fn", COMPLETER_THROTTLE_WORK },
	{ "__iomap_dio_read_simple", COMPLETER_SIMPLE_DIRECT_CALLER },
};

_Static_assert(ARRAY_SIZE(completers) <= MAX_COMPLETER_NAMES, "the probes' table is too small");

void list_completers(volatile struct probe_settings *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(completers); i++) {
		__u64 hash = 0;
		for (const char *letter = completers[i].function; *letter; letter++)
			hash = NAME_HASH_STEP(hash, *letter);
		settings->completer_hashes[i] = hash;
		settings->completers[i] = completers[i].completer;
	}
}
