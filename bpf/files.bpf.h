/* Sends each file's path to the daemon once, and reports its deletion. */
#pragma once

#include "devices.bpf.h"
#include "namespaces.bpf.h"
#include "twins.bpf.h"

#define PATH_STRIDE 16
#define PATH_STRIDES 32 /* so paths are up to 512 deep */
#define MAX_ALIASES 8
#define MAX_FILES 131072

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_FILES);
	__type(key, __u64);
	__type(value, struct file_state);
} files SEC(".maps");

INLINE __u64 file_key(const struct inode_place *place)
{
	__u64 key = mix(mix(mix(0, place->file_system), place->number),
			READ(AS(inode, place->inode), i_generation));
	/* Snapshots repeat both the number and the generation. */
	if (!place->device && is_btrfs(AS(super_block, place->file_system)))
		key = mix(key, READ_LAYOUT(__u64, ENCLOSING(place->inode, btrfs_vfs_inode),
					   btrfs_inode_root));
	return key;
}

/* The same with little stack, for callers that have none to spare. */
VERIFIED_ONCE __u64 key_of_inode(__u64 address)
{
	struct inode *inode = AS(inode, address);
	return file_key(
		&(struct inode_place){ address, (__u64)READ(inode, i_sb), READ(inode, i_ino) });
}

/*
 * An LRU map does not tell when it evicts an entry, and begins before it is full, since each CPU
 * keeps some free ones. So whatever is missing counts as lost once half of it has been used.
 */
INLINE bool may_have_evicted(__u32 added, __u32 capacity)
{
	return added >= capacity / 2;
}

INLINE void count_addition(__u32 *added, __u32 capacity)
{
	if (!may_have_evicted(*added, capacity))
		ATOMIC_ADD(added, 1);
}

__u32 files_added;

INLINE struct file_state *track_file(__u64 key)
{
	static const struct file_state fresh;
	if (!bpf_map_update_elem(&files, &key, &fresh, BPF_NOEXIST))
		count_addition(&files_added, MAX_FILES);
	return bpf_map_lookup_elem(&files, &key);
}

struct path_walk {
	__u64 dentry; /* 0 once the walk has failed */
	__u64 hash;
	__u32 send_as; /* a file id, or 0 only to hash */
};

/* Returns whether there is further to go. */
VERIFIED_ONCE int walk_stride(REFERENCE(path_walk) reference)
{
	struct path_walk *walk = DEREFERENCE(reference);
	if (!walk)
		return false;
	BOUNDED_LOOP(step, PATH_STRIDE)
	{
		struct dentry *dentry = AS(dentry, walk->dentry);
		struct word_pair link = READ_PAIR(dentry, dentry, d_parent, d_name.hash_len);
		__u64 parent = link.first, hash_and_length = link.second;
		if (parent == walk->dentry || !parent)
			return false;
		walk->hash = mix(mix(walk->hash, hash_and_length), parent);
		if (walk->send_as &&
		    !send_text(TEXT_PATH, walk->send_as, (__u64)READ(dentry, d_name.name),
			       hash_and_length >> 32)) {
			walk->dentry = 0;
			return false;
		}
		walk->dentry = parent;
	}
	return true;
}

INLINE void walk_to_root(struct path_walk *walk)
{
	REFERENCE(path_walk) reference = BEGIN_REFERENCE(walk);
	BOUNDED_LOOP(stride, PATH_STRIDES)
	{
		if (!walk_stride(reference))
			break;
	}
	END_REFERENCE(reference, walk);
}

/* Of a file's links, one that has not been removed, if there is such. */
VERIFIED_ONCE __u64 best_dentry(__u64 inode)
{
	__u64 first = (__u64)READ(AS(inode, inode), i_dentry.first), alias = first;
	BOUNDED_LOOP(tried, MAX_ALIASES)
	{
		if (!alias)
			break;
		if (READ(AS(dentry, dentry_of_alias(alias)), d_hash.pprev))
			return dentry_of_alias(alias);
		alias = (__u64)READ(AS(hlist_node, alias), next);
	}
	return first ? dentry_of_alias(first) : 0;
}

/* A file made with O_TMPFILE has no link yet, and may get one. The kernel names it #INODE. */
INLINE bool is_deleted(__u64 inode)
{
	if (READ(AS(inode, inode), i_nlink))
		return false;
	__u64 alias = (__u64)READ(AS(inode, inode), i_dentry.first);
	return !alias ||
	       (char)read_word((__u64)READ(AS(dentry, dentry_of_alias(alias)), d_name.name)) != '#';
}

VERIFIED_ONCE int note_deletion(__u64 key)
{
	struct file_state *file = bpf_map_lookup_elem(&files, &key);
	if (file && file->identity && !file->deleted) {
		struct deletion_record record = { 0 };
		record.type = RECORD_DELETION;
		record.identity = file->identity;
		file->deleted = send_name(&record, sizeof(record));
	}
	return 0;
}

struct naming {
	struct path_walk walk;
	__u64 generation, view;
};

INLINE __u64 first_hash(const struct naming *naming, __u64 key)
{
	return mix(key, naming->generation + naming->view);
}

/* The walk is at the file's dentry, and has its new id. */
TAKES_POINTER int announce_file(struct naming *naming, __u64 inode, __u64 key, int levels,
				bool may_add)
{
	if (!naming)
		return 0;
	struct path_walk *walk = &naming->walk;
	struct file_state *file = may_add ? track_file(key) : bpf_map_lookup_elem(&files, &key);
	walk->hash = first_hash(naming, key);
	walk_to_root(walk);
	struct file_record *record =
		walk->dentry ? bpf_ringbuf_reserve(&name_ring, sizeof(*record), 0) : NULL;
	if (!record) {
		count_loss(LOSS_NAMES);
		return 0;
	}
	if (file && !file->identity)
		file->identity = walk->send_as;
	struct super_block *file_system = READ(AS(inode, inode), i_sb);
	record->type = RECORD_FILE;
	/* A file opened by handle, as an NFS server does, may hang from no directory. */
	record->has_path = walk->dentry == (__u64)READ(file_system, s_root);
	record->levels = levels;
	record->id = walk->send_as;
	record->identity = file ? file->identity : 0;
	record->device = READ(file_system, s_dev);
	record->time_ns = bpf_ktime_get_ns();
	record->hash = walk->hash;
	record->mount_generation = naming->generation;
	record->view = naming->view;
	bpf_ringbuf_submit(record, wakeup_flag(&name_ring));
	remember_sent(walk->hash, walk->send_as);
	if (file) {
		if (file->view == naming->view)
			file->name = walk->send_as;
		file->deleted = false; /* to be sent again: the daemon may have dropped it */
	}
	return walk->send_as;
}

VERIFIED_ONCE __u64 view_of_dirtiers(__u64 key)
{
	const struct file_state *file = bpf_map_lookup_elem(&files, &key);
	return file ? file->view : 0;
}

/*
 * The id of a file's present name as `viewer` sees it, or 0. `dentry` is the link that was opened
 * and `opened` the struct file, if those are known. The whole path is hashed each time, since no
 * tracepoint reports a directory's rename.
 */
VERIFIED_ONCE int name_file(__u64 inode, __u64 dentry, __u64 key, __u64 viewer, __u64 opened)
{
	__u32 id;
	if (!dentry)
		dentry = best_dentry(inode);
	if (dentry) {
		bool is_writeback = viewer == VIEWER_IS_DIRTIER;
		struct naming naming = { { dentry }, mount_generation() };
		if (viewer)
			naming.view = is_writeback ? view_of_dirtiers(key) : view_of(viewer);
		naming.walk.hash = first_hash(&naming, key);
		walk_to_root(&naming.walk);
		id = sent_id(naming.walk.hash);
		if (!id) {
			naming.walk.dentry = dentry;
			naming.walk.send_as = NEW_ID(file);
			if (lacks_id(naming.walk.send_as))
				return 0;
			int levels = viewer > VIEWER_IS_DIRTIER ?
					     send_mount_point(naming.walk.send_as, dentry, viewer,
							      opened) :
					     VIEWED_EARLIER;
			/* Adding back an evicted file would evict the next that awaits writeback.
			 */
			id = announce_file(&naming, inode, key, levels,
					   !is_writeback ||
						   !may_have_evicted(files_added, MAX_FILES));
		}
	} else {
		struct file_state *file = bpf_map_lookup_elem(&files, &key);
		id = file ? file->name : 0;
		if (!id && may_have_evicted(files_added, MAX_FILES) &&
		    (READ(AS(inode, inode), i_mode) & S_IFMT) == S_IFREG)
			count_loss(LOSS_NAMES);
	}
	if (is_deleted(inode))
		note_deletion(key);
	return id;
}

VERIFIED_ONCE int note_clean(__u64 key)
{
	struct file_state *file = bpf_map_lookup_elem(&files, &key);
	if (file)
		file->may_be_dirty = false;
	return 0;
}

/* The mark for writeback is set now, so if it is the only one then no page is dirty. */
VERIFIED_ONCE int note_writeback(__u64 inode, __u64 key)
{
	__u32 marks = cache_marks((__u64)READ(AS(inode, inode), i_mapping));
	return marks && !(marks & (marks - 1)) ? note_clean(key) : 0;
}

VERIFIED_ONCE int note_if_deleted(__u64 inode, bool is_evicted)
{
	if (is_evicted ? READ(AS(inode, inode), i_nlink) != 0 : !is_deleted(inode))
		return 0;
	__u64 key = key_of_inode(inode);
	note_deletion(key);
	return is_evicted ? note_clean(key) : 0;
}

TASK_PROBE("raw_tp/ext4_evict_inode,btrfs_inode_evict,f2fs_evict_inode", evict_inode)
{
	note_if_deleted(arguments[0], true);
}

/* An inode is dirtied when it loses a link, even if it stays open or mapped. */
TASK_PROBE("raw_tp/ext4_mark_inode_dirty,writeback_dirty_inode_start", dirty_inode)
{
	note_if_deleted(arguments[0], false);
}

#define MAX_INODE_OFFSET 1024

__u32 found_xfs_inode_offset;

/* Without a file system's types, an inode is told by its pointer to its own cache. */
INLINE bool is_inode(__u64 address)
{
	struct inode *inode = AS(inode, address);
	struct address_space *cache = (void *)inode + FIELD_OFFSET(inode->i_data);
	return READ(inode, i_mapping) == cache && READ(cache, host) == inode;
}

/* 0 if none is found. */
VERIFIED_ONCE __u64 inode_within_xfs(__u64 xfs_inode)
{
	if (settings.layout.xfs_vfs_inode >= 0)
		return xfs_inode + settings.layout.xfs_vfs_inode;
	BOUNDED_LOOP(word, MAX_INODE_OFFSET / (int)sizeof(__u64))
	{
		if (*(volatile __u32 *)&found_xfs_inode_offset)
			return xfs_inode + found_xfs_inode_offset;
		if (is_inode(xfs_inode + word * sizeof(__u64)))
			found_xfs_inode_offset = word * sizeof(__u64);
	}
	return 0;
}

OPTIONAL_PROBE(xfs_destroy_inode)
{
	__u64 inode = inode_within_xfs(arguments[0]);
	if (inode)
		note_if_deleted(inode, true);
}

OPTIONAL_PROBE(xfs_iunlink)
{
	__u64 inode = inode_within_xfs(arguments[0]);
	if (inode)
		note_if_deleted(inode, false);
}

/* btrfs reports no deletion until the last close, so the daemon runs this on all open files. */
SEC("iter/task_file")
int visit_open_file(struct bpf_iter__task_file *context)
{
	struct file *file = context->file;
	if (file)
		note_if_deleted(address_of(file->f_inode), false);
	return 0;
}
