/* What a bio carries: its kind, and the file and range if it has one. */
#pragma once

#include "end_io.bpf.h"
#include "partitions.bpf.h"
#include "rings.bpf.h"

struct content {
	__u64 inode;
	__u64 dentry; /* the link that was opened, if known */
	__u64 call;   /* the kiocb of direct I/O, if known */
	__s64 from_bytes, to_bytes;
	__u8 kind, io_mode;
	bool contiguous;
	bool scattered; /* its pages may be of any offsets, and of several files */
};

INLINE void set_range(struct content *content, __s64 from_bytes, __u32 size)
{
	content->from_bytes = from_bytes;
	content->to_bytes = from_bytes + size;
	content->contiguous = true;
}

INLINE bool is_write(__u32 opf)
{
	return (opf & REQ_OP_MASK) != REQ_OP_READ;
}

INLINE enum io_mode cached_mode(__u32 opf)
{
	if (is_write(opf))
		return MODE_WRITEBACK;
	return opf & REQ_FLAG(RAHEAD) ? MODE_READAHEAD : MODE_BUFFERED;
}

INLINE void set_direct(struct content *content, __u64 inode)
{
	content->inode = inode;
	content->kind = KIND_DATA;
	content->io_mode = MODE_DIRECT;
}

/* Returns the file offset at which the call began. */
INLINE __s64 set_direct_call(struct content *content, __u64 kiocb)
{
	struct word_pair call = READ_PAIR(kiocb, kiocb, ki_filp, ki_pos);
	struct word_pair file = READ_PAIR(file, call.first, f_inode, f_path.dentry);
	set_direct(content, file.first);
	content->call = kiocb;
	/* Until 6.5, a file that overlayfs opens has the overlay's path and the real inode. */
	content->dentry =
		(__u64)READ(AS(dentry, file.second), d_inode) == content->inode ? file.second : 0;
	return call.second;
}

/* Newer kernels add a bio to its call's size only after submitting it. No type shows which do. */
bool direct_size_lags;

TAKES_POINTER int read_iomap_direct(struct content *content, __u64 address, __u64 dio, __u32 size)
{
	struct bio *bio = AS(bio, address);
	__u64 call = READ_LAYOUT(__u64, dio, iomap_dio_iocb);
	if (!content || !call)
		return 0;
	__s64 began = set_direct_call(content, call);
	/* The running size marks this bio only while the caller is still submitting. */
	if (in_kernel_thread())
		return 0;
	__s64 done = READ_LAYOUT(__s64, dio, iomap_dio_size), mark = began + done;
	__u64 block_mask = READ(AS(inode, content->inode), i_sb, s_blocksize) - 1;
	if (!direct_size_lags && size > block_mask && done < size)
		direct_size_lags = true;
	bool begins_at_mark = direct_size_lags || settings.layout.simple_dio_bio >= 0;
	/* Zeroes that pad a write out to whole blocks are never counted, and lie on either side. */
	if (size <= block_mask) {
		struct block_device *device = bios_name_partitions() ?
						      READ(bio, bi_bdev) :
						      READ(AS(inode, content->inode), i_sb, s_bdev);
		__u64 on_device = (READ(bio, bi_iter.bi_sector) - start_sector_of(device))
				  << SECTOR_SHIFT;
		if ((on_device ^ (begins_at_mark ? mark : mark - size)) & block_mask)
			begins_at_mark = !begins_at_mark;
	}
	set_range(content, begins_at_mark ? mark : mark - size, size);
	return 0;
}

/* From 7.3 a small direct I/O is one bio, inside a struct that holds the call. */
INLINE void read_simple_direct(struct content *content, struct bio *bio)
{
	__u64 call =
		READ_LAYOUT(__u64, ENCLOSING(address_of(bio), simple_dio_bio), simple_dio_iocb);
	set_range(content, set_direct_call(content, call), bio->bi_iter.bi_size);
}

#define CALLER_FRAMES 16

__u64 simple_direct_pool;

/* A synchronous one shares its end_io with other users, so its pool is learned from the stack. */
static __attribute__((noinline)) int learn_simple_direct_pool(void *context, __u64 pool)
{
	__u64 frames[CALLER_FRAMES] = { 0 };
	bpf_get_stack(context, frames, sizeof(frames), 0);
	BOUNDED_LOOP(i, CALLER_FRAMES)
	{
		if (learn_end_io(frames[i]) == CALLER_SIMPLE_DIRECT)
			simple_direct_pool = pool;
	}
	return 0;
}

INLINE bool is_from_simple_direct_pool(const __u64 *arguments, struct bio *bio)
{
	__u64 pool = address_of(bio->bi_pool);
	if (settings.layout.simple_dio_bio < 0 || !pool)
		return false;
	if (!simple_direct_pool && bio->bi_pool->front_pad == (__u32)settings.layout.simple_dio_bio)
		learn_simple_direct_pool((void *)arguments, pool);
	return pool == simple_direct_pool;
}

struct page_place {
	__u64 folio, mapping;
	__s64 file_offset;
};

/* Where byte `offset` of a bio_vec lies. A bio_vec can span pages, and folios. */
TAKES_POINTER int locate_byte(struct page_place *place, __u64 vector, __u32 offset,
			      enum end_io end_io)
{
	if (!place)
		return 0;
	const __u64 page_bytes = bpf_core_type_size(struct page);
	offset += READ(AS(bio_vec, vector), bv_offset);
	__u64 page = (__u64)READ(AS(bio_vec, vector), bv_page) +
		     (offset >> settings.page_shift) * page_bytes;
	place->folio = head_page(page);
	place->mapping = (__u64)READ(AS(page, place->folio), mapping);
	/* In these writes a page of no file is fscrypt's bounce page, which points to the real one.
	 */
	if (!place->mapping && (end_io == END_IO_MAY_ENCRYPT || end_io == END_IO_F2FS_WRITE)) {
		page = READ(AS(page, place->folio), private);
		place->folio = head_page(page);
		place->mapping = (__u64)READ(AS(page, place->folio), mapping);
	}
	__u64 index = page_index(place->folio) + (page - place->folio) / page_bytes;
	place->file_offset =
		(index << settings.page_shift) + (offset & ((1U << settings.page_shift) - 1));
	return 0;
}

/* A user's buffer may map any file. Only a page that is itself under I/O names the bio's. */
INLINE bool under_io(__u64 flags, __u32 opf)
{
	if (is_write(opf))
		return flags & PAGE_FLAG(writeback);
	return (flags & (PAGE_FLAG(locked) | PAGE_FLAG(uptodate))) == PAGE_FLAG(locked);
}

/* 0 unless the folio is in a page cache. Slab and driver pages keep other things in `mapping`. */
INLINE __u64 inode_of_folio(const struct page_place *place, __u64 flags, __u32 opf)
{
	if (place->mapping & 3 ||
	    !(under_io(flags, opf) || flags & (PAGE_FLAG(lru) | PAGE_FLAG(private))))
		return 0;
	struct inode *inode = READ(AS(address_space, place->mapping), host);
	return inode && (__u64)READ(inode, i_mapping) == place->mapping ? (__u64)inode : 0;
}

/* Blocks that are neighbours on the disk need not be in the file, nor be of one file. */
TAKES_POINTER int check_last_page(struct content *content, __u64 address, __u64 mapping,
				  enum end_io end_io)
{
	struct bio *bio = AS(bio, address);
	__u32 vector_count = READ(bio, bi_vcnt);
	if (!content || !vector_count)
		return 0;
	__u64 vector = (__u64)READ(bio, bi_io_vec) +
		       (vector_count - 1) * bpf_core_type_size(struct bio_vec);
	struct page_place last = { 0 };
	locate_byte(&last, vector, READ(AS(bio_vec, vector), bv_len) - 1, end_io);
	/* f2fs puts whatever is written next into one bio, so its ends say nothing of its middle.
	 */
	content->scattered = last.mapping != mapping || last.file_offset + 1 != content->to_bytes ||
			     end_io == END_IO_F2FS_WRITE;
	return 0;
}

/* ext4 reads directories ahead just as a reader of the device node does, if there is one. */
INLINE enum io_kind device_cache_kind(struct block_device *device, enum end_io end_io)
{
	if (!device_is_mounted(device))
		return KIND_RAW;
	return end_io == END_IO_READAHEAD && device_openers(device) > 1 ? KIND_UNKNOWN :
									  KIND_METADATA;
}

TAKES_POINTER int read_pages(struct content *content, __u64 address, enum end_io end_io)
{
	struct bio *bio = AS(bio, address);
	__u64 vectors = (__u64)READ(bio, bi_io_vec);
	if (!content || !vectors)
		return 0;
	__u32 opf = READ(bio, bi_opf);
	struct page_place first = { 0 };
	locate_byte(&first,
		    vectors + READ(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec),
		    bytes_done_in_bvec(bio), end_io);
	__u64 flags = page_flags(first.folio);
	if (flags & PAGE_FLAG(swapbacked) && under_io(flags, opf)) {
		content->kind = KIND_SWAP;
		content->io_mode = MODE_SWAP;
		return 0;
	}
	struct inode *inode = AS(inode, inode_of_folio(&first, flags, opf));
	__u32 type = inode ? READ(inode, i_mode) & S_IFMT : 0;
	if (type == S_IFBLK && end_io != END_IO_WAIT) {
		content->kind = device_cache_kind(device_of_inode((__u64)inode), end_io);
		if (content->kind != KIND_RAW)
			return 0;
	} else if (type && (under_io(flags, opf) || end_io == END_IO_BUFFER_HEAD)) {
		content->kind = type == S_IFREG ? KIND_DATA : KIND_METADATA;
	} else {
		/* A small synchronous transfer to a device node: a bio on the stack, of user pages.
		 */
		if (end_io == END_IO_WAIT && first.mapping && !READ(bio, bi_pool)) {
			content->kind = KIND_RAW;
			content->io_mode = MODE_DIRECT;
		}
		return 0;
	}
	content->inode = (__u64)inode;
	content->io_mode = cached_mode(opf);
	set_range(content, first.file_offset, READ(bio, bi_iter.bi_size));
	return check_last_page(content, address, first.mapping, end_io);
}

#define MAX_ENCRYPTED_VECTORS 256

/* Newer kernels queue only an encrypted copy of a write, and have by then stepped past its bytes.
 */
TAKES_POINTER int read_encrypted_copy(struct content *content, __u64 source, __u32 size)
{
	struct bio *bio = AS(bio, source);
	const __u64 vector_bytes = bpf_core_type_size(struct bio_vec);
	__u64 vectors = (__u64)READ(bio, bi_io_vec);
	__u64 vector = vectors + READ(bio, bi_iter.bi_idx) * vector_bytes;
	__u32 done = bytes_done_in_bvec(bio), left = size;
	if (!content || (!done && vector == vectors))
		return 0;
	if (!done)
		done = READ(AS(bio_vec, vector -= vector_bytes), bv_len);
	struct page_place first = { 0 }, last = { 0 };
	locate_byte(&last, vector, done - 1, END_IO_OTHER);
	BOUNDED_LOOP(i, MAX_ENCRYPTED_VECTORS)
	{
		if (left <= done || vector == vectors)
			break;
		left -= done;
		done = READ(AS(bio_vec, vector -= vector_bytes), bv_len);
	}
	__u64 flags = page_flags(last.folio);
	__u64 inode =
		under_io(flags, REQ_OP_WRITE) ? inode_of_folio(&last, flags, REQ_OP_WRITE) : 0;
	if (left > done || !inode)
		return 0;
	locate_byte(&first, vector, done - left, END_IO_OTHER);
	content->kind = KIND_DATA;
	content->io_mode = MODE_WRITEBACK;
	if (first.mapping != last.mapping || first.file_offset + size != last.file_offset + 1) {
		count_loss(LOSS_PARTS);
		return 0;
	}
	content->inode = inode;
	set_range(content, first.file_offset, size);
	return 0;
}

/* btrfs wraps each bio, and keeps the real completion function in the wrapper. */
TAKES_POINTER int read_btrfs(struct content *content, __u64 address)
{
	__u64 wrapper = ENCLOSING(address, btrfs_bio_bio), whole = wrapper;
	if (!content || !wrapper)
		return false;
	/* A piece split off at a stripe's end leaves completion to the whole. */
	if (!READ_LAYOUT(__u64, wrapper, btrfs_bio_end_io))
		whole = READ_LAYOUT(__u64, wrapper, btrfs_bio_private);
	enum end_io end_io = end_io_of(READ_LAYOUT(__u64, whole, btrfs_bio_end_io));
	/* Before 6.3 the wrapper has no inode, and its private data does. */
	__u64 private = READ_LAYOUT(__u64, whole, btrfs_bio_private);
	__u64 inode = READ_LAYOUT(__u64, wrapper, btrfs_bio_inode);
	inode = inode ? inode + settings.layout.btrfs_vfs_inode : 0;
	if (end_io == END_IO_BTRFS_DIRECT) {
		set_direct(content,
			   inode ? inode : READ_LAYOUT(__u64, private, btrfs_direct_inode));
		set_range(content, READ_LAYOUT(__s64, wrapper, btrfs_bio_offset),
			  READ(AS(bio, address), bi_iter.bi_size));
		content->call = inode ? READ_LAYOUT(__u64, private, iomap_dio_iocb) : 0;
		return true;
	}
	if (end_io != END_IO_BTRFS_COMPRESSED)
		return false;
	__u64 extent = inode ? ENCLOSING(whole, btrfs_compressed_bio) : private;
	content->inode = inode ? inode : READ_LAYOUT(__u64, extent, btrfs_compressed_inode);
	content->kind = KIND_DATA;
	content->io_mode = cached_mode(READ(AS(bio, address), bi_opf));
	set_range(content, READ_LAYOUT(__s64, extent, btrfs_compressed_start),
		  READ_LAYOUT(__u32, extent, btrfs_compressed_length));
	content->contiguous = false;
	return true;
}

/* Direct I/O is tested for first, since its pages say nothing of its file. */
INLINE void read_content(struct content *content, struct bio *bio, enum end_io end_io)
{
	__u64 address = address_of(bio), private = address_of(bio->bi_private);
	__u32 opf = bio->bi_opf;
	if (end_io == END_IO_BUFFER_HEAD) {
		enum end_io inner = end_io_of(READ_LAYOUT(__u64, private, buffer_end_io));
		end_io = inner == END_IO_JBD2 ? inner : end_io;
	} else if (end_io == END_IO_BTRFS_MIRROR) {
		address = READ_LAYOUT(__u64, READ_LAYOUT(__u64, private, btrfs_stripe_context),
				      btrfs_context_bio);
		end_io = END_IO_BTRFS;
	}
	if (end_io == END_IO_SWAP || opf & REQ_FLAG(SWAP)) {
		content->kind = KIND_SWAP;
		content->io_mode = MODE_SWAP;
	} else if (end_io == END_IO_JBD2 || end_io == END_IO_XFS_LOG) {
		content->kind = KIND_JOURNAL;
	} else if (end_io == END_IO_XFS_METADATA || opf & REQ_FLAG(META)) {
		content->kind = KIND_METADATA;
	} else if (end_io == END_IO_IOMAP_DIRECT) {
		read_iomap_direct(content, address, private, bio->bi_iter.bi_size);
	} else if (end_io == END_IO_SIMPLE_DIRECT) {
		read_simple_direct(content, bio);
	} else if (end_io == END_IO_LEGACY_DIRECT) {
		set_direct(content, READ_LAYOUT(__u64, private, legacy_dio_inode));
		content->call = READ_LAYOUT(__u64, private, legacy_dio_iocb);
	} else if (end_io == END_IO_ENCRYPTED_COPY) {
		read_encrypted_copy(content, private, bio->bi_iter.bi_size);
	} else if (end_io == END_IO_RAW_DIRECT) {
		content->kind = KIND_RAW;
		content->io_mode = MODE_DIRECT;
	} else if (!(end_io == END_IO_BTRFS && read_btrfs(content, address))) {
		read_pages(content, address, end_io);
	}
}
