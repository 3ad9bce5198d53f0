/* Requests of dm-multipath and multipath NVMe, whose bios may be sent again on another path. */
#pragma once

#include "bios.bpf.h"

/* dm-multipath copies whole requests, and the copies of their bios are never queued. */
INLINE __u64 original_bio(const struct io_record *record, __u64 bio)
{
	return record->is_clone ?
		       READ_LAYOUT(__u64, ENCLOSING(bio, dm_request_clone), dm_request_bio) :
		       bio;
}

/* NVMe marks the bios of a multipath disk with the driver's flag. */
INLINE bool is_multipath(const struct io_record *record)
{
	return record->is_clone || record->opf & REQ_FLAG(DRV);
}

/* One that can be tried again on another path keeps its slot until it is done. */
INLINE void hand_over_bio(const struct io_record *record, int slot)
{
	struct bio_state *state = bio_at(slot);
	if (state && is_multipath(record))
		state->passed_down = true;
	else
		release_bio(slot);
}

/* A clone's disk sees it only when it is issued. Until then it was in the volume. */
INLINE void begin_at_issue(struct io_record *record)
{
	if (!record->entered_ns)
		record->entered_ns = record->init_ns;
	if (record->init_ns)
		record->init_ns = record->issue_ns;
}

/* A walk over the bios of a multipath request that has ended, or has gone back to its volume. */
struct kept_bios {
	__u64 bio;
	__u32 left_bytes;
	__s32 status;
	bool are_done;
};

/* These return whether there is further to go. */
VERIFIED_ONCE int visit_kept_bio(REFERENCE(kept_bios) reference)
{
	struct kept_bios *kept = DEREFERENCE(reference);
	if (!kept)
		return false;
	__u32 size = READ(AS(bio, kept->bio), bi_iter.bi_size);
	int slot = find_bio(kept->bio);
	struct bio_state *state = bio_at(slot);
	if (size > kept->left_bytes)
		return false;
	if (state && !kept->are_done)
		state->passed_down = false;
	else if (state && state->role == ROLE_VOLUME && !state->passed_down && kept->status)
		send_bio(state, true, kept->status);
	if (kept->are_done)
		release_bio(slot);
	kept->left_bytes -= size;
	kept->bio = (__u64)READ(AS(bio, kept->bio), bi_next);
	if (kept->bio && !may_visit_in_interrupt()) {
		count_loss(LOSS_PARTS);
		return false;
	}
	return kept->bio != 0;
}

VERIFIED_ONCE int visit_kept_stride(REFERENCE(kept_bios) kept)
{
	BOUNDED_LOOP(step, BIO_STRIDE)
	{
		if (!visit_kept_bio(kept))
			return false;
	}
	return true;
}

/* No tracepoint fires for each bio of a request. */
VERIFIED_ONCE int visit_kept_bios(__u64 first_bio, __u32 bytes, __s32 status, bool are_done)
{
	struct kept_bios kept = { first_bio, bytes, status, are_done };
	REFERENCE(kept_bios) reference = BEGIN_REFERENCE(&kept);
	BOUNDED_LOOP(stride, BIO_STRIDE)
	{
		if (!visit_kept_stride(reference))
			break;
	}
	END_REFERENCE(reference, &kept);
	return 0;
}

INLINE void end_multipath_bios(const __u64 *arguments, bool twin)
{
	__u64 bio = address_of(AS(request, arguments[0])->bio);
	if (bio && (!twin || find_bio(bio) >= 0))
		visit_kept_bios(bio, arguments[2], arguments[1], true);
}

/* Its bios may have been freed by now, so the first is found by its address alone. */
VERIFIED_ONCE int return_to_volume(__u64 first_bio, __u64 issue_ns)
{
	struct bio_state *state = bio_at(find_bio(first_bio));
	if (state && state->passed_down && state->init_ns <= issue_ns) {
		state->role = ROLE_VOLUME;
		state->passed_down = false;
	}
	return 0;
}
