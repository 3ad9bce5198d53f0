#include "capture/end_io_names.h"

#include "base/numbers.h"

/* Every name that a function has had in the supported kernels. */
static const struct {
	const char *function;
	enum end_io kind;
} end_io_kinds[] = {
	{ "bio_chain_endio", END_IO_CHAIN },
	{ "submit_bio_wait_endio", END_IO_WAIT },
	{ "bio_wait_end_io", END_IO_WAIT },
	{ "iomap_dio_simple_end_io", END_IO_SIMPLE_DIRECT },
	{ "iomap_dio_bio_end_io", END_IO_IOMAP_DIRECT },
	{ "dio_bio_end_io", END_IO_LEGACY_DIRECT },
	{ "dio_bio_end_aio", END_IO_LEGACY_DIRECT },
	{ "blkdev_bio_end_io", END_IO_RAW_DIRECT },
	{ "blkdev_bio_end_io_async", END_IO_RAW_DIRECT },
	{ "blkdev_bio_end_io_simple", END_IO_RAW_DIRECT },
	{ "mpage_end_io", END_IO_READAHEAD },
	{ "mpage_read_end_io", END_IO_READAHEAD },
	{ "end_bio_bh_io_sync", END_IO_BUFFER_HEAD },
	{ "bh_end_read", END_IO_BUFFER_HEAD },
	{ "bh_end_write", END_IO_BUFFER_HEAD },
	{ "ext4_end_bio", END_IO_MAY_ENCRYPT },
	{ "blk_crypto_fallback_encrypt_endio", END_IO_ENCRYPTED_COPY },
	{ "f2fs_write_end_io", END_IO_F2FS_WRITE },
	{ "f2fs_zone_write_end_io", END_IO_F2FS_WRITE },
	{ "end_swap_bio_read", END_IO_SWAP },
	{ "swap_bio_read_end_io", END_IO_SWAP },
	{ "journal_end_buffer_io_sync", END_IO_JBD2 },
	{ "ext4_end_buffer_io_sync", END_IO_JBD2 },
	{ "xfs_buf_bio_end_io", END_IO_XFS_METADATA },
	{ "xlog_bio_end_io", END_IO_XFS_LOG },
	{ "btrfs_end_bio", END_IO_BTRFS },
	{ "btrfs_simple_end_io", END_IO_BTRFS },
	{ "btrfs_orig_write_end_io", END_IO_BTRFS },
	{ "btrfs_clone_write_end_io", END_IO_BTRFS_MIRROR },
	{ "btrfs_dio_end_io", END_IO_BTRFS_DIRECT },
	{ "btrfs_end_dio_bio", END_IO_BTRFS_DIRECT },
	{ "end_compressed_bio_read", END_IO_BTRFS_COMPRESSED },
	{ "end_compressed_bio_write", END_IO_BTRFS_COMPRESSED },
	{ "end_bbio_compressed_read", END_IO_BTRFS_COMPRESSED },
	{ "end_bbio_compressed_write", END_IO_BTRFS_COMPRESSED },
	{ "end_bbio_comprssed_read", END_IO_BTRFS_COMPRESSED },
	{ "end_bbio_comprssed_write", END_IO_BTRFS_COMPRESSED },
	{ "clone_endio", END_IO_DM },
	/* Targets put these in place of a clone's own function. */
	{ "overwrite_endio", END_IO_DM },
	{ "full_bio_end_io", END_IO_DM },
	{ "integrity_end_io", END_IO_DM },
	{ "verity_end_io", END_IO_DM },
	{ "crypt_endio", END_IO_DM_CRYPT },
	{ "end_clone_request", END_IO_DM_CLONED_REQUEST },
	{ "raid1_end_read_request", END_IO_RAID1 },
	{ "raid1_end_write_request", END_IO_RAID1 },
	{ "raid10_end_read_request", END_IO_RAID10 },
	{ "raid10_end_write_request", END_IO_RAID10 },
	{ "md_end_clone_io", END_IO_MD },
	{ "md_end_io_acct", END_IO_MD },
	{ "md_end_flush", END_IO_MD_FLUSH },
	{ "end_sync_read", END_IO_VOLUME_OWN },
	{ "end_sync_write", END_IO_VOLUME_OWN },
	{ "super_written", END_IO_VOLUME_OWN },
	{ "bio_complete", END_IO_VOLUME_OWN }, /* dm-bufio, for metadata */
	{ "iomap_dio_complete_work", WORK_IOMAP_DIRECT },
	{ "dio_aio_complete_work", WORK_LEGACY_DIRECT },
	{ "xlog_cil_push_work", WORK_XFS_CHECKPOINT },
	{ "xfs_file_fsync", CALLER_XFS_SYNC },
	{ "xfs_fsync_flush_log", CALLER_XFS_SYNC },
	{ "xfs_log_force_inode", CALLER_XFS_SYNC },
	{ "blk_throtl_dispatch_work_fn", WORK_THROTTLE },
	{ "__iomap_dio_read_simple", CALLER_SIMPLE_DIRECT },
	{ "io_submit_one", CALLER_AIO_SUBMIT },
	{ "aio_get_req", CALLER_AIO_SUBMIT },
};

_Static_assert(ARRAY_SIZE(end_io_kinds) <= MAX_KNOWN_FUNCTIONS, "the probes' table is too small");

static size_t list_hashes(volatile __u64 *known)
{
	for (size_t i = 0; i < ARRAY_SIZE(end_io_kinds); i++) {
		__u64 hash = 0;
		for (const char *letter = end_io_kinds[i].function; *letter; letter++)
			hash = NAME_HASH_STEP(hash, *letter);
		known[i] = hash << 8 | end_io_kinds[i].kind;
	}
	return ARRAY_SIZE(end_io_kinds);
}

static enum end_io kind_of(const char *symbol)
{
	/* A module's name follows a space, and a compiler's suffix a dot. */
	size_t length = strcspn(symbol, " .");
	for (size_t i = 0; length && i < ARRAY_SIZE(end_io_kinds); i++) {
		const char *function = end_io_kinds[i].function;
		if (*function == *symbol && !strncmp(function, symbol, length) && !function[length])
			return end_io_kinds[i].kind;
	}
	return END_IO_OTHER;
}

static size_t list_ranges(volatile __u64 *known, const struct kernel_symbols *symbols)
{
	size_t count = 0;
	for (size_t i = 0; i + 1 < symbols->all.count && count < MAX_KNOWN_FUNCTIONS; i++) {
		const struct kernel_symbol *symbol = &symbols->all.items[i];
		enum end_io kind = kind_of(symbols->text.items + symbol->name);
		uint64_t size = MIN(symbol[1].address - symbol->address, MAX_RANGE_BYTES);
		if (kind != END_IO_OTHER)
			known[count++] = symbol->address << RANGE_START_SHIFT | size << 8 | kind;
	}
	return count;
}

void list_end_io_names(volatile struct probe_settings *settings,
		       const struct kernel_symbols *symbols)
{
	volatile __u64 *known = settings->known_functions;
	size_t count = symbols ? list_ranges(known, symbols) : list_hashes(known);
	while (count < MAX_KNOWN_FUNCTIONS)
		known[count++] = 0;
}
