/* Stacks as kernels gave them, innermost first. */
#include <stdio.h>
#include <string.h>

#include "capture/wait_rules.h"
#include "support.h"

static const struct frames *frames_of(const char *stack)
{
	static struct frames frames;
	static char text[1024];
	snprintf(text, sizeof(text), "%s", stack);
	frames.count = 0;
	for (char *rest = text, *function; (function = strsep(&rest, " "));)
		frames_add(&frames, "kernel", function);
	return &frames;
}

static const struct {
	const char *reason, *stack;
} sleeps[] = {
	{ "journal_commit", "jbd2_log_wait_commit ext4_sync_file __x64_sys_fsync do_syscall_64" },
	{ "journal_commit", "jbd2_journal_commit_transaction kjournald2 kthread ret_from_fork" },
	{ "writeback", "folio_wait_bit_common folio_wait_writeback __filemap_fdatawait_range "
		       "jbd2_journal_commit_transaction kjournald2" },
	{ "journal_commit", "folio_wait_bit_common folio_wait_writeback __filemap_fdatawait_range "
			    "btrfs_wait_tree_log_extents btrfs_sync_log btrfs_sync_file" },
	{ "journal_access",
	  "do_get_write_access jbd2_journal_get_write_access __ext4_journal_get_write_access "
	  "ext4_page_mkwrite do_page_mkwrite handle_mm_fault do_user_addr_fault" },
	{ "queue", "rq_qos_wait wbt_wait __rq_qos_throttle blk_mq_submit_bio __iomap_dio_rw" },
	{ "direct_io", "bio_await submit_bio_wait __iomap_dio_read_simple ext4_dio_read_iter" },
	{ "flush", "bio_await submit_bio_wait blkdev_issue_flush jbd2_log_do_checkpoint" },
	{ "read", "folio_wait_bit_common filemap_get_pages filemap_read vfs_read" },
	{ "swap", "folio_wait_bit_common __folio_lock_or_retry do_swap_page __handle_mm_fault" },
	{ "reclaim", "folio_wait_bit_common folio_wait_writeback shrink_folio_list shrink_node" },
	{ "dirty_throttle",
	  "balance_dirty_pages balance_dirty_pages_ratelimited_flags generic_perform_write" },
	{ "frozen", "percpu_rwsem_wait mnt_want_write path_openat do_filp_open" },
	{ "other", "xfs_unheard_of xfs_file_ioctl __x64_sys_ioctl" },
	{ NULL, "kernel_clone __do_sys_vfork do_syscall_64" },
	{ NULL, "percpu_rwsem_wait cgroup_css_set_fork copy_process" },
	{ NULL,
	  "lock_mm_and_find_vma do_user_addr_fault fault_in_readable ext4_buffered_write_iter" },
	{ NULL,
	  "percpu_rwsem_wait cgroup_attach_lock cgroup_procs_write kernfs_fop_write_iter vfs_write" },
	{ NULL, "handle_userfault handle_mm_fault fault_in_writeable filemap_read" },
	{ NULL, "pipe_write vfs_write ksys_write" },
	{ NULL, "msleep usb_port_suspend process_one_work worker_thread" },
	{ NULL, "xfsaild kthread ret_from_fork" },
};

LOOP_TEST(a_stack_gives_its_reason, ARRAY_SIZE(sleeps))
{
	ck_assert_pstr_eq(wait_reason_names[classify_sleep(frames_of(sleeps[_i].stack)).reason],
			  sleeps[_i].reason);
}
END_TEST

TEST(only_a_limit_has_nobody_behind_it)
{
	EXPECT_EQUAL(classify_sleep(frames_of("rq_qos_wait wbt_wait")).traits, 0);
	EXPECT_EQUAL(classify_sleep(frames_of("rq_qos_wait blkcg_iolatency_throttle")).traits,
		     WAIT_ON_LIMIT);
}
END_TEST

TEST(only_a_requests_own_code_is_a_completion)
{
	EXPECT_EQUAL(
		classify_waking(frames_of(
			"try_to_wake_up iomap_dio_bio_end_io blk_update_request nvme_irq common_interrupt")),
		WAKING_COMPLETION);
	EXPECT_EQUAL(
		classify_waking(frames_of(
			"try_to_wake_up p9_client_cb req_done vring_interrupt common_interrupt")),
		WAKING_INTERRUPT);
}
END_TEST

TEST(a_waker_in_an_interrupt_is_a_bystander)
{
	EXPECT_EQUAL(classify_waking(frames_of("try_to_wake_up rwsem_wake up_write")),
		     WAKING_UNLOCK);
	EXPECT_EQUAL(classify_waking(frames_of("try_to_wake_up up xfs_buf_ioend handle_softirqs")),
		     WAKING_INTERRUPT);
	EXPECT_EQUAL(
		classify_waking(frames_of("try_to_wake_up up gic_handle_irq call_on_irq_stack")),
		WAKING_INTERRUPT);
	EXPECT_EQUAL(classify_waking(frames_of("try_to_wake_up complete_signal __x64_sys_kill")),
		     WAKING_TIMEOUT);
	EXPECT_EQUAL(
		classify_waking(frames_of("try_to_wake_up wake_up_q rwsem_down_read_slowpath")),
		WAKING_CONTENDER);
	EXPECT_EQUAL(classify_waking(frames_of("try_to_wake_up __wake_up kjournald2")),
		     WAKING_TASK);
}
END_TEST
