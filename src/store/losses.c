#include "store/losses.h"

#include <stddef.h>

/* Tables show three significant digits. */
#define MAX_REQUESTS_PER_NOTABLE_LOSS 1000

const struct loss_counter loss_counters[LOSS_COUNT] = {
	[LOSS_RING_FULL] = { "loss.ring_full", LOSES_ROWS,
			     "I/Os that completed while the ring buffer was full",
			     "raise --buffer, or write the trace to a disk that keeps up" },
	[LOSS_BIO_TABLE_FULL] = { "loss.bio_table_full", LOSES_DETAILS,
				  "bios whose init time, process and file found no room",
				  "record fewer disks with --disk", DETAIL_INIT | NAME_DETAILS,
				  true },
	[LOSS_REQUEST_TABLE_FULL] = { "loss.request_table_full", LOSES_DETAILS,
				      "requests whose issue time found no room",
				      "record fewer disks with --disk",
				      DETAIL_INIT | DETAIL_ISSUE | NAME_DETAILS, true },
	[LOSS_COMPLETION_MISSED] = { "loss.completion_missed", LOSES_DETAILS,
				     "partial rows: the kernel ran no probe at their completion",
				     NULL, DETAIL_COMPLETION, true },
	[LOSS_PARTS] = { "loss.parts", LOSES_DETAILS,
			 "pieces of merged requests whose process or file could not be kept",
			 "raise --buffer, unless the file system mixes files in one bio",
			 NAME_DETAILS, true },
	[LOSS_NAMES] = { "loss.names", LOSES_DETAILS,
			 "times that a name found its ring buffer full, or had been forgotten when it was needed",
			 "raise --buffer, unless over 100,000 files were dirty at once",
			 DETAIL_PROCESS | DETAIL_FILE },
	[LOSS_OWNERS] = { "loss.owners", LOSES_DETAILS,
			  "times that a dirtier or an fsync caller could not be noted, or was forgotten or hidden",
			  NULL, NAME_DETAILS },
	[LOSS_VOLUME_OWNERS] = { "loss.volume_owners", LOSES_DETAILS,
				 "bios that a volume made itself, which lead back to no process",
				 NULL, NAME_DETAILS, true },
	[LOSS_PROBE_SKIPPED] = { "loss.probe_skipped", LOSES_DETAILS,
				 "probe runs that the kernel skipped, with no twin probe to stand in",
				 NULL, DETAIL_INIT | DETAIL_ISSUE | NAME_DETAILS },
	[LOSS_PROBE_REENTRIES] = { "loss.probe_reentries", LOSES_NOTHING,
				   "probe runs that the kernel skipped; a twin probe stands in",
				   NULL },
	[LOSS_WAITS] = { "loss.waits", LOSES_WAITS,
			 "waits that found their ring buffer or table full, or ended with hundreds of others at once",
			 "raise --buffer or --wait-threshold" },
	[LOSS_CULPRITS] = { "loss.culprits", LOSES_WAITS,
			    "waits that have no culprit, since too many overlapped to follow each",
			    "raise --wait-threshold" },
	[LOSS_CALLS] = { "loss.calls", LOSES_CALLS,
			 "file calls that found their ring buffer or table full, or whose end was not reported",
			 "raise --buffer, or record fewer disks with --disk" },
	[LOSS_FAULTS_UNPLACED] = { "loss.faults_unplaced", LOSES_CALLS,
				   "major faults and msync calls, on any disk or none, whose mapping was being changed",
				   NULL },
	[LOSS_STACK_RING_FULL] = { "loss.stack_ring_full", LOSES_DETAILS,
				   "stacks that found their ring buffer full",
				   "raise --buffer, or use --stacks=fp or --stacks=kernel",
				   DETAIL_STACK },
	[LOSS_STACKS_FAILED] = { "loss.stacks_failed", LOSES_DETAILS,
				 "stacks that the kernel could not take, or that found no memory",
				 "check kernel.perf_event_max_stack, and that the trace's disk keeps up",
				 DETAIL_STACK },
	[LOSS_STACKS_LATE] = { "loss.stacks_late", LOSES_DETAILS,
			       "stacks that were not named in time for their row, or were forgotten before it",
			       "record fewer disks with --disk, or use --stacks=kernel",
			       DETAIL_STACK },
	[LOSS_MAPPINGS] = { "loss.mappings", LOSES_DETAILS,
			    "times that track was lost of which code processes have loaded",
			    "record while fewer programs start, or use --stacks=kernel",
			    DETAIL_STACK },
	[LOSS_BINARIES] = { "loss.binaries", LOSES_DETAILS,
			    "programs and libraries in a stack that were gone, changed or unreadable",
			    "record as root with CAP_SYS_PTRACE, and keep them in place until the recording stops",
			    DETAIL_STACK },
	[LOSS_PROCESSES] = { "loss.processes", LOSES_DETAILS,
			     "stacks of processes whose code the recorder could not list",
			     "record as root with CAP_SYS_PTRACE, in the host's pid namespace",
			     DETAIL_STACK },
};

const struct kernel_limit_text kernel_limit_texts[LIMIT_COUNT] = {
	[LIMIT_EXT4] = { "ext4",
			 "The kernel has no BTF for ext4, so journal commits have no process, nor have the pages of a dirty file that a second process maps for writing." },
	[LIMIT_XFS] = { "xfs",
			"The kernel has no BTF for XFS, so the log writes that a kernel worker makes have no process." },
	[LIMIT_BTRFS] = { "btrfs",
			  "The kernel has no BTF for btrfs, so direct and compressed I/O has no file, and calls have no disk. From Linux 6.2, a page that several processes wrote is also charged to the first." },
	[LIMIT_VOLUMES] = { "volumes",
			    "The kernel has no BTF for dm or md, so data that a volume copies, as dm-crypt does, has no process or file, and a suspended volume is not recognized." },
	[LIMIT_PARTITIONS] = { "partitions",
			       "The kernel does not tell which partition a flush was for." },
	[LIMIT_DISK_REUSE] = { "disks",
			       "The kernel cannot tell a disk from an earlier one of the same name and number." },
	[LIMIT_WAITS] = { "waits",
			  "No waits are recorded. They need a newer real-time kernel, such as Linux 6.12." },
	[LIMIT_FAULT_WAITS] = { "page_waits",
				"The kernel does not tell which file a thread is waiting for in a page fault." },
	[LIMIT_FAULTS] = { "faults",
			   "On this kernel, file I/O leaves out major faults and msync." },
	[LIMIT_IO_URING] = { "io_uring",
			     "On this kernel, file I/O leaves out the operations of io_uring." },
	[LIMIT_OVERLAY] = { "overlayfs",
			    "The kernel has no BTF for overlayfs, so its files have no container path, and file I/O leaves out calls on its directories." },
};

int64_t count_losses(const int64_t losses[LOSS_COUNT], enum loss_effect effect)
{
	int64_t count = 0;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		count += loss_counters[loss].effect == effect ? losses[loss] : 0;
	return count;
}

bool loss_is_notable(enum loss loss, int64_t count, int64_t requests)
{
	return count > 0 && (!loss_counters[loss].is_per_request ||
			     count > (requests - 1) / MAX_REQUESTS_PER_NOTABLE_LOSS);
}
