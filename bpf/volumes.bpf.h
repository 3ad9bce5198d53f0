/* Follows a bio that dm or md made back to the one that entered the volume. */
#pragma once

#include "end_io.bpf.h"
#include "tables.bpf.h"

#define MAX_HOPS 6

struct volume_walk {
	__u64 bio;
	__u64 sector; /* on the upper device, of the lowest bio's first byte */
};

#define VECTOR_OWNER_SLOTS 4096

/*
 * Without a volume's types, a clone still shows its original by sharing its list of pages. These
 * are the latest bios of volumes: by that list's address, and by their place in it too.
 */
__u64 vector_owners[VECTOR_OWNER_SLOTS];

INLINE __u64 vector_place(struct bio *bio)
{
	return (__u64)READ(bio, bi_iter.bi_idx) << 32 | bytes_done_in_bvec(bio);
}

#define ANY_PLACE (~0ULL)

INLINE __u64 *vector_owner_slot(struct bio *bio, __u64 place)
{
	return &vector_owners[mix(mix(0, (__u64)READ(bio, bi_io_vec)), place) >> 40 &
			      (VECTOR_OWNER_SLOTS - 1)];
}

VERIFIED_ONCE int note_vector_owner(__u64 address, bool is_whole)
{
	struct bio *bio = AS(bio, address);
	*vector_owner_slot(bio, vector_place(bio)) = address;
	if (is_whole)
		*vector_owner_slot(bio, ANY_PLACE) = address;
	return 0;
}

VERIFIED_ONCE __u64 find_vector_owner(__u64 clone, bool at_same_place)
{
	struct bio *bio = AS(bio, clone);
	struct bio_vec *vectors = READ(bio, bi_io_vec);
	__u64 owner = *vector_owner_slot(bio, at_same_place ? vector_place(bio) : ANY_PLACE);
	return vectors && owner != clone && READ(AS(bio, owner), bi_io_vec) == vectors &&
			       (!at_same_place ||
				vector_place(AS(bio, owner)) == vector_place(bio)) ?
		       owner :
		       0;
}

/* Moves to the bio that this one was made for, or to 0. */
TAKES_POINTER int step_to_upper_bio(struct volume_walk *walk, enum end_io end_io)
{
	if (!walk)
		return 0;
	__u64 private = (__u64)READ(AS(bio, walk->bio), bi_private), clone;
	switch (end_io) {
	case END_IO_DM:
		clone = ENCLOSING(walk->bio, dm_clone);
		walk->bio = READ_LAYOUT(__u64, READ_LAYOUT(__u64, clone, dm_clone_io), dm_io_bio);
		if (settings.layout.dm_clone_sector >= 0)
			walk->sector = READ_LAYOUT(__u64, clone, dm_clone_sector);
		break;
	case END_IO_DM_CRYPT:
		walk->bio = READ_LAYOUT(__u64, private, dm_crypt_bio);
		break;
	case END_IO_RAID1:
		walk->bio = READ_LAYOUT(__u64, private, raid1_bio);
		walk->sector = READ_LAYOUT(__u64, private, raid1_sector);
		break;
	case END_IO_RAID10:
		walk->bio = READ_LAYOUT(__u64, private, raid10_bio);
		walk->sector = READ_LAYOUT(__u64, private, raid10_sector);
		break;
	case END_IO_MD:
		walk->bio = READ_LAYOUT(__u64, ENCLOSING(walk->bio, md_clone), md_clone_bio);
		break;
	case END_IO_MD_FLUSH:
		/* Until 6.12 an array had one flush at a time, and its bios named their member. */
		walk->bio = settings.layout.md_flush_bio < 0 ?
				    (settings.layout.md_member_array < 0 ? 0 : private) :
				    READ_LAYOUT(__u64, READ_LAYOUT(__u64, private, md_member_array),
						md_flush_bio);
		break;
	case END_IO_CHAIN:
		walk->bio = private;
		break;
	default:
		walk->bio = 0;
	}
	return 0;
}

/* Moves an origin on to the piece of its bio that begins at `sector`. */
INLINE void advance_origin(struct probe_origin *origin, const struct bio_state *whole, __u64 sector)
{
	__u64 skipped = (sector - whole->sector) << SECTOR_SHIFT;
	if (!skipped)
		return;
	if (origin->contiguous && sector > whole->sector && skipped <= whole->size) {
		origin->file_offset += skipped;
	} else {
		origin->file_offset = NO_FILE_OFFSET;
		origin->contiguous = false;
	}
}

INLINE void inherit(struct bio_state *state, struct bio_state *upper)
{
	upper->passed_down = true;
	state->origin = upper->origin;
	state->entered_ns = upper->entered_ns ? upper->entered_ns : upper->init_ns;
}

/* Gives `state` the origin of the volume's bio that `address` stands for. False if there is none.
 */
TAKES_POINTER int inherit_from_volume(struct bio_state *state, __u64 address, enum end_io end_io)
{
	struct volume_walk walk = { address, NO_SECTOR };
	if (!state)
		return false;
	BOUNDED_LOOP(hop, MAX_HOPS)
	{
		step_to_upper_bio(&walk, end_io);
		if (!walk.bio)
			return false;
		struct bio_state *upper = bio_at(find_bio(walk.bio));
		if (upper && upper->role == ROLE_VOLUME) {
			inherit(state, upper);
			if (state->size != upper->size)
				advance_origin(&state->origin, upper, walk.sector);
			return true;
		}
		end_io = end_io_of((__u64)READ(AS(bio, walk.bio), bi_end_io));
	}
	return false;
}

/* The same without the volume's types. */
VERIFIED_ONCE int inherit_by_vectors(__u64 address)
{
	struct bio_state *state = bio_at(find_bio(address));
	__u64 owner = find_vector_owner(address, true);
	int slot = find_bio(owner);
	bool has_place = slot >= 0;
	struct bio_state *upper =
		bio_at(has_place ? slot : find_bio(find_vector_owner(address, false)));
	if (!state || !upper || upper->role != ROLE_VOLUME)
		return false;
	inherit(state, upper);
	if (!has_place)
		advance_origin(&state->origin, upper, NO_SECTOR);
	/* Such kernels report no end of a piece that was split off. */
	else if (end_io_of((__u64)READ(AS(bio, owner), bi_end_io)) == END_IO_CHAIN)
		release_bio(slot);
	return true;
}
