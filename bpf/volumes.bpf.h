/* Follows a bio that dm or md made back to the one that entered the volume. */
#pragma once

#include "end_io.bpf.h"
#include "tables.bpf.h"

#define MAX_HOPS 6

struct volume_walk {
	__u64 bio;
	__u64 sector; /* on the upper device, of the lowest bio's first byte */
};

/* Moves to the bio that this one was made for, or to 0. */
VERIFIED_ONCE int step_to_upper_bio(struct volume_walk *walk, enum end_io end_io)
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

/* Gives `state` the origin of the volume's bio that `address` stands for. False if there is none.
 */
VERIFIED_ONCE int inherit_from_volume(struct bio_state *state, __u64 address, enum end_io end_io)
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
			upper->passed_down = true;
			state->origin = upper->origin;
			state->entered_ns = upper->entered_ns ? upper->entered_ns : upper->init_ns;
			if (state->size != upper->size)
				advance_origin(&state->origin, upper, walk.sector);
			return true;
		}
		end_io = end_io_of((__u64)READ(AS(bio, walk.bio), bi_end_io));
	}
	return false;
}
