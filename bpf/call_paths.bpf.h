/*
 * Calls that take a path, such as rename and unlink. A probe cannot look a path up, so the file and
 * disk are those that the file system says it is changing.
 */
#pragma once

#include "call_steps.bpf.h"

INLINE struct call_state *current_call_on_path(void)
{
	struct call_state *state = current_call();
	return state && changes_metadata(state->record.call) && !state->file ? state : NULL;
}

/* KIND_UNKNOWN for any other, such as one that is being made, or a link that was followed. */
INLINE enum io_kind kind_if_subject(enum call_type type, __u64 inode)
{
	__u32 format = READ(AS(inode, inode), i_mode) & S_IFMT;
	bool is_linked = READ(AS(inode, inode), i_nlink);
	if (!READ(AS(inode, inode), i_dentry.first))
		return KIND_UNKNOWN;
	if (format == S_IFDIR)
		return is_linked && type != CALL_TRUNCATE ? KIND_METADATA : KIND_UNKNOWN;
	return format == S_IFREG && (type == CALL_TRUNCATE || (type == CALL_UNLINK && !is_linked)) ?
		       KIND_DATA :
		       KIND_UNKNOWN;
}

/* It is named at once, since it may be gone when the call ends. A file outranks its directory. */
TAKES_POINTER int note_change(struct call_state *state, __u64 inode)
{
	if (!state || inode == state->inode)
		return 0;
	struct call_record *record = &state->record;
	struct opened found = { .kind = kind_if_subject(record->call, inode) };
	if (!found.kind || (record->kind == KIND_DATA && found.kind != KIND_DATA) ||
	    !find_devices(&found, inode))
		return 0;
	bool is_one_of_several = state->inode && record->kind == found.kind;
	state->inode = inode;
	place_record(record, &found);
	name_caller(record);
	record->file = is_one_of_several ?
			       0 :
			       name_file(inode, 0, key_of_inode(inode), current_viewer(), 0);
	return 0;
}

TASK_PROBE("raw_tp/ext4_mark_inode_dirty,writeback_mark_inode_dirty", call_changes)
{
	struct call_state *state = current_call_on_path();
	if (state)
		note_change(state, arguments[0]);
}

INLINE void note_xfs_change(__u64 xfs_inode)
{
	struct call_state *state = current_call_on_path();
	__u64 inode = state ? inode_within_xfs(xfs_inode) : 0;
	if (inode)
		note_change(state, inode);
}

TASK_PROBE("raw_tp/xfs_create,xfs_link,xfs_symlink,xfs_remove,xfs_iunlink,xfs_setattr",
	   call_changes_xfs)
{
	note_xfs_change(arguments[0]);
}

TASK_PROBE("raw_tp/xfs_rename", call_renames_xfs)
{
	note_xfs_change(arguments[0]);
	note_xfs_change(arguments[1]);
}

/* btrfs tells only which file system. */
TASK_PROBE("raw_tp/btrfs_space_reservation", call_changes_btrfs)
{
	struct call_state *state = current_call_on_path();
	if (!state || state->record.kind)
		return;
	__u64 file_system = READ_LAYOUT(__u64, arguments[0], btrfs_info_super);
	__u64 root = (__u64)READ(AS(super_block, file_system), s_root, d_inode);
	struct opened found = { .kind = state->record.call == CALL_TRUNCATE ? KIND_DATA :
									      KIND_METADATA };
	if (!find_devices(&found, root))
		return;
	place_record(&state->record, &found);
	name_caller(&state->record);
}
