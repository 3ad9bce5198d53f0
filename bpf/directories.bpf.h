/* Finds the directory for whose sake a thread reads a file system's metadata. */
#pragma once

#include "files.bpf.h"

INLINE bool is_listing(__u32 call)
{
#ifdef __NR_getdents
	if (call == __NR_getdents)
		return true;
#endif
	return call == __NR_getdents64;
}

/* The dentry that the current task is searching for a name, or listing. It may be no directory. */
INLINE __u64 dentry_in_use(void)
{
	struct task_struct *task = current_task();
	__u32 flags = LOAD(task, flags);
	/* Reclaim reads for whatever it evicts. */
	if (flags & PF_MEMALLOC)
		return 0;
	struct nameidata *lookup = READ(task, nameidata);
	if (lookup)
		return (__u64)READ(lookup, path.dentry);
	if (flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) || in_32_bit_call() ||
	    !is_listing(saved_register(SAVED_CALL)))
		return 0;
	return (__u64)READ(AS(file, file_of_descriptor(saved_register(SAVED_ARGUMENT_0))),
			   f_path.dentry);
}

/*
 * Its dentry, or 0. It must lie on the disk that is read, which an overlay's directory does not:
 * that stands for several, and nothing shows which of them is being searched.
 */
VERIFIED_ONCE __u64 directory_behind_read(__u64 disk)
{
	struct dentry *dentry = AS(dentry, dentry_in_use());
	if (!dentry || (READ(dentry, d_inode, i_mode) & S_IFMT) != S_IFDIR)
		return 0;
	struct super_block *file_system = READ(dentry, d_sb);
	return is_btrfs(file_system) || (__u64)READ(file_system, s_bdev, bd_disk) == disk ?
		       (__u64)dentry :
		       0;
}
