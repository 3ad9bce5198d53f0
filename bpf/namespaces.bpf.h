/*
 * Finds where a task in another mount namespace sees a file. The probes do this themselves, since
 * the task and its namespace may be gone before the daemon could read their mountinfo.
 */
#pragma once

#include "mounts.bpf.h"
#include "rings.bpf.h"
#include "stack_records.h"

#define MOUNT_STRIDE 32 /* squared, the most mounts that are searched */
#define MAX_MOUNT_NESTING 16
#define MAX_LEVELS_IN_MOUNT 64
#define MAX_OVERLAY_LAYERS 128
#define MAX_SEARCHED_TOPS 256 /* mounts of the file's own file system, and layers of overlays */
#define MAX_COVERING_MOUNTS 16

/* Whose view of a file is wanted: one of these, or the address of a task. */
#define NO_VIEWER 0
#define VIEWER_IS_DIRTIER 1

/* NO_VIEWER for a task that sees the host's paths. */
INLINE __u64 viewer_of(struct task_struct *task)
{
	struct nsproxy *namespaces = LOAD(task, nsproxy);
	if (!namespaces || LOAD(task, flags) & PF_KTHREAD)
		return NO_VIEWER;
	__u64 mounts = address_of(LOAD(namespaces, mnt_ns));
	return mounts == recorder_mounts || mounts == first_mounts ? NO_VIEWER : address_of(task);
}

INLINE __u64 current_viewer(void)
{
	return viewer_of(current_task());
}

/* Stands for the current task's namespace and root, whatever is mounted there; 0 for the host's. */
INLINE __u32 current_root_id(void)
{
	struct task_struct *task = current_task();
	struct fs_struct *directories = LOAD(task, fs);
	if (!directories || !viewer_of(task))
		return 0;
	struct mnt_namespace *mounts = LOAD(task, nsproxy, mnt_ns);
	__u64 serial =
		bpf_core_field_exists(mounts->seq) ? LOAD(mounts, seq) : LOAD(mounts, ns.ns_id);
	return mix(mix(0, serial), address_of(LOAD(directories, root.dentry))) | 1;
}

/* Stands for a task's namespace, its root and what is mounted there now. Never 0. */
VERIFIED_ONCE __u64 view_of(__u64 address)
{
	struct task_struct *task = AS(task_struct, address);
	struct mnt_namespace *mounts = READ(task, nsproxy, mnt_ns);
	/* A new namespace soon gets an old one's address and inode number, but never its serial. */
	__u64 serial =
		bpf_core_field_exists(mounts->seq) ? READ(mounts, seq) : READ(mounts, ns.ns_id);
	return mix(mix(mix(0, serial), READ(mounts, event)), (__u64)READ(task, fs, root.dentry)) |
	       1;
}

struct mount_search {
	__u64 dentry;		       /* the file's */
	__u64 root_mount, root_dentry; /* the task's */
	__u64 next, best;	       /* mounts */
	int best_levels;	       /* how far the file lies below the best one's top */
	int tops_left;
};

INLINE __u64 mount_of(struct vfsmount *inner)
{
	return (__u64)inner - FIELD_OFFSET(AS(mount, 0)->mnt);
}

INLINE __u64 mount_of_link(struct list_head *link)
{
	return (__u64)link - FIELD_OFFSET(AS(mount, 0)->mnt_child);
}

INLINE bool is_end_of_children(struct list_head *link, __u64 mount)
{
	return !link || (__u64)link == mount + FIELD_OFFSET(AS(mount, 0)->mnt_mounts);
}

/* The highest directory of it that the task can reach. */
INLINE __u64 top_of(const struct mount_search *search, __u64 mount)
{
	return mount == search->root_mount ? search->root_dentry :
					     (__u64)READ(AS(mount, mount), mnt.mnt_root);
}

/* -1 unless `dentry` is `top` or lies below it. */
VERIFIED_ONCE int levels_below(__u64 dentry, __u64 top)
{
	if (READ(AS(dentry, dentry), d_sb) != READ(AS(dentry, top), d_sb))
		return -1;
	BOUNDED_LOOP(level, MAX_LEVELS_IN_MOUNT)
	{
		if (dentry == top)
			return level;
		__u64 parent = (__u64)READ(AS(dentry, dentry), d_parent);
		if (parent == dentry)
			break;
		dentry = parent;
	}
	return -1;
}

/* Its struct ovl_inode, or 0 if it is not on an overlay. */
INLINE __u64 overlay_inode_of(__u64 dentry)
{
	if ((__u32)READ(AS(dentry, dentry), d_sb, s_magic) != OVERLAYFS_SUPER_MAGIC)
		return 0;
	return ENCLOSING(READ(AS(dentry, dentry), d_inode), overlay_vfs_inode);
}

/* The struct ovl_entry that lists its lower layers, which moved to the inode in 6.5. */
INLINE __u64 overlay_entry_of(__u64 dentry, __u64 overlay_inode)
{
	return settings.layout.overlay_entry >= 0 ?
		       READ_LAYOUT(__u64, overlay_inode, overlay_entry) :
		       (__u64)READ(AS(dentry, dentry), d_fsdata);
}

/* How many directories that may hold the file a mount's top stands for. */
VERIFIED_ONCE int count_tops(__u64 dentry, __u64 top)
{
	__u64 inode = overlay_inode_of(top);
	if (inode)
		return 1 + READ_LAYOUT(__u16, overlay_entry_of(top, inode), overlay_lower_count);
	return READ(AS(dentry, dentry), d_sb) == READ(AS(dentry, top), d_sb);
}

/* As levels_below(), where an overlay's directory stands for those of all its layers. */
VERIFIED_ONCE int levels_in_mount(__u64 dentry, __u64 top)
{
	__u64 inode = overlay_inode_of(top);
	if (!inode)
		return levels_below(dentry, top);
	int levels = levels_below(dentry, READ_LAYOUT(__u64, inode, overlay_upper));
	__u64 entry = overlay_entry_of(top, inode);
	/* Each is a struct ovl_path, whose second word is the dentry. */
	__u64 layer = entry + settings.layout.overlay_lowers;
	__u64 end =
		layer + READ_LAYOUT(__u32, entry, overlay_lower_count) * sizeof(struct word_pair);
	BOUNDED_LOOP(i, MAX_OVERLAY_LAYERS)
	{
		if (levels >= 0 || layer >= end)
			break;
		levels = levels_below(dentry, read_word(layer + sizeof(__u64)));
		layer += sizeof(struct word_pair);
	}
	return levels;
}

/* In a walk of the tree that takes a mount before its children, and those from the oldest on. */
VERIFIED_ONCE __u64 mount_after(__u64 mount, __u64 root)
{
	struct list_head *link = READ(AS(mount, mount), mnt_mounts.next);
	BOUNDED_LOOP(level, MAX_MOUNT_NESTING)
	{
		if (!is_end_of_children(link, mount))
			return mount_of_link(link);
		if (mount == root)
			break;
		link = READ(AS(mount, mount), mnt_child.next);
		mount = (__u64)READ(AS(mount, mount), mnt_parent);
	}
	return 0;
}

/*
 * The best mount is the nearest to the file, and then the newest: a volume was mounted for it, and
 * the host's whole disk was not. Returns whether there is further to go.
 */
INLINE bool search_next_mount(struct mount_search *search)
{
	if (!search || !search->next || search->tops_left <= 0)
		return false;
	__u64 top = top_of(search, search->next);
	int tops = count_tops(search->dentry, top);
	__u32 levels = tops ? levels_in_mount(search->dentry, top) : -1;
	if (levels <= (__u32)search->best_levels) {
		search->best = search->next;
		search->best_levels = levels;
	}
	search->tops_left -= tops;
	search->next = mount_after(search->next, search->root_mount);
	return true;
}

VERIFIED_ONCE int search_mount_stride(REFERENCE(mount_search) reference)
{
	struct mount_search *search = DEREFERENCE(reference);
	BOUNDED_LOOP(step, MOUNT_STRIDE)
	{
		if (!search_next_mount(search))
			return false;
	}
	return true;
}

/* Whether one of the newest mounts in `mount`, newer than `inner`, lies over `dentry`. */
VERIFIED_ONCE int is_covered(__u64 mount, __u64 dentry, __u64 inner)
{
	struct list_head *link = READ(AS(mount, mount), mnt_mounts.prev);
	BOUNDED_LOOP(i, MAX_COVERING_MOUNTS)
	{
		if (is_end_of_children(link, mount) || mount_of_link(link) == inner)
			break;
		if (levels_below(dentry,
				 (__u64)READ(AS(mount, mount_of_link(link)), mnt_mountpoint)) >= 0)
			return true;
		link = READ(link, prev);
	}
	return false;
}

/* Sends the names from `dentry` up to `top`. Returns whether it got there. */
VERIFIED_ONCE int send_directories(__u32 id, __u64 dentry, __u64 top)
{
	BOUNDED_LOOP(level, MAX_LEVELS_IN_MOUNT / 2)
	{
		if (dentry == top)
			return true;
		__u64 parent = (__u64)READ(AS(dentry, dentry), d_parent);
		if (parent == dentry ||
		    !send_text(TEXT_MOUNT_POINT, id, (__u64)READ(AS(dentry, dentry), d_name.name),
			       READ(AS(dentry, dentry), d_name.hash_len) >> 32))
			break;
		dentry = parent;
	}
	return false;
}

/* The mount through which the task opened the file, if `opened` is that; else 0. */
VERIFIED_ONCE __u64 mount_of_opened(__u64 opened, __u64 dentry, __u64 task)
{
	/* Most calls that do I/O take a descriptor first. Any other word fails the tests below. */
	if (!opened && task == bpf_get_current_task() && READ(AS(task_struct, task), files))
		opened = file_of_descriptor(saved_register(SAVED_ARGUMENT_0));
	if (!opened)
		return 0;
	struct inode *inode = READ(AS(file, opened), f_inode);
	if (inode != READ(AS(dentry, dentry), d_inode) &&
	    (__u32)READ(inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC)
		return 0;
	__u64 mount = mount_of(READ(AS(file, opened), f_path.mnt));
	return READ(AS(mount, mount), mnt_ns) == READ(AS(task_struct, task), nsproxy, mnt_ns) ?
		       mount :
		       0;
}

/* Sends one mount's point within its parent. Returns the parent, or 0 if there is no way up. */
VERIFIED_ONCE __u64 send_one_point(__u32 id, __u64 mount, __u64 root_mount, __u64 root_dentry,
				   bool may_be_covered)
{
	__u64 parent = (__u64)READ(AS(mount, mount), mnt_parent);
	__u64 point = (__u64)READ(AS(mount, mount), mnt_mountpoint);
	if (parent == mount || (may_be_covered && is_covered(parent, point, mount)))
		return 0;
	__u64 top =
		parent == root_mount ? root_dentry : (__u64)READ(AS(mount, parent), mnt.mnt_root);
	return send_directories(id, point, top) ? parent : 0;
}

/*
 * Sends, for the file `id`, the mount point under which a task sees it. Returns how many names of
 * the file's own path follow that, or NOT_IN_VIEW. `opened` is its struct file, if that is known.
 */
VERIFIED_ONCE int send_mount_point(__u32 id, __u64 dentry, __u64 task, __u64 opened)
{
	struct fs_struct *directories = READ(AS(task_struct, task), fs);
	if (!directories)
		return NOT_IN_VIEW;
	struct mount_search search = { dentry, mount_of(READ(directories, root.mnt)),
				       (__u64)READ(directories, root.dentry),
				       .tops_left = MAX_SEARCHED_TOPS };
	search.best = mount_of_opened(opened, dentry, task);
	search.best_levels =
		search.best ? levels_in_mount(dentry, top_of(&search, search.best)) : -1;
	bool is_searched = search.best_levels < 0;
	if (is_searched) {
		search.best = 0;
		search.best_levels = MAX_LEVELS_IN_MOUNT;
		search.next = search.root_mount;
		REFERENCE(mount_search) reference = BEGIN_REFERENCE(&search);
		BOUNDED_LOOP(stride, MOUNT_STRIDE)
		{
			if (!search_mount_stride(reference))
				break;
		}
		END_REFERENCE(reference, &search);
		if (is_covered(search.best, search.dentry, 0))
			return NOT_IN_VIEW;
	}
	BOUNDED_LOOP(level, MAX_MOUNT_NESTING)
	{
		if (!search.best || search.best == search.root_mount)
			break;
		search.best = send_one_point(id, search.best, search.root_mount, search.root_dentry,
					     is_searched);
	}
	return search.best == search.root_mount ? search.best_levels : NOT_IN_VIEW;
}
