/* Attributes the pages of a writeback bio to the tasks that dirtied them. */
#pragma once

#include "content.bpf.h"
#include "dirtiers.bpf.h"

/* A pass over the pages of a bio, which joins them into runs of one process and one stack. */
struct owner_scan {
	__u64 file, page, end_page;
	__u64 fallback; /* for pages that are not in the map */
	__u64 run_page, run_actor;
	__u32 owner_list, run_stack;
	bool divisible; /* else all its pages are one run */
	bool has_begun, several_processes;
	bool is_uncertain; /* the file's dirtiers may be hidden */
	bool lacks_owner;  /* of some page */
};

VERIFIED_ONCE int send_run(REFERENCE(owner_scan) reference)
{
	struct owner_scan *scan = DEREFERENCE(reference);
	if (!scan)
		return 0;
	if (!scan->owner_list)
		scan->owner_list = NEW_ID(owner_list);
	if (lacks_id(scan->owner_list)) {
		scan->is_uncertain = true;
		return 0;
	}
	struct owner_record *record = bpf_ringbuf_reserve(&name_ring, sizeof(*record), 0);
	if (!record) {
		count_loss(LOSS_OWNERS);
		return 0;
	}
	bool several = scan->run_actor & ACTOR_SEVERAL;
	record->type = RECORD_OWNER;
	record->attribution = several	      ? BY_SEVERAL :
			      scan->run_actor ? BY_DIRTIER :
						ATTRIBUTION_UNKNOWN;
	record->owner_list = scan->owner_list;
	record->process = ACTOR_PROCESS(scan->run_actor);
	record->thread = ACTOR_THREAD(scan->run_actor);
	record->from_bytes = scan->run_page << settings.page_shift;
	record->size = (scan->page - scan->run_page) << settings.page_shift;
	record->stack = scan->run_stack;
	bpf_ringbuf_submit(record, wakeup_flag(&name_ring));
	return 0;
}

VERIFIED_ONCE int scan_page(REFERENCE(owner_scan) reference, __u64 actor, __u32 ticket)
{
	struct owner_scan *scan = DEREFERENCE(reference);
	if (!scan)
		return false;
	actor = actor & ACTOR_SEVERAL ? ACTOR_SEVERAL :
		actor		      ? actor & ~ACTOR_WROTE :
					scan->fallback;
	scan->lacks_owner |= !actor;
	/* Not all of it is known to be the others'. */
	if (!actor && !scan->divisible)
		scan->is_uncertain = true;
	bool continues =
		actor == scan->run_actor ||
		(ACTOR_PROCESS(actor) && ACTOR_PROCESS(actor) == ACTOR_PROCESS(scan->run_actor));
	__u32 stack = stack_mode ? answer_or_ticket(ticket) : 0;
	if ((!continues || stack != scan->run_stack) && scan->divisible && scan->has_begun) {
		send_run(reference);
		scan->several_processes |= !continues;
		scan->run_page = scan->page;
		scan->run_actor = 0;
		scan->has_begun = false;
	}
	if (!scan->has_begun) {
		scan->has_begun = true;
		scan->run_stack = stack;
	} else if (actor && scan->run_stack && stack != scan->run_stack) {
		/* Two tickets may yet turn out to be one stack. */
		if (stack_mode && continues && IS_TICKET(stack | scan->run_stack))
			count_loss(LOSS_STACKS_LATE);
		scan->run_stack = 0;
	}
	scan->run_actor = join_actors(scan->run_actor, actor);
	return ++scan->page < scan->end_page;
}

VERIFIED_ONCE int scan_chunk(REFERENCE(owner_scan) reference)
{
	struct owner_scan *scan = DEREFERENCE(reference);
	if (!scan)
		return false;
	struct chunk_key key = { scan->file, scan->page / CHUNK_PAGES };
	struct chunk *chunk = bpf_map_lookup_elem(&dirtiers, &key);
	const __u32 *stacks = stack_mode ? bpf_map_lookup_elem(&dirtying_stacks, &key) : NULL;
	BOUNDED_LOOP(step, CHUNK_PAGES)
	{
		__u64 place = scan->page % CHUNK_PAGES;
		__u64 actor = chunk ? chunk->actors[place] : 0;
		/* The next to write it shares nothing with this actor. */
		if (chunk && actor & ACTOR_WROTE)
			replace_word(&chunk->actors[place], actor, actor & ~ACTOR_WROTE);
		if (!scan_page(reference, actor, stacks ? stacks[place] : 0))
			return false;
		if (scan->page % CHUNK_PAGES == 0)
			break;
	}
	return true;
}

VERIFIED_ONCE int scan_stride(REFERENCE(owner_scan) scan)
{
	BOUNDED_LOOP(step, CHUNK_STRIDE)
	{
		if (!scan_chunk(scan))
			return false;
	}
	return true;
}

INLINE bool scan_strides(REFERENCE(owner_scan) scan)
{
	BOUNDED_LOOP(stride, CHUNK_STRIDE)
	{
		if (!scan_stride(scan))
			return false;
	}
	return true;
}

VERIFIED_ONCE int begin_file(REFERENCE(owner_scan) reference, __u64 key)
{
	struct owner_scan *scan = DEREFERENCE(reference);
	if (!scan)
		return 0;
	const struct file_state *file = bpf_map_lookup_elem(&files, &key);
	scan->file = key;
	scan->fallback = file ? file->only_dirtier : 0;
	if (file && file->hides_dirtiers) {
		count_loss(LOSS_OWNERS);
		scan->is_uncertain = true;
		scan->divisible = false;
	}
	return 0;
}

/* Data dirtied before the recording has no process, and nothing was lost of it. */
TAKES_POINTER int finish_scan(struct owner_scan *scan, struct probe_origin *origin)
{
	if (!scan || !origin)
		return 0;
	if (scan->lacks_owner && may_have_evicted(chunks_added, MAX_CHUNKS))
		count_loss(LOSS_OWNERS);
	if (scan->is_uncertain) {
		attribute(origin, 0, ATTRIBUTION_UNKNOWN);
	} else if (scan->owner_list) {
		REFERENCE(owner_scan) reference = BEGIN_REFERENCE(scan);
		send_run(reference);
		END_REFERENCE(reference, scan);
		origin->owner_list = scan->owner_list;
		/* Its runs name their own threads. */
		attribute(origin,
			  scan->several_processes || scan->run_actor & ACTOR_SEVERAL ?
				  ACTOR_SEVERAL :
				  ACTOR(ACTOR_PROCESS(scan->run_actor), 0),
			  BY_DIRTIER);
	} else {
		attribute(origin, scan->run_actor, BY_DIRTIER);
		origin->stack = scan->run_stack;
	}
	return 0;
}

/* For a bio that holds all of a range of one file. */
TAKES_POINTER int attribute_to_dirtiers(struct probe_origin *origin, __u64 key, __u64 from_bytes,
					__u64 to_bytes)
{
	if (!origin)
		return 0;
	struct owner_scan scan = {
		.page = from_bytes >> settings.page_shift,
		.end_page = pages_up_to(to_bytes),
		.run_page = from_bytes >> settings.page_shift,
		.divisible = origin->contiguous,
	};
	REFERENCE(owner_scan) reference = BEGIN_REFERENCE(&scan);
	begin_file(reference, key);
	bool is_too_long = scan_strides(reference);
	END_REFERENCE(reference, &scan);
	if (!is_too_long)
		return finish_scan(&scan, origin);
	count_loss(LOSS_OWNERS);
	attribute(origin, 0, ATTRIBUTION_UNKNOWN);
	return 0;
}

#define PAGE_STRIDE 64 /* squared, the most pages that a scattered bio is followed through */

/* A walk over each page of a bio. */
struct page_walk {
	struct owner_scan scan;
	__u64 vector, mapping;
	__s64 next_offset;	      /* in the file, if it goes on without a gap */
	__u32 done_bytes, left_bytes; /* of the vector, and of the bio */
	__u32 opf;
	__u8 end_io;
	bool has_gap, has_several_files;
};

/* Its first member. */
#define SCAN_OF(walk) ((REFERENCE(owner_scan))(walk))

/* Steps over one page, and points the scan at it. */
VERIFIED_ONCE int walk_page(REFERENCE(page_walk) reference)
{
	struct page_walk *walk = DEREFERENCE(reference);
	if (!walk)
		return 0;
	struct page_place place = { 0 };
	locate_byte(&place, walk->vector, walk->done_bytes, walk->end_io);
	if (place.mapping != walk->mapping) {
		__u64 inode = inode_of_folio(&place, page_flags(place.folio), walk->opf);
		walk->has_several_files |= walk->mapping || !inode;
		walk->mapping = place.mapping;
		begin_file(SCAN_OF(reference), inode ? key_of_inode(inode) : 0);
	}
	walk->has_gap |= place.file_offset != walk->next_offset;
	__u32 page_bytes = 1U << settings.page_shift;
	__u32 bytes = page_bytes - (place.file_offset & (page_bytes - 1));
	__u32 rest = READ(AS(bio_vec, walk->vector), bv_len) - walk->done_bytes;
	walk->done_bytes += bytes;
	if (bytes >= rest) {
		bytes = rest;
		walk->done_bytes = 0;
		walk->vector += bpf_core_type_size(struct bio_vec);
	}
	walk->next_offset = place.file_offset + bytes;
	walk->left_bytes -= bytes < walk->left_bytes ? bytes : walk->left_bytes;
	walk->scan.page = place.file_offset >> settings.page_shift;
	walk->scan.end_page = walk->scan.page + 1;
	return 0;
}

/* Returns whether there may be further to go. */
VERIFIED_ONCE int walk_page_stride(REFERENCE(page_walk) reference)
{
	struct page_walk *walk = DEREFERENCE(reference);
	BOUNDED_LOOP(step, PAGE_STRIDE)
	{
		if (!walk || !walk->left_bytes)
			return false;
		walk_page(reference);
		if (is_write(walk->opf))
			scan_chunk(SCAN_OF(reference));
	}
	return true;
}

/*
 * Looks at every page of a scattered bio. If they are one range of one file after all, it is no
 * longer scattered. Otherwise a write is given to its dirtiers as a whole.
 */
TAKES_POINTER int walk_scattered(struct content *content, struct probe_origin *origin,
				 __u64 address, enum end_io end_io)
{
	struct bio *bio = AS(bio, address);
	if (!content || !origin)
		return 0;
	struct page_walk walk;
	__builtin_memset(&walk, 0, sizeof(walk));
	walk.vector = (__u64)READ(bio, bi_io_vec) +
		      READ(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);
	walk.next_offset = content->from_bytes;
	walk.done_bytes = bytes_done_in_bvec(bio);
	walk.left_bytes = READ(bio, bi_iter.bi_size);
	walk.opf = READ(bio, bi_opf);
	walk.end_io = end_io;
	REFERENCE(page_walk) reference = BEGIN_REFERENCE(&walk);
	BOUNDED_LOOP(stride, PAGE_STRIDE)
	{
		if (!walk_page_stride(reference))
			break;
	}
	END_REFERENCE(reference, &walk);
	if (walk.left_bytes || walk.has_several_files) {
		count_loss(LOSS_PARTS);
		content->inode = 0;
		walk.scan.is_uncertain |= walk.left_bytes != 0;
	} else if (!walk.has_gap) {
		content->scattered = false;
		return 0;
	}
	content->contiguous = false;
	return is_write(walk.opf) ? finish_scan(&walk.scan, origin) : 0;
}
