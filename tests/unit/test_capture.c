/* The parts of capture that need no kernel. */
#include <linux/bpf.h>

#include "base/cleanup.h"
#include "capture/block_devices.h"
#include "capture/decoder.h"
#include "capture/part_builder.h"
#include "capture/ring.h"
#include "capture/runtime_files.h"
#include "capture/stacks/address_space.h"
#include "capture/stacks/frames.h"
#include "capture/symbols/function_name.h"
#include "support.h"

static void read_mounts(struct mounts *mounts, const char *mountinfo, int64_t now_ns)
{
	AUTO_FREE char *copy = strdup(mountinfo);
	OK(mounts_update(mounts, copy, now_ns));
}

static const char *point_of(const struct mounts *mounts, const char *path, int64_t time_ns)
{
	const struct mount *mount = mounts_find(mounts, KERNEL_DEVICE(8, 1), path, time_ns);
	return mount ? mount->point : "none";
}

TEST(a_file_is_named_by_the_widest_mount_that_shows_it)
{
	struct mounts mounts = { 0 };
	read_mounts(&mounts,
		    "20 1 8:1 /home/a /with\\040space rw - ext4 /dev/sda1 rw\n"
		    "21 1 8:1 /home /all rw - ext4 /dev/sda1 rw\n"
		    "22 21 0:30 / /all/a/hidden rw - tmpfs none rw\n"
		    "23 21 0:31 / /all/b rw - tmpfs none rw\n",
		    10);
	mounts_confirm(&mounts, 30);
	ck_assert_str_eq(point_of(&mounts, "/home/a/f", 20), "/all");
	ck_assert_str_eq(point_of(&mounts, "/home/a/hidden/f", 20), "/with space");
	ck_assert_str_eq(point_of(&mounts, "/home/b/f", 20), "none");
	ck_assert_str_eq(point_of(&mounts, "/homely/f", 20), "none");
	mounts_free(&mounts);
}

TEST(a_name_gets_the_mount_of_its_time_or_none)
{
	struct mounts mounts = { 0 };
	read_mounts(&mounts, "20 1 8:1 / /first rw - ext4 /dev/sda1 rw\n", 10);
	mounts_confirm(&mounts, 20);
	read_mounts(&mounts, "20 1 8:1 / /second rw - ext4 /dev/sda1 rw\n", 30);
	mounts_confirm(&mounts, 40);
	read_mounts(&mounts, "", 50);
	ck_assert_str_eq(point_of(&mounts, "/f", 15), "/first");
	ck_assert_str_eq(point_of(&mounts, "/f", 25), "none");
	ck_assert_str_eq(point_of(&mounts, "/f", 45), "/second");
	ck_assert_str_eq(point_of(&mounts, "/f", 55), "none");
	mounts_free(&mounts);
}

static struct error *sum_record(void *sum, const void *record)
{
	*(uint32_t *)sum += *(const uint32_t *)record;
	return NULL;
}

TEST(a_ring_skips_discarded_records_and_stops_at_a_busy_one_or_its_marked_end)
{
	/* Each is a header of two words, and four bytes of data padded to eight. */
	uint32_t records[4][4] = { { 4, 0, 1 },
				   { 4 | BPF_RINGBUF_DISCARD_BIT, 0, 10 },
				   { 4 | BPF_RINGBUF_BUSY_BIT, 0, 100 },
				   { 4, 0, 1000 } };
	unsigned long consumer = 0, producer = 3 * sizeof(*records);
	struct ring ring = { .size = sizeof(records),
			     .consumer = &consumer,
			     .producer = &producer,
			     .data = (const char *)records };
	ring_mark_end(&ring);
	producer = sizeof(records);
	uint32_t sum = 0;
	bool reached = true;
	OK(ring_read(&ring, sum_record, &sum, &reached));
	EXPECT_EQUAL(sum, 1);
	EXPECT_EQUAL(reached, false);
	EXPECT_EQUAL(consumer, 2 * sizeof(*records));

	records[2][0] = 4;
	reached = true;
	OK(ring_read(&ring, sum_record, &sum, &reached));
	EXPECT_EQUAL(sum, 101);
	EXPECT_EQUAL(reached, true);
	EXPECT_EQUAL(consumer, 3 * sizeof(*records));
}

TEST(container_ids_are_found_in_each_runtimes_cgroups)
{
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	ck_assert_str_eq(container_of_cgroup("/docker/" ID).text, "0123456789ab");
	ck_assert_str_eq(container_of_cgroup("/machine.slice/libpod-" ID ".scope/container").text,
			 "0123456789ab");
	ck_assert_str_eq(container_of_cgroup("/kubepods/pod1f-2e/cri-containerd-" ID ".scope").text,
			 "0123456789ab");
	ck_assert_str_eq(container_of_cgroup("/user.slice/" ID "0").text, "");
}

/* A bio of 16 KiB with two dirtiers, and after it a piece whose record was lost. */
TEST(a_request_is_divided_and_keeps_its_lost_bytes)
{
	struct part_builder builder;
	part_builder_init(&builder);
	OK(part_builder_take_owner(&builder, &(struct owner_record){ RECORD_OWNER, BY_DIRTIER, 7, 1,
								     1, .size = 12288 }));
	OK(part_builder_take_owner(&builder,
				   &(struct owner_record){ RECORD_OWNER, BY_DIRTIER, 7, 2, 2,
							   .size = 53248, .from_bytes = 12288 }));
	struct probe_origin origin = { .file = 3,
				       .owner_list = 7,
				       .file_offset = 8192,
				       .attribution = BY_SEVERAL,
				       .contiguous = true };
	OK(part_builder_take_piece(
		&builder, &(struct piece_record){ RECORD_PIECE, 16384, 99, 1, 100, origin }));
	struct request request = request_blank();
	request.size_bytes = 20480;
	OK(part_builder_build(&builder, &request, &origin, 99));
	const int64_t expected[][4] = { { 1, 4096, 51200, 8192 },
					{ 2, 12288, 55296, 12288 },
					{ 0, 4096, UNKNOWN, UNKNOWN } };
	EXPECT_EQUAL(request.part_count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		EXPECT_EQUAL(request.parts[i].origin.process, expected[i][0]);
		EXPECT_EQUAL(request.parts[i].size_bytes, expected[i][1]);
		EXPECT_EQUAL(request.parts[i].offset_bytes, expected[i][2]);
		EXPECT_EQUAL(request.parts[i].file_offset_bytes, expected[i][3]);
	}
	free(request.parts);
	part_builder_free(&builder);
}

/* Pieces of two files, in any order. A part is a longest run of one file's blocks. */
LOOP_TEST(parts_tile_their_request, 200)
{
	uint64_t seed = _i;
	enum {
		BLOCKS = 12
	};
	uint32_t files[BLOCKS];
	struct part pieces[BLOCKS];
	size_t run_count = 0;
	for (size_t i = 0; i < BLOCKS; i++) {
		files[i] = i < 2 ? 1 + i : 1 + random_below(&seed, 2);
		run_count += !i || files[i] != files[i - 1];
		size_t place = random_below(&seed, i + 1);
		if (place != i)
			pieces[i] = pieces[place];
		pieces[place] =
			(struct part){ { .file = files[i] }, 512, 512 * (int64_t)i, UNKNOWN };
	}
	uint32_t first_file = pieces[0].origin.file;
	struct request request = request_blank();
	request.size_bytes = INT64_C(512) * BLOCKS;
	OK(request_set_parts(&request, pieces, BLOCKS));
	EXPECT_EQUAL(request.part_count, run_count);
	EXPECT_EQUAL(request.origin.file, first_file);
	for (const struct part *part = request.parts; part < request.parts + run_count; part++) {
		for (int64_t at = 0; at < part->size_bytes; at += 512)
			EXPECT_EQUAL(TAKE_VALUE(files[(part->offset_bytes + at) / 512], 0),
				     part->origin.file);
	}
	for (size_t i = 0; i < BLOCKS; i++)
		EXPECT_EQUAL(files[i], 0);
	free(request.parts);
}

static void expect_function(const char *symbol, const char *expected)
{
	AUTO_FREE char *name = function_name(symbol);
	ck_assert_str_eq(name, expected);
}

/* The demangled names are c++filt's. */
TEST(a_function_keeps_its_name_from_build_to_build)
{
	expect_function("pwrite@@GLIBC_2.2.5", "pwrite");
	expect_function("wal.constprop.0.isra.0", "wal");
	expect_function("wal.cold", "wal");
	expect_function("main.partition", "main.partition");
	expect_function("store.part.flush", "store.part.flush");
	expect_function("a;b", "a:b");
	expect_function("_ZN7leveldb3log6Writer9AddRecordERKNS_5SliceE.part.0",
			"leveldb::log::Writer::AddRecord(leveldb::Slice const&)");
	expect_function(
		"_ZN48_$LT$std..fs..File$u20$as$u20$std..io..Write$GT$5write17h0123456789abcdefE",
		"<std::fs::File as std::io::Write>::write");
	expect_function("_Znonsense", "_Znonsense");
}

/* Each parameter is a pair of the one before. */
TEST(a_name_that_would_not_fit_in_memory_stays_mangled)
{
	char symbol[512] = "_Z1f1pIiiE";
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *digit, *digit);
	expect_function("_Z1f1pIiiES_IS0_S0_E", "f(p<int, int>, p<p<int, int>, p<int, int> >)");
	expect_function(symbol, symbol);
}

TEST(a_mapping_replaces_only_what_it_covers)
{
	struct mapped_file *file =
		mapped_file_new(&(struct mapped_file){ 0 }, "/lib/a.so (deleted)");
	ck_assert_str_eq(file->module, "a.so");
	struct address_space *space = NULL;
	OK(address_space_map(&space, &(struct mapping){ 100, 200, 1000, file }));
	struct address_space *forked = address_space_share(space);
	OK(address_space_map(&space, &(struct mapping){ 120, 150 }));
	for (uint64_t address = 90; address < 210; address++) {
		const struct mapping *found = address_space_find(space, address);
		bool was_mapped = address >= 100 && address < 200;
		EXPECT_EQUAL(!!address_space_find(forked, address), was_mapped);
		EXPECT_EQUAL(!!found, was_mapped && (address < 120 || address >= 150));
		if (found)
			EXPECT_EQUAL(address - found->start + found->offset, address + 900);
	}
	ck_assert_ptr_null(address_space_find(space, UINT64_MAX));
	address_space_release(space);
	address_space_release(forked);
	mapped_file_release(file);
}

TEST(a_stack_too_long_for_its_text_loses_its_outer_end)
{
	static struct frames frames;
	static char name[MAX_FUNCTION_NAME + 1], text[MAX_STACK_TEXT];
	memset(name, 'x', MAX_FUNCTION_NAME);
	frames_add(&frames, "kernel", NULL);
	frames_add(&frames, NULL, NULL);
	frames_format(&frames, text);
	ck_assert_str_eq(text, "?!?;kernel!?");
	while (frames_add(&frames, "app", name))
		continue;
	size_t length = frames_format(&frames, text);
	ck_assert_mem_eq(text, "BROKEN;app!x", strlen("BROKEN;app!x"));
	ck_assert_str_eq(text + length - strlen("x;?!?;kernel!?"), "x;?!?;kernel!?");
}
