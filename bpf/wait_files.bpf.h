/* Finds the file that a thread in the kernel is using, from its system call, lookup or fault. */
#pragma once

#include "call_files.bpf.h"
#include "stack_records.h"

#define FIFREEZE 0xc0045877
#define DM_DEV_SUSPEND 0xc138fd06
#define FAULT_SEARCH_WORDS 96

INLINE bool takes_descriptor_first(__u32 call)
{
	switch (call) {
	case __NR_read:
	case __NR_write:
	case __NR_pread64:
	case __NR_pwrite64:
	case __NR_readv:
	case __NR_writev:
	case __NR_preadv:
	case __NR_pwritev:
	case __NR_preadv2:
	case __NR_pwritev2:
	case __NR_fsync:
	case __NR_fdatasync:
	case __NR_syncfs:
	case __NR_sync_file_range:
	case __NR_fallocate:
	case __NR_ftruncate:
	case __NR_fchmod:
	case __NR_fchown:
	case __NR_fsetxattr:
	case __NR_fgetxattr:
	case __NR_getdents64:
	case __NR_ioctl:
	case __NR_readahead:
	case __NR_fadvise64:
	case __NR_lseek:
		return true;
	default:
		return false;
	}
}

/*
 * Nothing keeps a fault's address but its struct vm_fault, which lies a few frames below the saved
 * registers. It is told by its two addresses, and believed only if its mapping holds them.
 */
VERIFIED_ONCE __u64 mapping_if_fault(__u64 address, __u64 memory)
{
	struct vm_fault *fault = AS(vm_fault, address);
	if (!bpf_core_field_exists(fault->real_address))
		return 0;
	struct word_pair pair = READ_PAIR(vm_fault, fault, address, real_address);
	if (!pair.first || (__s64)pair.first < 0 ||
	    pair.first != pair.second >> settings.page_shift << settings.page_shift)
		return 0;
	struct vm_area_struct *area = READ(fault, vma);
	if ((__s64)area >= 0 || (__u64)READ(area, vm_mm) != memory)
		return 0;
	__u64 page = (pair.first - READ(area, vm_start)) >> settings.page_shift;
	return READ(area, vm_pgoff) + page == READ(fault, pgoff) ? (__u64)area : 0;
}

VERIFIED_ONCE __u64 file_of_fault(__u64 registers, __u64 memory)
{
	BOUNDED_LOOP(word, FAULT_SEARCH_WORDS)
	{
		__u64 area = mapping_if_fault(registers - bpf_core_type_size(struct vm_fault) -
						      word * sizeof(__u64),
					      memory);
		if (area)
			return (__u64)READ(AS(vm_area_struct, area), vm_file);
	}
	return 0;
}

/* A struct file, or 0. */
VERIFIED_ONCE __u64 file_in_use(__u64 address, __u64 registers)
{
	struct task_struct *task = AS(task_struct, address);
	if (READ(task, flags) & (PF_KTHREAD | PF_IO_WORKER) || is_in_32_bit_call(task))
		return 0;
	__u32 call = read_word(registers + SAVED_CALL * sizeof(__u64));
	if (call == NO_CALL)
		return file_of_fault(registers, (__u64)READ(task, mm));
	if (!takes_descriptor_first(call))
		return 0;
	struct fdtable *table = READ(task, files, fdt);
	__u32 descriptor = read_word(registers + SAVED_ARGUMENT_0 * sizeof(__u64));
	if (descriptor >= READ(table, max_fds))
		return 0;
	return read_word((__u64)READ(table, fd) + descriptor * sizeof(__u64));
}

/* How far a call such as open or stat has come in its path; 0 if it is in none. */
VERIFIED_ONCE __u64 inode_of_lookup(__u64 task)
{
	struct inode *inode = READ(AS(task_struct, task), nameidata, path.dentry, d_inode);
	__u32 type = READ(inode, i_mode) & S_IFMT;
	return (type == S_IFREG || type == S_IFDIR) &&
			       (__u32)READ(inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC ?
		       (__u64)inode :
		       0;
}

struct used_file {
	struct opened opened;
	__u32 disk, volume;
	bool is_recorded, is_raw;
};

/* Fills in the rest from opened.file, or else from opened.inode. */
INLINE void place_used_file(struct used_file *used)
{
	struct opened *opened = &used->opened;
	if (!opened->file && !opened->inode)
		return;
	opened->kind = KIND_DATA;
	opened->disk = opened->volume = 0;
	used->is_recorded =
		opened->file ? resolve_file(opened) : find_devices(opened, opened->inode);
	used->is_raw = opened->kind == KIND_RAW;
	used->disk = opened->disk;
	used->volume = opened->volume;
}

TAKES_POINTER int name_used_file(struct used_file *used, __u64 viewer)
{
	if (!used || !used->is_recorded || used->is_raw)
		return 0;
	return name_file(used->opened.inode, used->opened.dentry, key_of_inode(used->opened.inode),
			 viewer, used->opened.file);
}
