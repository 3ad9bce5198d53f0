/* Notes which task dirtied each cached page, so that its writeback can be attributed. */
#pragma once

#include "files.bpf.h"
#include "journals.bpf.h"
#include "throttling.bpf.h"

#define MAX_CHUNKS 65536
#define CHUNK_STRIDE 64 /* squared, the most chunks that one write or bio is followed through */
/* The actor wrote to this very page since its last writeback, and not only to its folio. */
#define ACTOR_WROTE (1ULL << 30)

/* Entries outlive a bio, since mirrors and small blocks take several for one page. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_CHUNKS);
	__type(key, struct chunk_key);
	__type(value, struct chunk);
} dirtiers SEC(".maps");

/* The ticket of each page's last dirtier. A map apart, since only --stacks makes it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_CHUNKS);
	__type(key, struct chunk_key);
	__type(value, __u32[CHUNK_PAGES]);
} dirtying_stacks SEC(".maps");

static const struct chunk empty_chunk;
__u32 chunks_added;

INLINE void *find_or_add_chunk(void *map, const struct chunk_key *key)
{
	void *chunk = bpf_map_lookup_elem(map, key);
	if (chunk)
		return chunk;
	bpf_map_update_elem(map, key, &empty_chunk, BPF_NOEXIST);
	count_addition(&chunks_added, MAX_CHUNKS);
	return bpf_map_lookup_elem(map, key);
}

enum dirtying {
	FOLIO_WAS_CLEAN,
	BYTES_WRITTEN,
	WRITTEN_DIRECTLY
};

struct dirty_range {
	__u64 file, page, end_page, actor;
	enum dirtying how;
	__u32 stack;
};

VERIFIED_ONCE __u64 next_dirtier(__u64 before, __u64 actor, enum dirtying how)
{
	bool same_process = ACTOR_PROCESS(before) == ACTOR_PROCESS(actor);
	/* A write is announced just before it dirties a clean folio. */
	if (how != BYTES_WRITTEN)
		return actor | (same_process ? before & ACTOR_WROTE : 0);
	bool several = before & ACTOR_WROTE && (!same_process || before & ACTOR_SEVERAL);
	return actor | ACTOR_WROTE | (several ? ACTOR_SEVERAL : 0);
}

VERIFIED_ONCE int mark_stacks(REFERENCE(dirty_range) reference)
{
	struct dirty_range *range = DEREFERENCE(reference);
	if (!stack_mode || !range)
		return 0;
	struct chunk_key key = { range->file, range->page / CHUNK_PAGES };
	__u32 *stacks = find_or_add_chunk(&dirtying_stacks, &key);
	if (!stacks) {
		count_loss(LOSS_STACKS_FAILED);
		return 0;
	}
	__u64 page = range->page;
	BOUNDED_LOOP(step, CHUNK_PAGES)
	{
		barrier_var(page); /* as in mark_chunk() */
		stacks[page % CHUNK_PAGES] = range->stack;
		if (++page >= range->end_page || page % CHUNK_PAGES == 0)
			break;
	}
	return 0;
}

/* These return whether there is further to go. */
VERIFIED_ONCE int mark_chunk(REFERENCE(dirty_range) reference)
{
	struct dirty_range *range = DEREFERENCE(reference);
	if (!range)
		return false;
	struct chunk_key key = { range->file, range->page / CHUNK_PAGES };
	if (stack_mode)
		mark_stacks(reference);
	struct chunk *chunk = find_or_add_chunk(&dirtiers, &key);
	if (!chunk) {
		count_loss(LOSS_OWNERS);
		return false;
	}
	__u64 page = range->page, before = 0, after = 0;
	BOUNDED_LOOP(step, CHUNK_PAGES)
	{
		barrier_var(
			page); /* or the index is counted on, where the verifier sees no bound */
		__u64 *actor = &chunk->actors[page % CHUNK_PAGES];
		/* Neighbours mostly had the same dirtier. */
		if (!step || *actor != before) {
			before = *actor;
			after = next_dirtier(before, range->actor, range->how);
		}
		*actor = after;
		if (++page >= range->end_page || page % CHUNK_PAGES == 0)
			break;
	}
	range->page = page;
	return page < range->end_page;
}

VERIFIED_ONCE int mark_stride(REFERENCE(dirty_range) range)
{
	BOUNDED_LOOP(step, CHUNK_STRIDE)
	{
		if (!mark_chunk(range))
			return false;
	}
	return true;
}

VERIFIED_ONCE int mark_rest(REFERENCE(dirty_range) range)
{
	BOUNDED_LOOP(stride, CHUNK_STRIDE)
	{
		if (!mark_stride(range))
			return false;
	}
	return true;
}

INLINE __u64 pages_up_to(__u64 bytes)
{
	return ((bytes - 1) >> settings.page_shift) + 1;
}

#define XARRAY_LEVELS 11

/*
 * Writeback dirties again a folio that it has taken but cannot write yet, and so does not make it
 * its own. Such a folio has kept its mark in the page cache, since its writing never began.
 */
VERIFIED_ONCE int is_still_marked_dirty(__u64 mapping, __u64 index, __u32 marks)
{
	__u64 entry = (__u64)READ(AS(address_space, mapping), i_pages.xa_head);
	/* A file of one page has no node, and only the marks of the whole. */
	if ((entry & 3) != 2)
		return marks & (marks - 1) || !(page_flags(entry) & PAGE_FLAG(writeback));
	BOUNDED_LOOP(level, XARRAY_LEVELS)
	{
		struct xa_node *node = AS(xa_node, entry - 2);
		__u64 slot = index >> READ(node, shift) &
			     (bpf_core_field_size(node->slots) / sizeof(__u64) - 1);
		if (!(read_word((__u64)node + FIELD_OFFSET(node->marks)) >> slot & 1))
			return false;
		entry = read_word((__u64)node + FIELD_OFFSET(node->slots) + slot * sizeof(__u64));
		if ((entry & 3) != 2)
			break;
	}
	return true;
}

/* Whether a tracepoint fires when a process first stores, through a mapping, to a dirty folio. */
INLINE bool reports_stores(__u64 inode)
{
	struct super_block *file_system = READ(AS(inode, inode), i_sb);
	__u32 magic = READ(file_system, s_magic);
	if (magic == EXT4_SUPER_MAGIC)
		return READ_LAYOUT(__u32, READ(file_system, s_fs_info), ext4_mount_options) &
		       EXT4_MOUNT_DELALLOC;
	return magic == XFS_SUPER_MAGIC || magic == BTRFS_SUPER_MAGIC;
}

#define MAPPING_LEVELS 4

/* In the tree of a file's mappings the root has place 1, and the children of i have 2i and 2i + 1.
 */
VERIFIED_ONCE int is_shared_mapping_of(__u64 root, __u32 place, __u64 memory)
{
	struct rb_node *node = AS(rb_node, root);
	BOUNDED_LOOP(level, MAPPING_LEVELS - 1)
	{
		__u32 step = place >> (MAPPING_LEVELS - 2 - level);
		if (step > 1 && node)
			node = step & 1 ? READ(node, rb_right) : READ(node, rb_left);
	}
	struct vm_area_struct *area =
		AS(vm_area_struct, (__u64)node - FIELD_OFFSET(AS(vm_area_struct, 0)->shared));
	return node && (__u64)READ(area, vm_mm) == memory && READ(area, vm_flags) & VM_SHARED;
}

/* Whether the file has more writable mappings than can be found to be the current process's. */
VERIFIED_ONCE int others_can_store_unseen(__u64 inode, __u64 address)
{
	struct address_space *mapping = AS(address_space, address);
	int others = READ(mapping, i_mmap_writable.counter);
	if (others <= 0 || reports_stores(inode))
		return false;
	__u64 root = (__u64)READ(mapping, i_mmap.rb_root.rb_node);
	if (!root)
		return false;
	__u64 own = (__u64)READ(AS(task_struct, bpf_get_current_task()), mm);
	BOUNDED_LOOP(i, (1 << MAPPING_LEVELS) - 1)
	others -= is_shared_mapping_of(root, i + 1, own);
	return others > 0;
}

/* Returns whether the pages are the actor's, and not merely handed back by writeback. */
INLINE bool update_file(struct file_state *file, const struct dirty_range *range, __u64 inode)
{
	__u64 mapping = (__u64)READ(AS(inode, inode), i_mapping);
	if (range->how == FOLIO_WAS_CLEAN) {
		__u32 marks = cache_marks(mapping);
		if (!marks) {
			file->only_dirtier = range->actor;
			file->hides_dirtiers = false;
		} else if (file->only_dirtier != range->actor &&
			   is_still_marked_dirty(mapping, range->page, marks)) {
			return false;
		}
	}
	__u64 only = range->actor && file->only_dirtier ?
			     join_actors(file->only_dirtier, range->actor) :
			     0;
	file->only_dirtier = only & ACTOR_SEVERAL ? 0 : only;
	file->may_be_dirty = true;
	if (others_can_store_unseen(inode, mapping))
		file->hides_dirtiers = true;
	return true;
}

/*
 * Writeback has one name for a file, so dirtiers in different containers leave it only the host's.
 * Returns whether the name is due to be checked.
 */
INLINE bool note_root(struct file_state *file, __u64 inode, enum dirtying how)
{
	__u32 root = current_root_id();
	bool is_due = file->named_jiffy != bpf_jiffies64();
	if (root == file->dirtiers_root && !file->has_several_roots)
		return is_due;
	/* Direct writes leave no mark, so nothing shows that the other's are over. */
	bool is_shared =
		file->named_jiffy &&
		(how == WRITTEN_DIRECTLY || cache_marks((__u64)READ(AS(inode, inode), i_mapping)));
	is_due |= !is_shared || !file->has_several_roots;
	file->dirtiers_root = root;
	file->has_several_roots = is_shared;
	return is_due;
}

VERIFIED_ONCE int mark_range(__u64 inode, __u64 from_bytes, __u64 length, enum dirtying how,
			     __u32 stack)
{
	struct inode_place place = place_of(inode);
	/* With data=journal, jbd2 dirties a process's pages once it has committed them. */
	if (!length || !inode_is_watched(&place) || current_commit())
		return 0;
	struct dirty_range range = { file_key(&place),
				     from_bytes >> settings.page_shift,
				     pages_up_to(from_bytes + length),
				     current_actor(),
				     how,
				     stack };
	struct file_state *file = bpf_map_lookup_elem(&files, &range.file);
	if (!file && !(file = track_file(range.file))) {
		count_loss(LOSS_OWNERS);
	} else if (!update_file(file, &range, inode)) {
		return 0;
	} else if (note_root(file, inode, how)) {
		/* By writeback the dentry may be gone, and the dirtier's mounts too. */
		__u64 viewer = file->has_several_roots ? NO_VIEWER : current_viewer();
		file->named_jiffy = bpf_jiffies64();
		file->name = name_file(inode, 0, range.file, viewer, 0);
		file->view = viewer ? view_of(viewer) : 0;
	}
	REFERENCE(dirty_range) reference = BEGIN_REFERENCE(&range);
	/* Beyond the limit, clean pages still fire writeback_dirty_folio, but dirty ones do not. */
	if (mark_chunk(reference) && mark_rest(reference) &&
	    cache_marks((__u64)READ(AS(inode, inode), i_mapping)))
		count_loss(LOSS_OWNERS);
	END_REFERENCE(reference, &range);
	return 0;
}

VERIFIED_ONCE int dirtying_needs_stack(__u64 inode)
{
	if (!stack_mode)
		return false;
	struct inode_place place = place_of(inode);
	return inode_is_watched(&place);
}

INLINE void note_dirtier(const __u64 *arguments, __u64 inode, __u64 from_bytes, __u64 length,
			 enum dirtying how)
{
	bool needs_stack = stack_mode && dirtying_needs_stack(inode);
	mark_range(inode, from_bytes, length, how,
		   needs_stack ? dirtying_stack(arguments, inode) : 0);
}

TASK_PROBE("raw_tp/writeback_dirty_folio,writeback_dirty_page", dirty_folio)
{
	__u64 folio = arguments[0];
	note_dirtier(arguments, (__u64)READ(AS(address_space, arguments[1]), host),
		     page_index(folio) << settings.page_shift, folio_bytes(folio), FOLIO_WAS_CLEAN);
}

/* A write to a page that is dirty already is seen only by its file system, each in its own way. */
TASK_PROBE("raw_tp/ext4_da_write_begin,ext4_write_begin,f2fs_write_begin", write_begin)
{
	note_dirtier(arguments, arguments[0], arguments[1], (__u32)arguments[2], BYTES_WRITTEN);
}

/* Returns whether pages are about to be dirtied. */
INLINE bool note_iomap(__u64 inode, __u32 flags)
{
	if (records_waits && has_seen_throttling && flags & IOMAP_DIRECT)
		note_direct_user(inode);
	return (flags & (IOMAP_WRITE | IOMAP_DIRECT | IOMAP_DAX)) == IOMAP_WRITE;
}

/* XFS and others, for writes and for stores through a mapping. */
TASK_PROBE("tp_btf/iomap_iter_dstmap", map_for_write)
{
	__u64 address = address_of((void *)arguments[1]) - FIELD_OFFSET(AS(iomap_iter, 0)->iomap);
	struct iomap_iter *iter = AS(iomap_iter, address);
	if (!note_iomap(address_of((void *)arguments[0]), READ(iter, flags)))
		return;
	const struct iomap *extent = (void *)arguments[1];
	__u64 from_bytes = READ(iter, pos), length = READ(iter, len);
	__u64 room = extent->offset + extent->length - from_bytes;
	note_dirtier(arguments, address_of((void *)arguments[0]), from_bytes,
		     length < room ? length : room, BYTES_WRITTEN);
}

/* The same before 5.15. */
TASK_PROBE("tp_btf/iomap_apply", apply_for_write)
{
	__u64 inode = address_of((void *)arguments[0]);
	if (note_iomap(inode, arguments[3]))
		note_dirtier(arguments, inode, arguments[1], arguments[2], BYTES_WRITTEN);
}

INLINE bool in_user_fault(void)
{
	return !(LOAD(current_task(), flags) & (PF_KTHREAD | PF_IO_WORKER)) &&
	       (__u32)saved_register(SAVED_CALL) == NO_CALL;
}

/* vfat, device nodes and others, and ext4 for stores through a mapping. */
TASK_PROBE("tp_btf/block_dirty_buffer", dirty_buffer)
{
	struct buffer_head *buffer = AS(buffer_head, arguments[0]);
	struct address_space *mapping = buffer->b_page->mapping;
	if (!mapping || (mapping->host->i_sb->s_magic == EXT4_SUPER_MAGIC &&
			 mapping->i_mmap_writable.counter <= 0))
		return;
	__u64 folio = address_of(buffer->b_page), length = folio_bytes(folio);
	__u64 offset = address_of(buffer->b_data) & (length - 1);
	/* A fault dirties all the buffers of its folio, so the first stands for them all. */
	if (!in_user_fault())
		length = buffer->b_size;
	else if (offset)
		return;
	note_dirtier(arguments, address_of(mapping->host),
		     (page_index(folio) << settings.page_shift) + offset, length, BYTES_WRITTEN);
}

/* 0 unless it is the tree of a file's cached ranges. */
VERIFIED_ONCE __u64 inode_of_btrfs_tree(__u64 tree)
{
	if (settings.layout.btrfs_inode_tree >= 0)
		return READ_LAYOUT(__u8, tree, btrfs_tree_owner) ==
				       settings.layout.btrfs_file_tree ?
			       ENCLOSING(tree, btrfs_inode_tree) + settings.layout.btrfs_vfs_inode :
			       0;
	/* There are no types. Until 6.2 its third word led to the inode that it lies beside. */
	__u64 inode = read_word(tree + 2 * sizeof(__u64));
	return inode - tree < MAX_INODE_OFFSET && is_inode(inode) ? inode : 0;
}

/* btrfs, for writes and for stores through a mapping. */
OPTIONAL_PROBE(btrfs_set_extent_bit)
{
	if (!(arguments[3] >> settings.layout.btrfs_delalloc_bit & 1))
		return;
	__u64 inode = inode_of_btrfs_tree(arguments[0]);
	if (inode)
		note_dirtier(arguments, inode, arguments[1], arguments[2], BYTES_WRITTEN);
}

/* btrfs may hand a direct write to a worker, for its checksums. */
OPTIONAL_PROBE(btrfs_ordered_extent_add)
{
	__s32 direct_bit = settings.layout.btrfs_ordered_direct_bit;
	__u64 extent = arguments[1];
	if (direct_bit >= 0 && READ_LAYOUT(__u64, extent, btrfs_ordered_flags) >> direct_bit & 1)
		note_dirtier(arguments, arguments[0] + settings.layout.btrfs_vfs_inode,
			     READ_LAYOUT(__u64, extent, btrfs_ordered_offset),
			     READ_LAYOUT(__u64, extent, btrfs_ordered_length), WRITTEN_DIRECTLY);
}

/* An mmap of a file that is dirty already, where no tracepoint will report the stores. */
OPTIONAL_PROBE(vm_unmapped_area)
{
	(void)arguments;
	if ((__u32)saved_register(SAVED_CALL) != __NR_mmap || in_32_bit_call() ||
	    !(saved_register(SAVED_ARGUMENT_3) & MAP_SHARED) ||
	    !(saved_register(SAVED_ARGUMENT_2) & PROT_WRITE))
		return;
	__u64 opened = file_of_descriptor(saved_register(SAVED_ARGUMENT_4));
	__u64 inode = (__u64)READ(AS(file, opened), f_mapping, host);
	if (!inode || reports_stores(inode))
		return;
	__u64 key = key_of_inode(inode);
	struct file_state *file = bpf_map_lookup_elem(&files, &key);
	if (file && (!file->only_dirtier ||
		     ACTOR_PROCESS(file->only_dirtier) != ACTOR_PROCESS(current_actor())))
		file->hides_dirtiers = true;
}
