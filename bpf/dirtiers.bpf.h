/* Who dirtied each cached page, so that writeback can be given to them. */
#pragma once

#include "files.bpf.h"
#include "stacks.bpf.h"
#include "tasks.bpf.h"

#define CHUNK_STRIDE 64 /* squared, the most chunks that one write or bio is followed through */
/* The actor wrote to this very page, and did not merely dirty the folio around it. */
#define ACTOR_WROTE (1ULL << 30)

/* Entries outlive writeback: the next change from clean to dirty overwrites them. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 65536);
	__type(key, struct chunk_key);
	__type(value, struct chunk);
} dirtiers SEC(".maps");

/* The ticket of each page's last dirtier. A map apart, since only --stacks makes it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 65536);
	__type(key, struct chunk_key);
	__type(value, __u32[CHUNK_PAGES]);
} dirtying_stacks SEC(".maps");

static const struct chunk empty_chunk;

INLINE void *find_or_add_chunk(void *map, const struct chunk_key *key)
{
	void *chunk = bpf_map_lookup_elem(map, key);
	if (chunk)
		return chunk;
	bpf_map_update_elem(map, key, &empty_chunk, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

enum dirtying {
	FOLIO_WAS_CLEAN,
	BYTES_WRITTEN
};

struct marking {
	__u64 file, page, end_page, actor;
	enum dirtying how;
	__u32 stack;
};

VERIFIED_ONCE __u64 next_dirtier(__u64 before, __u64 actor, enum dirtying how)
{
	bool same_process = ACTOR_PROCESS(before) == ACTOR_PROCESS(actor);
	/* A write is announced just before it dirties a clean folio. */
	if (how == FOLIO_WAS_CLEAN)
		return actor | (same_process ? before & ACTOR_WROTE : 0);
	bool several = before & ACTOR_WROTE && (!same_process || before & ACTOR_SEVERAL);
	return actor | ACTOR_WROTE | (several ? ACTOR_SEVERAL : 0);
}

VERIFIED_ONCE int mark_stacks(struct marking *marking)
{
	if (!stack_mode || !marking)
		return 0;
	struct chunk_key key = { marking->file, marking->page / CHUNK_PAGES };
	__u32 *stacks = find_or_add_chunk(&dirtying_stacks, &key);
	if (!stacks) {
		count_loss(LOSS_STACKS_FAILED);
		return 0;
	}
	__u64 page = marking->page;
	BOUNDED_LOOP(step, CHUNK_PAGES)
	{
		barrier_var(page); /* as in mark_chunk() */
		stacks[page % CHUNK_PAGES] = marking->stack;
		if (++page >= marking->end_page || page % CHUNK_PAGES == 0)
			break;
	}
	return 0;
}

/* These return whether there is further to go. */
VERIFIED_ONCE int mark_chunk(struct marking *marking)
{
	if (!marking)
		return false;
	struct chunk_key key = { marking->file, marking->page / CHUNK_PAGES };
	if (stack_mode)
		mark_stacks(marking);
	struct chunk *chunk = find_or_add_chunk(&dirtiers, &key);
	if (!chunk) {
		count_loss(LOSS_OWNERS);
		return false;
	}
	__u64 page = marking->page, before = 0, after = 0;
	BOUNDED_LOOP(step, CHUNK_PAGES)
	{
		barrier_var(
			page); /* or the index is counted on, where the verifier sees no bound */
		__u64 *actor = &chunk->actors[page % CHUNK_PAGES];
		/* Neighbours mostly had the same dirtier. */
		if (!step || *actor != before) {
			before = *actor;
			after = next_dirtier(before, marking->actor, marking->how);
		}
		*actor = after;
		if (++page >= marking->end_page || page % CHUNK_PAGES == 0)
			break;
	}
	marking->page = page;
	return page < marking->end_page;
}

VERIFIED_ONCE int mark_stride(struct marking *marking)
{
	BOUNDED_LOOP(step, CHUNK_STRIDE)
	{
		if (!mark_chunk(marking))
			return false;
	}
	return true;
}

VERIFIED_ONCE int mark_rest(struct marking *marking)
{
	BOUNDED_LOOP(stride, CHUNK_STRIDE)
	{
		if (!mark_stride(marking))
			break;
	}
	return 0;
}

INLINE __u64 pages_up_to(__u64 bytes)
{
	return ((bytes - 1) >> settings.page_shift) + 1;
}

/* Kernel threads are passed over: they redirty what they fail to write, and own none of it. */
VERIFIED_ONCE int mark_range(__u64 inode, __u64 from_bytes, __u64 length, enum dirtying how,
			     __u32 stack)
{
	if (!length || in_kernel_thread())
		return 0;
	struct inode_place place = place_of(inode);
	if (!inode_is_watched(&place))
		return 0;
	struct marking marking = { file_key(&place),
				   from_bytes >> settings.page_shift,
				   pages_up_to(from_bytes + length),
				   current_actor(),
				   how,
				   stack };
	struct file_state *file = bpf_map_lookup_elem(&files, &marking.file);
	if (!file)
		file = meet_file(marking.file);
	if (file) {
		__u64 own_pages = how == FOLIO_WAS_CLEAN ? marking.end_page - marking.page : 0;
		if (!file->named_jiffy && READ(AS(inode, inode), i_mapping, nrpages) <= own_pages)
			file->only_dirtier = marking.actor;
		__u64 only = marking.actor && file->only_dirtier ?
				     join_actors(file->only_dirtier, marking.actor) :
				     0;
		file->only_dirtier = only & ACTOR_SEVERAL ? 0 : only;
		file->may_be_dirty = true;
		/* By writeback the dentry may be gone. */
		__u64 jiffy = bpf_jiffies64();
		if (file->named_jiffy != jiffy) {
			file->named_jiffy = jiffy;
			file->name = name_file(inode, 0, marking.file);
		}
	}
	if (mark_chunk(&marking))
		mark_rest(&marking);
	return 0;
}

VERIFIED_ONCE int dirtying_needs_stack(__u64 inode)
{
	if (!stack_mode || in_kernel_thread())
		return false;
	if ((READ(AS(inode, inode), i_mode) & S_IFMT) != S_IFBLK) {
		struct inode_place place = place_of(inode);
		return inode_is_watched(&place);
	}
	/* A mounted device's cache holds metadata, which goes to its submitter. */
	struct block_device *device = device_of_inode(inode);
	return is_watched(READ(device, bd_disk, part0, bd_dev)) && !device_is_mounted(device);
}

INLINE void note_dirtier(const __u64 *arguments, __u64 inode, __u64 from_bytes, __u64 length,
			 enum dirtying how)
{
	bool needs_stack = stack_mode && dirtying_needs_stack(inode);
	mark_range(inode, from_bytes, length, how,
		   needs_stack ? dirtying_stack(arguments, inode) : 0);
}

/* The folio that this CPU's first probe has just dealt with. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} last_dirtied SEC(".maps");

INLINE void folio_dirtied(const __u64 *arguments, bool twin)
{
	__u64 folio = arguments[0];
	__u32 zero = 0;
	__u64 *last = bpf_map_lookup_elem(&last_dirtied, &zero);
	if (!last)
		return;
	if (!twin || *last != folio)
		note_dirtier(arguments, (__u64)READ(AS(address_space, arguments[1]), host),
			     page_index(folio) << settings.page_shift, folio_bytes(folio),
			     FOLIO_WAS_CLEAN);
	*last = twin ? 0 : folio;
}

TWIN_PROBES("raw_tp/writeback_dirty_folio", dirty_folio, folio_dirtied)

/* A write to a page that is dirty already is seen only by its file system. */
OPTIONAL_PROBE(ext4_da_write_begin)
{
	note_dirtier(arguments, arguments[0], arguments[1], (__u32)arguments[2], BYTES_WRITTEN);
}

OPTIONAL_PROBE(ext4_write_begin)
{
	note_dirtier(arguments, arguments[0], arguments[1], (__u32)arguments[2], BYTES_WRITTEN);
}

OPTIONAL_PROBE(xfs_file_buffered_write)
{
	struct kiocb *call = AS(kiocb, arguments[0]);
	struct iov_iter *data = AS(iov_iter, arguments[1]);
	note_dirtier(arguments, (__u64)READ(call, ki_filp, f_inode), READ(call, ki_pos),
		     READ(data, count), BYTES_WRITTEN);
}

/* btrfs may hand a direct write to a worker, for its checksums. */
OPTIONAL_PROBE(btrfs_ordered_extent_add)
{
	__s32 direct_bit = settings.layout.btrfs_ordered_direct_bit;
	__u64 extent = arguments[1];
	if (direct_bit >= 0 && READ_LAYOUT(__u64, extent, btrfs_ordered_flags) >> direct_bit & 1)
		note_dirtier(arguments, arguments[0] + settings.layout.btrfs_vfs_inode,
			     READ_LAYOUT(__u64, extent, btrfs_ordered_offset),
			     READ_LAYOUT(__u64, extent, btrfs_ordered_length), FOLIO_WAS_CLEAN);
}

/* A pass over the pages of a bio, which joins them into runs of one process and one stack. */
struct survey {
	__u64 file, page, end_page;
	__u64 fallback; /* for pages that the map has no word of */
	__u64 run_page, run_actor;
	__u32 division, run_stack;
	bool divisible; /* else the whole range is one run, and may have holes */
	bool several_processes;
};

VERIFIED_ONCE int send_run(struct survey *survey)
{
	if (!survey)
		return 0;
	if (!survey->division)
		survey->division = NEW_ID(division);
	struct owner_record *record = bpf_ringbuf_reserve(&name_ring, sizeof(*record), 0);
	if (!record) {
		count_loss(LOSS_OWNERS);
		return 0;
	}
	bool several = survey->run_actor & ACTOR_SEVERAL;
	record->type = RECORD_OWNER;
	record->attribution = several		? BY_SEVERAL :
			      survey->run_actor ? BY_DIRTIER :
						  ATTRIBUTION_UNKNOWN;
	record->division = survey->division;
	record->process = ACTOR_PROCESS(survey->run_actor);
	record->thread = ACTOR_THREAD(survey->run_actor);
	record->from_bytes = survey->run_page << settings.page_shift;
	record->size = (survey->page - survey->run_page) << settings.page_shift;
	record->stack = survey->run_stack;
	bpf_ringbuf_submit(record, wakeup_flag(&name_ring));
	return 0;
}

VERIFIED_ONCE int survey_page(struct survey *survey, __u64 actor, __u32 ticket)
{
	if (!survey)
		return false;
	actor = actor & ACTOR_SEVERAL ? ACTOR_SEVERAL :
		actor		      ? actor & ~ACTOR_WROTE :
					survey->fallback;
	bool continues =
		actor == survey->run_actor ||
		(ACTOR_PROCESS(actor) && ACTOR_PROCESS(actor) == ACTOR_PROCESS(survey->run_actor));
	__u32 stack = stack_mode ? answer_or_ticket(ticket) : 0;
	if ((!continues || stack != survey->run_stack) && survey->divisible &&
	    survey->page != survey->run_page) {
		send_run(survey);
		survey->several_processes |= !continues;
		survey->run_page = survey->page;
		survey->run_actor = 0;
	}
	if (survey->page == survey->run_page) {
		survey->run_stack = stack;
	} else if (actor && survey->run_stack && stack != survey->run_stack) {
		/* Two tickets may yet turn out to be one stack. */
		if (stack_mode && continues && IS_TICKET(stack | survey->run_stack))
			count_loss(LOSS_STACKS_LATE);
		survey->run_stack = 0;
	}
	survey->run_actor = join_actors(survey->run_actor, actor);
	return ++survey->page < survey->end_page;
}

VERIFIED_ONCE int survey_chunk(struct survey *survey)
{
	if (!survey)
		return false;
	struct chunk_key key = { survey->file, survey->page / CHUNK_PAGES };
	const struct chunk *chunk = bpf_map_lookup_elem(&dirtiers, &key);
	const __u32 *stacks = stack_mode ? bpf_map_lookup_elem(&dirtying_stacks, &key) : NULL;
	BOUNDED_LOOP(step, CHUNK_PAGES)
	{
		__u64 place = survey->page % CHUNK_PAGES;
		if (!survey_page(survey, chunk ? chunk->actors[place] : 0,
				 stacks ? stacks[place] : 0))
			return false;
		if (survey->page % CHUNK_PAGES == 0)
			break;
	}
	return true;
}

VERIFIED_ONCE int survey_stride(struct survey *survey)
{
	BOUNDED_LOOP(step, CHUNK_STRIDE)
	{
		if (!survey_chunk(survey))
			return false;
	}
	return true;
}

/* Gives a write to those who dirtied the bytes. Data dirtied before the recording has no process.
 */
VERIFIED_ONCE int attribute_to_dirtiers(struct probe_origin *origin, __u64 key, __u64 from_bytes,
					__u64 to_bytes)
{
	if (!origin)
		return 0;
	struct file_state *file = bpf_map_lookup_elem(&files, &key);
	struct survey survey = {
		.file = key,
		.page = from_bytes >> settings.page_shift,
		.end_page = pages_up_to(to_bytes),
		.fallback = file ? file->only_dirtier : 0,
		.run_page = from_bytes >> settings.page_shift,
		.divisible = origin->contiguous,
	};
	BOUNDED_LOOP(stride, CHUNK_STRIDE)
	{
		if (!survey_stride(&survey))
			break;
	}
	if (survey.page < survey.end_page) {
		attribute(origin, survey.fallback, BY_DIRTIER);
	} else if (survey.division) {
		send_run(&survey);
		origin->division = survey.division;
		/* Its runs name their own threads. */
		attribute(origin,
			  survey.several_processes || survey.run_actor & ACTOR_SEVERAL ?
				  ACTOR_SEVERAL :
				  ACTOR(ACTOR_PROCESS(survey.run_actor), 0),
			  BY_DIRTIER);
	} else {
		attribute(origin, survey.run_actor, BY_DIRTIER);
		origin->stack = survey.run_stack;
	}
	return 0;
}
