-- The present format, without the tables and views that are made from the .def files.
-- The views disk_io, disk_io_part, file_io, file_io_link, io_wait, io_wait_link and trace_info are
-- public; all else is private.
-- Times are nanoseconds since the trace began. Unknown is NULL. Text is valid UTF-8.

CREATE TABLE info (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE mark (id INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL, text TEXT NOT NULL);

-- Disks and volumes. backing_disk names the disk that holds a loop device's file.
CREATE TABLE device (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, is_disk INTEGER NOT NULL,
    size_bytes INTEGER, model TEXT, scheduler TEXT, backing_disk TEXT
);

-- One figure of /proc/diskstats beside the trace's own. slack is how far the kernel's figure
-- moved while the recording was starting or stopping, when an I/O may fall on either side.
CREATE TABLE reconciliation (
    disk INTEGER NOT NULL, position INTEGER NOT NULL, figure TEXT NOT NULL,
    kernel INTEGER, traced INTEGER NOT NULL, slack INTEGER NOT NULL,
    PRIMARY KEY (disk, position)
) WITHOUT ROWID;

-- The recorder's memory is bounded, so equal rows of process, thread, file, stack and trait may
-- repeat under other ids. Group by value, never by id.
-- A thread has a row for each title. Where its command_line is NULL, its process's applies.
CREATE TABLE thread (id INTEGER PRIMARY KEY, tid INTEGER, name TEXT, command_line TEXT);

-- One name of a file. Its other names, from links, renames and containers, have the same identity.
CREATE TABLE file (
    id INTEGER PRIMARY KEY, path TEXT, extension TEXT, mount TEXT, identity INTEGER,
    container_path TEXT
);

CREATE TABLE deletion (identity INTEGER PRIMARY KEY);

CREATE TABLE stack (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

-- The columns that have few values. completed is 1 if the completion was seen.
CREATE TABLE trait (
    id INTEGER PRIMARY KEY, disk INTEGER, volume INTEGER, io_type TEXT, priority TEXT, flags TEXT,
    error TEXT, state TEXT NOT NULL, completed INTEGER NOT NULL,
    attribution TEXT, kind TEXT, io_mode TEXT, reason TEXT, culprit_work TEXT, relation TEXT,
    interface TEXT
);

-- Every name of a row but its file, so that a row needs one reference for all of them. Files are
-- apart because each thread may use each file. submitter is a process; for a wait it is `via`.
CREATE TABLE context (
    id INTEGER PRIMARY KEY, trait INTEGER NOT NULL, process INTEGER, thread INTEGER,
    submitter INTEGER, stack INTEGER, culprit INTEGER, culprit_thread INTEGER, culprit_file INTEGER
);

-- Rows exist only for a request of several parts, whose own names are then its earliest part's.
-- before_bytes is the size of the earlier parts: dividing at those bounds loses no remainder.
CREATE TABLE part (
    io INTEGER NOT NULL, before_bytes INTEGER NOT NULL, context INTEGER NOT NULL, file INTEGER,
    size_bytes INTEGER NOT NULL, offset_bytes INTEGER, file_offset_bytes INTEGER,
    PRIMARY KEY (io, before_bytes)
) WITHOUT ROWID;

-- Aggregates of disk_io_part for each context, committed together with the rows that they cover.
-- Each is NULL where all its values are. timed counts the rows that have an io_time.
CREATE TABLE total (
    context INTEGER PRIMARY KEY, count INTEGER NOT NULL, merged INTEGER NOT NULL,
    timed INTEGER NOT NULL, size_bytes INTEGER, io_time_ns INTEGER, io_time_max_ns INTEGER,
    service_ns INTEGER, busy_ns INTEGER
);

-- The same for each context and file, which is 0 for none. It leaves out the requests in the ranges
-- of file_total_gap: where nearly every I/O has a file of its own, totals would only repeat the rows.
CREATE TABLE file_total (
    context INTEGER NOT NULL, file INTEGER NOT NULL, count INTEGER NOT NULL, merged INTEGER NOT NULL,
    timed INTEGER NOT NULL, size_bytes INTEGER, io_time_ns INTEGER, io_time_max_ns INTEGER,
    service_ns INTEGER, busy_ns INTEGER, PRIMARY KEY (file, context)
) WITHOUT ROWID;

CREATE TABLE file_total_gap (first_io INTEGER PRIMARY KEY, last_io INTEGER NOT NULL);

-- A run of requests. longest_ns is the longest time from an init to the time of its row.
CREATE TABLE segment (
    first_io INTEGER PRIMARY KEY, last_io INTEGER NOT NULL, first_ns INTEGER NOT NULL,
    last_ns INTEGER NOT NULL, longest_ns INTEGER NOT NULL, merged_count INTEGER
);

-- The totals of a segment, without its merged requests. A segment has them for all of its contexts,
-- or for none. latencies has a little-endian 16-bit count for each step from first_step, and
-- offset_bits a bit for each cell: see src/store/histograms.h.
CREATE TABLE segment_total (
    segment INTEGER NOT NULL, context INTEGER NOT NULL, count INTEGER NOT NULL,
    merged INTEGER NOT NULL, timed INTEGER NOT NULL, size_bytes INTEGER, io_time_ns INTEGER,
    io_time_max_ns INTEGER, service_ns INTEGER, busy_ns INTEGER, peak_depth INTEGER,
    first_step INTEGER, offset_count INTEGER, min_bytes INTEGER, max_bytes INTEGER,
    first_offset_io INTEGER, last_offset_io INTEGER, first_bytes INTEGER, last_bytes INTEGER,
    latencies BLOB, offset_bits BLOB, PRIMARY KEY (segment, context)
) WITHOUT ROWID;

-- A run of segments.
CREATE TABLE rollup (
    first_io INTEGER PRIMARY KEY, last_io INTEGER NOT NULL, first_ns INTEGER NOT NULL,
    last_ns INTEGER NOT NULL, longest_ns INTEGER NOT NULL, merged_count INTEGER
);

-- All the totals of a rollup, or none. Merged requests are summed apart, each as a whole under the
-- context of its earliest part. The key comes first, or SQLite 3.40's integrity_check finds NULLs
-- that are not there.
CREATE TABLE rollup_total (
    rollup INTEGER NOT NULL, context INTEGER NOT NULL, of_merged INTEGER NOT NULL,
    count INTEGER NOT NULL, merged INTEGER NOT NULL, timed INTEGER NOT NULL, size_bytes INTEGER,
    io_time_ns INTEGER, io_time_max_ns INTEGER, service_ns INTEGER, busy_ns INTEGER,
    PRIMARY KEY (rollup, context, of_merged)
) WITHOUT ROWID;

-- The requests that a call caused or waited for.
CREATE TABLE link (
    call INTEGER NOT NULL, io INTEGER NOT NULL, caused INTEGER, waited INTEGER, caused_bytes INTEGER,
    PRIMARY KEY (call, io)
) WITHOUT ROWID;

-- The requests that a wait needed, and those of its culprit.
CREATE TABLE wait_link (
    wait INTEGER NOT NULL, io INTEGER NOT NULL, awaited INTEGER NOT NULL, PRIMARY KEY (wait, io)
) WITHOUT ROWID;

CREATE TABLE note (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE annotation (io INTEGER PRIMARY KEY, note INTEGER NOT NULL);

-- A row of annotation is the note of every part of its request. Where the parts do not agree, the
-- request has no row there, and each part that has a note has one here.
CREATE TABLE part_annotation (
    io INTEGER NOT NULL, before_bytes INTEGER NOT NULL, note INTEGER NOT NULL,
    PRIMARY KEY (io, before_bytes)
) WITHOUT ROWID;

CREATE VIEW file_io_link AS SELECT call AS call_id, io AS io_id, caused, waited, caused_bytes
FROM link;

CREATE VIEW io_wait_link AS SELECT wait AS wait_id, io AS io_id, awaited FROM wait_link;

CREATE VIEW trace_info AS SELECT key, value FROM info;
