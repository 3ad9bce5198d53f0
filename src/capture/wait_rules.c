#include "capture/wait_rules.h"

#include <fnmatch.h>
#include <string.h>

#define NOT_STORAGE REASON_UNKNOWN

/* Each text is a list of globs, with every name that the supported kernels have. */
struct wait_rule {
	const char *functions;
	const char *callers; /* if set, one of these must lie further out */
	enum wait_reason reason;
	unsigned traits;
};

/* clang-format off */
/* The innermost frame that has a rule decides, by the first of its rules. */
static const struct wait_rule rules[] = {
	{ "kernel_clone lock_mm_and_find_vma pipe_* anon_pipe_* tty_* migration_entry_wait* softleaf_entry_wait* "
	  "__wait_rcu_gp synchronize_rcu* rcu_barrier xfsaild p9_client_rpc handle_userfault kernfs_* cgroup_* __cgroup*",
	  NULL, NOT_STORAGE },

	{ "rq_qos_wait", "*iolatency*", REASON_QUEUE, WAIT_ON_LIMIT },
	{ "ioc_rqos_throttle blkcg_maybe_throttle_*", NULL, REASON_QUEUE, WAIT_ON_LIMIT },
	{ "blk_mq_get_tag rq_qos_wait wbt_wait raid5_get_active_stripe wait_barrier wait_read_barrier", NULL, REASON_QUEUE },
	{ "mempool_alloc*", "bio_alloc* bvec_alloc", REASON_QUEUE },

	{ "balance_dirty_pages*", NULL, REASON_DIRTY_THROTTLE },

	{ "percpu_rwsem_wait __percpu_down_read", "kernfs_* proc_* cgroup_*", NOT_STORAGE },
	{ "percpu_rwsem_wait", "ext4_writepages", REASON_LOCK },
	{ "percpu_rwsem_wait __percpu_down_read",
	  "mnt_want_write* vfs_write* vfs_iter_write vfs_fallocate vfs_copy_file_range *_ftruncate do_splice* "
	  "do_sendfile direct_splice_actor aio_write io_write *page_mkwrite* *xfs_filemap_fault *xfs_write_fault "
	  "xfs_trans_alloc* ext4_evict_inode start_transaction",
	  REASON_FROZEN },
	{ "__bio_queue_enter md_handle_request", NULL, REASON_FROZEN, WAIT_ON_LIMIT },

	{ "*mem_cgroup_handle_over_high", NULL, REASON_RECLAIM, WAIT_ON_LIMIT },
	{ "folio_wait_writeback wait_on_page_writeback", "shrink_*_list", REASON_RECLAIM },
	{ "reclaim_throttle throttle_direct_reclaim shrink_*_list shrink_node* try_to_free_*pages", NULL, REASON_RECLAIM },
	{ "do_swap_page swap_read* swapin_* shmem_swapin_* *swap_writepage* swap_writeout", NULL, REASON_SWAP },

	{ "blkdev_issue_flush barrier_all_devices wait_dev_flush f2fs_issue_flush", NULL, REASON_FLUSH },

	{ "jbd2_journal_wait_updates", NULL, REASON_JOURNAL_ACCESS, WAIT_ON_HOLDER },
	{ "do_get_write_access jbd2_journal_get_*_access wait_transaction_* add_transaction_credits start_this_handle "
	  "__jbd2_log_wait_for_space jbd2_log_do_checkpoint jbd2_journal_lock_updates "
	  "xlog_grant_head_wait xlog_state_get_iclog_space xlog_cil_commit xfs_buf_wait_unpin xfs_iunpin_wait "
	  "__xfs_iunpin_wait xfs_extent_busy_flush wait_current_trans *_reserve_ticket __reserve_bytes",
	  NULL, REASON_JOURNAL_ACCESS },
	{ "folio_wait_writeback wait_on_page_writeback",
	  "btrfs_wait_tree_log_extents btrfs_write_and_wait_transaction write_all_supers",
	  REASON_JOURNAL_COMMIT },
	{ "jbd2_log_wait_commit jbd2_journal_stop jbd2_journal_commit_transaction jbd2_write_superblock jbd2_fc_* "
	  "ext4_fc_commit xlog_wait_on_iclog xlog_force_* xlog_cil_* xfs_log_force* "
	  "wait_for_commit wait_log_commit wait_for_writer btrfs_sync_log btrfs_commit_transaction write_all_supers "
	  "f2fs_*_checkpoint",
	  NULL, REASON_JOURNAL_COMMIT },

	{ "xfs_buf_iowait", "xfs_bwrite xfs_buf_delwri_*", REASON_WRITEBACK },
	{ "folio_wait_writeback* wait_on_page_writeback* folio_wait_stable __filemap_fdatawait_range "
	  "xfs_ail_push_all_sync wb_wait_for_completion *inode_wait_for_writeback inode_sleep_on_writeback *sync_dirty_buffer "
	  "ext4_commit_super md_write_start md_super_wait sync_mapping_buffers btrfs_start_ordered_extent* btrfs_wait_ordered_* wait_on_extent_buffer_writeback",
	  NULL, REASON_WRITEBACK },

	{ "xfs_ilock* xfs_buf_lock *btrfs_tree_lock* *btrfs_tree_read_lock* btrfs_inode_lock *wait_extent_bit "
	  "lock_extent* __lock_extent btrfs_lock_extent* *inode_dio_wait",
	  NULL, REASON_LOCK, WAIT_ON_HOLDER },

	{ "filemap_get_pages filemap_update_page filemap_read* filemap_fault do_read_cache_folio "
	  "__bread_gfp __bh_read __block_write_begin_int ext4_block_write_begin ext4_read_bh* ext4_bread* "
	  "__ext4_find_entry __ext4_get_inode_loc ext4_wait_block_bitmap ext4_read_*_bitmap* "
	  "iomap_read_folio_sync iomap_*read_folio_range* iomap_write_begin xfs_buf_iowait "
	  "read_extent_buffer_pages btrfs_read_extent_buffer prepare_uptodate_*",
	  NULL, REASON_READ },

	{ "__iomap_dio_* iomap_dio_rw iomap_dio_simple* *blkdev_direct_IO* __blockdev_direct_IO dio_await_* "
	  "blkdev_issue_* blk_ioctl_discard ext4_trim_fs xfs_ioc_trim btrfs_trim_fs blk_execute_rq",
	  NULL, REASON_DIRECT_IO },
};

/* For a stack that none of those knows. */
static const struct wait_rule guesses[] = {
	/* A folio or buffer stays locked while it is read. A thread may lock it too. */
	{ "folio_wait_bit* wait_on_page_bit* __folio_lock* __wait_on_buffer",
	  "ext4_* xfs_* btrfs_* f2fs_* fat_* iomap_* filemap_* __filemap_* truncate_* nfs_* fuse_*", REASON_READ },
	{ "freeze_super", NULL, REASON_LOCK },
	{ "ext4_* __ext4_* jbd2_* __jbd2_* xfs_* __xfs_* xlog_* btrfs_* __btrfs_* f2fs_* fat_* iomap_* "
	  "blk_* blkdev_* bio_* submit_bio* dm_* md_* raid* nfs_* fuse_*",
	  NULL, REASON_OTHER },
};

static const char any_file_system[] =
	"path_openat lookup_slow do_unlinkat do_rmdir filename_* lock_rename* do_truncate iterate_dir "
	"*fdget_pos chmod_common chown_common vfs_*xattr vfs_utimes vfs_unlink vfs_rename vfs_link "
	"start_dirop __start_* filemap_* __filemap_* folio_wait_bit* ovl_* sync_filesystem ksys_sync";
static const char locking[] =
	"rwsem_down_* down_write* down_read* *mutex_lock* rt_mutex_* rwbase_* __rwbase_*";
static const char freezing[] = "freeze_super dm_suspend __dm_suspend";

static const char timing_out[] =
	"process_timeout hrtimer_wakeup complete_signal signal_wake_up* io_cqring_*timer_wakeup io_timeout_fn";
static const char polling[] = "io_poll_wake sock_def_*";
static const char completing[] =
	"blk_update_request blk_mq_end_request* __blk_mq_end_request blk_mq_complete_* blk_mq_free_request "
	"__blk_mq_free_request blk_mq_put_tag* blk_flush_complete_seq flush_end_io bio_endio";
static const char interrupts[] =
	"asm_common_interrupt asm_sysvec_* common_interrupt sysvec_* *_softirq* run_ksoftirqd irq_thread* call_timer_fn "
	"el0_interrupt el1_interrupt call_on_irq_stack gic_handle_irq";
static const char contending[] = "rwsem_down_* rwsem_del_wake_waiter";
static const char unlocking[] =
	"rwsem_wake up_write up_read downgrade_write *mutex_unlock* up __up rt_mutex_* rwbase_*";
static const char ending_io[] = "*endio* *end_io* *end_bio* *end_bbio* *end_read* *read_end* *_done*";
/* clang-format on */

static bool is_listed(const char *globs, const char *function)
{
	for (const char *at = globs; *at; at += *at == ' ') {
		char glob[64];
		size_t length = strcspn(at, " ");
		*(char *)mempcpy(glob, at, MIN(length, sizeof(glob) - 1)) = '\0';
		if (fnmatch(glob, function, 0) == 0)
			return true;
		at += length;
	}
	return false;
}

static bool has_frame(const struct frames *frames, size_t from, const char *globs)
{
	while (from < frames->count && !is_listed(globs, frames->items[from].function))
		from++;
	return from < frames->count;
}

static const struct wait_rule *find_rule(const struct wait_rule *list, size_t count,
					 const struct frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		for (const struct wait_rule *rule = list; rule < list + count; rule++) {
			if (is_listed(rule->functions, frames->items[i].function) &&
			    (!rule->callers || has_frame(frames, i + 1, rule->callers)))
				return rule;
		}
	}
	return NULL;
}

struct sleep_site classify_sleep(const struct frames *frames)
{
	const struct wait_rule *rule = find_rule(rules, ARRAY_SIZE(rules), frames);
	struct sleep_site site = { .is_guess = !rule, .shows_lock = has_frame(frames, 0, locking) };
	if (!rule)
		rule = find_rule(guesses, ARRAY_SIZE(guesses), frames);
	if (rule) {
		site.reason = rule->reason;
		site.traits = rule->traits;
	} else if (has_frame(frames, 0, any_file_system)) {
		site.reason = REASON_OTHER;
		site.needs_disk = true;
	}
	if (has_frame(frames, 0, freezing))
		site.traits |= WAIT_WHILE_FREEZING;
	return site;
}

enum waking classify_waking(const struct frames *frames)
{
	if (has_frame(frames, 0, timing_out))
		return WAKING_TIMEOUT;
	if (has_frame(frames, 0, polling))
		return WAKING_SOCKET;
	if (has_frame(frames, 0, completing))
		return WAKING_COMPLETION;
	if (!frames->count || has_frame(frames, 0, interrupts))
		return WAKING_INTERRUPT;
	if (has_frame(frames, 0, contending))
		return WAKING_CONTENDER;
	if (has_frame(frames, 0, unlocking))
		return WAKING_UNLOCK;
	return has_frame(frames, 0, ending_io) ? WAKING_END_IO : WAKING_TASK;
}
