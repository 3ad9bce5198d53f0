/* Finds the file and disk behind a call's descriptor, or behind a faulting address. */
#pragma once

#include "call_records.h"
#include "files.bpf.h"

struct opened {
	__u64 file;	     /* given */
	__u64 inode, dentry; /* found; the dentry may be 0 */
	__u32 disk, volume;
	__u8 kind;
};

/* The link beneath an overlay, so that calls and disk I/O give a file one name. */
VERIFIED_ONCE __u64 underlying_dentry(__u64 file, __u64 inode)
{
	if ((READ(AS(inode, inode), i_mode) & S_IFMT) != S_IFREG)
		return READ_LAYOUT(__u64, ENCLOSING(inode, overlay_vfs_inode), overlay_upper);
	__u64 real = (__u64)READ(AS(file, file), private_data);
	if (settings.layout.overlay_real_file >= 0)
		real = READ_LAYOUT(__u64, real, overlay_real_file);
	return best_dentry((__u64)READ(AS(file, real), f_inode));
}

/* Returns whether the disk is recorded. A btrfs on several devices gets none, and is recorded. */
TAKES_POINTER int find_devices(struct opened *opened, __u64 inode)
{
	struct super_block *file_system = READ(AS(inode, inode), i_sb);
	struct block_device *device = READ(file_system, s_bdev);
	if (!opened)
		return false;
	if (opened->kind == KIND_RAW)
		device = device_of_inode(inode);
	else if (is_btrfs(file_system) && !(device = sole_btrfs_device(file_system)))
		return true;
	struct gendisk *disk = READ(device, bd_disk);
	__u32 whole = read_disk_number(disk), entered = READ(device, bd_dev);
	if (!is_watched(whole))
		return false;
	announce_device((__u64)disk, entered, start_sector_of(device));
	__u32 name = 0;
	BPF_CORE_READ_INTO(&name, disk, disk_name);
	bool is_volume = role_by(name, READ(disk, queue, mq_ops)) == ROLE_VOLUME;
	opened->disk = is_volume ? 0 : whole;
	opened->volume = is_volume || entered != whole ? entered : 0;
	return true;
}

/* Returns whether the file lies on a recorded disk. */
TAKES_POINTER int resolve_file(struct opened *opened)
{
	if (!opened)
		return false;
	struct word_pair pair = READ_PAIR(file, opened->file, f_inode, f_path.dentry);
	__u32 type = READ(AS(inode, pair.first), i_mode) & S_IFMT;
	if (type != S_IFREG && type != S_IFDIR && type != S_IFBLK)
		return false;
	opened->kind = type == S_IFREG ? KIND_DATA : type == S_IFDIR ? KIND_METADATA : KIND_RAW;
	if (type == S_IFBLK) {
		pair.first = (__u64)READ(AS(file, opened->file), f_mapping, host);
	} else if ((__u32)READ(AS(inode, pair.first), i_sb, s_magic) == OVERLAYFS_SUPER_MAGIC) {
		pair.second = underlying_dentry(opened->file, pair.first);
		pair.first = (__u64)READ(AS(dentry, pair.second), d_inode);
	}
	opened->inode = pair.first;
	/* See set_direct_call(). */
	opened->dentry =
		(__u64)READ(AS(dentry, pair.second), d_inode) == pair.first ? pair.second : 0;
	return find_devices(opened, pair.first);
}

INLINE void place_record(struct call_record *record, const struct opened *opened)
{
	record->kind = opened->kind;
	record->disk = opened->disk;
	record->volume = opened->volume;
}

INLINE void name_opened(struct call_record *record, __u64 inode, __u64 dentry, __u64 file)
{
	if (record->kind == KIND_RAW)
		return;
	struct inode_place place = place_of(inode);
	record->file = name_file(inode, dentry, file_key(&place), current_viewer(), file);
}
