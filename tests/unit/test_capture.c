/* The parts of capture that need no kernel. */
#include "base/cleanup.h"
#include "capture/block_devices.h"
#include "capture/divider.h"
#include "capture/namer.h"
#include "capture/preemption.h"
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
	struct divider divider;
	divider_init(&divider);
	OK(divider_take_owner(
		&divider, &(struct owner_record){ RECORD_OWNER, BY_DIRTIER, 7, 1, 1, 0, 12288 }));
	OK(divider_take_owner(&divider, &(struct owner_record){ RECORD_OWNER, BY_DIRTIER, 7, 2, 2,
								12288, 65536 }));
	struct probe_origin origin = { .file = 3,
				       .division = 7,
				       .file_offset = 8192,
				       .attribution = BY_SEVERAL,
				       .contiguous = true };
	OK(divider_take_piece(&divider,
			      &(struct piece_record){ RECORD_PIECE, 16384, 99, 1, 100, origin }));
	struct request request = request_blank();
	request.size_bytes = 20480;
	OK(divider_divide(&divider, &request, &origin, 99));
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
	divider_free(&divider);
}

TEST(only_some_kernels_preempt_probes)
{
	const char *dynamic = "#1 SMP PREEMPT_DYNAMIC Debian";
	ck_assert(!preempts_probes("6.12.1-amd64", dynamic, "preempt=full"));
	ck_assert(preempts_probes("6.12.1-rt-amd64", "#1 SMP PREEMPT_RT Debian", "preempt=none"));
	ck_assert(preempts_probes("7.0.0", dynamic, "quiet\n"));
	ck_assert(preempts_probes("10.1.0", "#1 SMP PREEMPT Tue", "preempt=none"));
	ck_assert(!preempts_probes("7.3.0", dynamic, "quiet preempt=none\n"));
	ck_assert(!preempts_probes("7.3.0", dynamic, "preempt=voluntary -- preempt=full"));
	ck_assert(preempts_probes("7.3.0", dynamic, "preempt=none preempt=lazy"));
	ck_assert(preempts_probes("7.3.0", dynamic, "x.preempt=none -- preempt=none"));
}
