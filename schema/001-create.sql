-- Format 1. The views disk_io, disk_io_part, file_io, file_io_link and trace_info are public;
-- all else is private.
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

-- The recorder's memory is bounded, so from here to context equal rows may repeat under other
-- ids. Group by value, never by id.
CREATE TABLE process (
    id INTEGER PRIMARY KEY, pid INTEGER, name TEXT, command_line TEXT, parent TEXT,
    user TEXT, cgroup TEXT, container TEXT
);

CREATE TABLE thread (id INTEGER PRIMARY KEY, tid INTEGER, name TEXT);

-- One name of a file. Its other names, from links and renames, have the same identity.
CREATE TABLE file (
    id INTEGER PRIMARY KEY, path TEXT, extension TEXT, mount TEXT, identity INTEGER
);

CREATE TABLE deletion (identity INTEGER PRIMARY KEY);

CREATE TABLE stack (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

-- The columns that have few values. completed is 1 if the completion was seen.
CREATE TABLE trait (
    id INTEGER PRIMARY KEY, disk INTEGER, volume INTEGER, io_type TEXT, priority TEXT, flags TEXT,
    error TEXT, state TEXT NOT NULL, completed INTEGER NOT NULL,
    attribution TEXT, kind TEXT, io_mode TEXT
);

-- All that is not a measure, so that an I/O needs one reference. submitter is a process.
CREATE TABLE context (
    id INTEGER PRIMARY KEY, trait INTEGER NOT NULL, process INTEGER, thread INTEGER,
    submitter INTEGER, file INTEGER, stack INTEGER
);

-- One request. time_ns never falls as id rises. It is the completion; the trace's end for an
-- unfinished request; else the last time seen. Earlier times count back from it, which is shorter.
-- disk repeats the trait's, so that one disk's rows can be found without a join.
CREATE TABLE io (
    id INTEGER PRIMARY KEY, disk INTEGER, context INTEGER NOT NULL, time_ns INTEGER NOT NULL,
    since_init_ns INTEGER, since_issue_ns INTEGER, size_bytes INTEGER, offset_bytes INTEGER,
    service_ns INTEGER, busy_ns INTEGER, qd_init INTEGER, ibca INTEGER, iacb INTEGER, iaca INTEGER,
    seek_bytes INTEGER, file_offset_bytes INTEGER, volume_ns INTEGER
);

-- Rows exist only for a request of several parts, whose own context is then its earliest part's.
-- before_bytes is the size of the earlier parts: dividing at those bounds loses no remainder.
CREATE TABLE part (
    io INTEGER NOT NULL, before_bytes INTEGER NOT NULL, context INTEGER NOT NULL,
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

-- One file call. Its context's io_type is the call's. time_ns never falls as id rises: it is the
-- call's end, or the trace's.
CREATE TABLE call (
    id INTEGER PRIMARY KEY, context INTEGER NOT NULL, time_ns INTEGER NOT NULL,
    since_start_ns INTEGER, size_bytes INTEGER, file_offset_bytes INTEGER, requested_bytes INTEGER,
    result INTEGER, cpu_ns INTEGER, async_ns INTEGER, cache_hit INTEGER, disk_count INTEGER,
    disk_read_bytes INTEGER, disk_written_bytes INTEGER, waited_count INTEGER, disk_ns INTEGER,
    ready_ns INTEGER
);

CREATE TABLE link (
    call INTEGER NOT NULL, io INTEGER NOT NULL, caused INTEGER NOT NULL, waited INTEGER NOT NULL,
    caused_bytes INTEGER NOT NULL, PRIMARY KEY (call, io)
) WITHOUT ROWID;

CREATE TABLE note (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

CREATE TABLE annotation (io INTEGER PRIMARY KEY, note INTEGER NOT NULL);

-- Names come from subqueries, not joins, so that a query pays only for the columns that it uses.
CREATE VIEW named_process AS SELECT
    *, coalesce(name || ' (' || pid || ')', name, '(' || pid || ')') AS label
FROM process;

CREATE VIEW named_context AS SELECT
    context.id AS id,
    (SELECT label FROM named_process WHERE id = context.process) AS process,
    (SELECT name FROM process WHERE id = context.process) AS process_name,
    (SELECT pid FROM process WHERE id = context.process) AS pid,
    (SELECT tid FROM thread WHERE id = context.thread) AS tid,
    (SELECT name FROM thread WHERE id = context.thread) AS thread_name,
    (SELECT command_line FROM process WHERE id = context.process) AS command_line,
    (SELECT parent FROM process WHERE id = context.process) AS parent,
    (SELECT user FROM process WHERE id = context.process) AS user,
    (SELECT cgroup FROM process WHERE id = context.process) AS cgroup,
    (SELECT container FROM process WHERE id = context.process) AS container,
    (SELECT label FROM named_process WHERE id = context.submitter) AS submitter,
    (SELECT text FROM stack WHERE id = context.stack) AS stack,
    (SELECT path FROM file WHERE id = context.file) AS path,
    (SELECT extension FROM file WHERE id = context.file) AS file_extension,
    (SELECT mount FROM file WHERE id = context.file) AS mount,
    (SELECT identity IN deletion FROM file WHERE id = context.file AND identity NOT NULL) AS deleted,
    (SELECT name FROM device WHERE id = trait.volume) AS volume,
    disk, io_type, priority, flags, error, state, completed, attribution, kind, io_mode
FROM context CROSS JOIN trait ON trait.id = context.trait;

CREATE VIEW named_part AS SELECT part.io AS io, c.*
FROM part CROSS JOIN named_context c ON c.id = part.context;

CREATE VIEW disk_io AS SELECT
    io.id AS io_id,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.process IS NOT c.process),
        NULL, c.process) AS process,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.process_name IS NOT c.process_name),
        NULL, c.process_name) AS process_name,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.pid IS NOT c.pid),
        NULL, c.pid) AS pid,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.tid IS NOT c.tid),
        NULL, c.tid) AS tid,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.thread_name IS NOT c.thread_name),
        NULL, c.thread_name) AS thread_name,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.command_line IS NOT c.command_line),
        NULL, c.command_line) AS command_line,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.parent IS NOT c.parent),
        NULL, c.parent) AS parent,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.user IS NOT c.user),
        NULL, c.user) AS user,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.cgroup IS NOT c.cgroup),
        NULL, c.cgroup) AS cgroup,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.container IS NOT c.container),
        NULL, c.container) AS container,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.submitter IS NOT c.submitter),
        NULL, c.submitter) AS submitter,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.attribution IS NOT c.attribution),
        NULL, c.attribution) AS attribution,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.stack IS NOT c.stack),
        NULL, c.stack) AS stack,
    c.io_type AS io_type,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.path IS NOT c.path),
        NULL, c.path) AS path,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.file_extension IS NOT c.file_extension),
        NULL, c.file_extension) AS file_extension,
    iif(EXISTS (SELECT 1 FROM part WHERE part.io = io.id), NULL, io.file_offset_bytes) AS file_offset_bytes,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.deleted IS NOT c.deleted),
        NULL, c.deleted) AS deleted,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.kind IS NOT c.kind),
        NULL, c.kind) AS kind,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.io_mode IS NOT c.io_mode),
        NULL, c.io_mode) AS io_mode,
    c.priority AS priority,
    c.flags AS flags,
    c.error AS error,
    1 AS count,
    0 AS merged,
    io.size_bytes AS size_bytes,
    (SELECT name FROM device WHERE id = io.disk) AS disk,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.volume IS NOT c.volume),
        NULL, c.volume) AS volume,
    iif(EXISTS (SELECT 1 FROM named_part p WHERE p.io = io.id AND p.mount IS NOT c.mount),
        NULL, c.mount) AS mount,
    io.offset_bytes AS min_offset_bytes,
    io.offset_bytes + io.size_bytes - 1 AS max_offset_bytes,
    io.seek_bytes AS seek_distance_bytes,
    io.time_ns - io.since_init_ns AS init_time_ns,
    io.time_ns - io.since_issue_ns AS issue_time_ns,
    iif(c.completed, io.time_ns, NULL) AS complete_time_ns,
    io.volume_ns AS volume_time_ns,
    c.state AS state,
    iif(c.completed, io.since_init_ns, NULL) AS io_time_ns,
    io.since_init_ns - io.since_issue_ns AS queue_time_ns,
    iif(c.completed, io.since_issue_ns, NULL) AS device_time_ns,
    io.service_ns AS service_time_ns,
    io.busy_ns AS busy_time_ns,
    io.qd_init AS qd_init,
    io.ibca + io.iaca AS qd_complete,
    io.qd_init - io.ibca AS ibcb,
    io.ibca AS ibca,
    io.iacb AS iacb,
    io.iaca AS iaca,
    (SELECT note.text FROM annotation a JOIN note ON note.id = a.note WHERE a.io = io.id) AS annotation,
    (SELECT value FROM info WHERE key = 'name') AS trace
FROM io CROSS JOIN named_context c ON c.id = io.context;

CREATE VIEW disk_io_part AS SELECT
    io.id AS io_id,
    c.process AS process,
    c.process_name AS process_name,
    c.pid AS pid,
    c.tid AS tid,
    c.thread_name AS thread_name,
    c.command_line AS command_line,
    c.parent AS parent,
    c.user AS user,
    c.cgroup AS cgroup,
    c.container AS container,
    c.submitter AS submitter,
    c.attribution AS attribution,
    c.stack AS stack,
    c.io_type AS io_type,
    c.path AS path,
    c.file_extension AS file_extension,
    iif(part.io IS NULL, io.file_offset_bytes, part.file_offset_bytes) AS file_offset_bytes,
    c.deleted AS deleted,
    c.kind AS kind,
    c.io_mode AS io_mode,
    c.priority AS priority,
    c.flags AS flags,
    c.error AS error,
    coalesce(part.before_bytes, 0) = 0 AS count,
    coalesce(part.before_bytes, 0) > 0 AS merged,
    coalesce(part.size_bytes, io.size_bytes) AS size_bytes,
    (SELECT name FROM device WHERE id = io.disk) AS disk,
    c.volume AS volume,
    c.mount AS mount,
    iif(part.io IS NULL, io.offset_bytes, part.offset_bytes) AS min_offset_bytes,
    iif(part.io IS NULL, io.offset_bytes + io.size_bytes, part.offset_bytes + part.size_bytes) - 1 AS max_offset_bytes,
    io.seek_bytes AS seek_distance_bytes,
    io.time_ns - io.since_init_ns AS init_time_ns,
    io.time_ns - io.since_issue_ns AS issue_time_ns,
    iif(c.completed, io.time_ns, NULL) AS complete_time_ns,
    io.volume_ns AS volume_time_ns,
    c.state AS state,
    iif(c.completed, io.since_init_ns, NULL) AS io_time_ns,
    io.since_init_ns - io.since_issue_ns AS queue_time_ns,
    iif(c.completed, io.since_issue_ns, NULL) AS device_time_ns,
    iif(part.io IS NULL, io.service_ns,
        io.service_ns / io.size_bytes * part.size_bytes
        + io.service_ns % io.size_bytes * (part.before_bytes + part.size_bytes) / io.size_bytes
        - io.service_ns % io.size_bytes * part.before_bytes / io.size_bytes) AS service_time_ns,
    iif(part.io IS NULL, io.busy_ns,
        io.busy_ns / io.size_bytes * part.size_bytes
        + io.busy_ns % io.size_bytes * (part.before_bytes + part.size_bytes) / io.size_bytes
        - io.busy_ns % io.size_bytes * part.before_bytes / io.size_bytes) AS busy_time_ns,
    io.qd_init AS qd_init,
    io.ibca + io.iaca AS qd_complete,
    io.qd_init - io.ibca AS ibcb,
    io.ibca AS ibca,
    io.iacb AS iacb,
    io.iaca AS iaca,
    (SELECT note.text FROM annotation a JOIN note ON note.id = a.note WHERE a.io = io.id) AS annotation,
    (SELECT value FROM info WHERE key = 'name') AS trace
FROM io LEFT JOIN part ON part.io = io.id
CROSS JOIN named_context c ON c.id = coalesce(part.context, io.context);

CREATE VIEW file_io AS SELECT
    call.id AS call_id,
    c.process AS process,
    c.process_name AS process_name,
    c.pid AS pid,
    c.tid AS tid,
    c.thread_name AS thread_name,
    c.command_line AS command_line,
    c.parent AS parent,
    c.user AS user,
    c.cgroup AS cgroup,
    c.container AS container,
    c.io_type AS io_type,
    c.path AS path,
    c.file_extension AS file_extension,
    call.file_offset_bytes AS file_offset_bytes,
    c.deleted AS deleted,
    c.kind AS kind,
    c.io_mode AS io_mode,
    c.flags AS flags,
    c.error AS error,
    1 AS count,
    call.size_bytes AS size_bytes,
    call.requested_bytes AS requested_bytes,
    call.result AS result,
    (SELECT name FROM device WHERE id = c.disk) AS disk,
    c.volume AS volume,
    c.mount AS mount,
    call.time_ns - call.since_start_ns AS start_time_ns,
    iif(c.completed, call.time_ns, NULL) AS end_time_ns,
    c.state AS state,
    call.cpu_ns AS cpu_time_ns,
    call.ready_ns AS ready_time_ns,
    iif(c.completed, call.since_start_ns, NULL) AS thread_time_ns,
    call.async_ns AS async_time_ns,
    call.cache_hit AS cache_hit,
    call.disk_count AS disk_count,
    call.disk_read_bytes AS disk_read_bytes,
    call.disk_written_bytes AS disk_written_bytes,
    call.waited_count AS waited_count,
    call.disk_ns AS disk_time_ns,
    (SELECT value FROM info WHERE key = 'name') AS trace
FROM call CROSS JOIN named_context c ON c.id = call.context;

CREATE VIEW file_io_link AS SELECT call AS call_id, io AS io_id, caused, waited, caused_bytes
FROM link;

CREATE VIEW trace_info AS SELECT key, value FROM info;
