/* The keys of trace_info that code reads. A source may add others, which `info` shows as they are.
 */
#pragma once

#define INFO_COMPLETE "complete"       /* 1 once finished */
#define INFO_LOST_IOS "lost_ios"       /* requests that have no row */
#define INFO_NAME "name"	       /* the `trace` column: the file's name when it was made */
#define INFO_VERSION "version"	       /* of the ioledger that wrote it */
#define INFO_SOURCE "source"	       /* "recording", or the format imported */
#define INFO_DURATION "duration_ns"    /* the trace's last instant, as of the last commit */
#define INFO_STARTED "started_unix_ns" /* wall clock at time 0 */
#define INFO_STARTED_MONOTONIC "started_monotonic_ns" /* the host's CLOCK_MONOTONIC then */
/* Of a snapshot: the wall clock when its recording began, and the time from then to time 0. */
#define INFO_RECORDING_STARTED "recording_started_unix_ns"
#define INFO_RECORDING_OFFSET "recording_offset_ns"
#define INFO_HOST "host"
#define INFO_KERNEL "kernel"
#define INFO_OPTIONS "options"
#define INFO_STACKS "stacks"   /* kernel, fp or dwarf; absent if none were recorded */
#define INFO_FILE_IO "file_io" /* 1 if calls were recorded; else absent */
#define INFO_WAIT_THRESHOLD "wait_threshold_ns" /* absent if no waits were recorded */
#define INFO_STOP_REASON "stop_reason"
#define INFO_RECORDER_CPU "recorder_cpu_ns"	   /* the daemon's user and system time */
#define INFO_RECORDER_MEMORY "recorder_peak_bytes" /* its peak resident size */
#define INFO_EMPTY_WRITES \
	"empty_writes"		 /* carriers of a flush: counted by diskstats, but no rows */
#define INFO_NOTE_PREFIX "note." /* a sentence on how to read this trace, under any suffix */
