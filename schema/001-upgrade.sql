-- Shows the tables of format 1 as those of the present format. The view format1_X stands for the
-- table X. A column that it lacks is NULL, and a table that format 1 lacks altogether is empty.

-- Format 1 kept a row's file in its context.
CREATE TEMP VIEW format1_io AS
SELECT *, (SELECT file FROM main.context c WHERE c.id = io.context) AS file FROM main.io;

CREATE TEMP VIEW format1_part AS
SELECT *, (SELECT file FROM main.context c WHERE c.id = part.context) AS file FROM main.part;

CREATE TEMP VIEW format1_file_total AS
SELECT total.*, coalesce(file, 0) AS file FROM total LEFT JOIN main.context c ON c.id = total.context;

-- Some figures of its file calls were guesses. The rest of this file corrects them as far as the
-- rows allow, and makes the others unknown.
CREATE TEMP VIEW format1_file_context AS SELECT context.id AS id, process, identity, io_type, kind, io_mode
FROM main.context CROSS JOIN trait ON trait.id = context.trait LEFT JOIN file ON file.id = context.file;

-- The links between a call's bytes and the page cache's I/O for the same file, a row for each part.
CREATE TEMP VIEW format1_cache_link AS SELECT
    link.call AS call, link.io AS io, caused, waited, c.identity AS identity, c.process AS process,
    c.io_type = 'write' AS is_write, io.time_ns AS io_ns,
    call.file_offset_bytes AS call_offset,
    iif(call.size_bytes > 0, call.size_bytes, call.requested_bytes) AS call_size,
    iif(part.io IS NULL, io.file_offset_bytes, part.file_offset_bytes) AS io_offset,
    coalesce(part.size_bytes, io.size_bytes) AS io_size
FROM main.link CROSS JOIN main.call ON call.id = link.call CROSS JOIN format1_file_context c ON c.id = call.context
CROSS JOIN main.io ON io.id = link.io LEFT JOIN main.part ON part.io = io.id
CROSS JOIN format1_file_context i ON i.id = coalesce(part.context, io.context)
WHERE i.identity = c.identity AND i.kind = 'data' AND i.io_mode IS NOT 'direct'
    AND c.io_type IN ('read', 'fault', 'write') AND (c.io_type = 'write') = (i.io_type = 'write');

-- Format 1 took a call to have waited wherever an offset was unknown.
CREATE TEMP VIEW format1_guessed_wait AS SELECT call, io FROM format1_cache_link WHERE waited GROUP BY call, io
HAVING max(io_offset - call_offset < call_size AND call_offset - io_offset < io_size) IS NOT 1;

-- It shared a writeback among writes to the same bytes, though only the last of them was in it.
CREATE TEMP VIEW format1_guessed_share AS SELECT call, io FROM (
    SELECT call, io,
        call_offset < max(call_offset + call_size) OVER (by_offset ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        OR call_offset + call_size > lead(call_offset) OVER by_offset AS overlaps
    FROM (SELECT DISTINCT call, io, identity, call_offset, call_size FROM format1_cache_link WHERE is_write AND caused)
    WINDOW by_offset AS (PARTITION BY io, identity ORDER BY call_offset, call)
) WHERE overlaps;

-- Reads that waited for every byte.
CREATE TEMP VIEW format1_missed_read AS SELECT call FROM format1_cache_link WHERE waited AND NOT is_write GROUP BY call
HAVING total(max(min(io_offset + io_size, call_offset + call_size) - max(io_offset, call_offset), 0)) >= max(call_size);

-- The bytes of each file that were read into the cache. Those of unknown files have a row too.
CREATE TEMP VIEW format1_fetched_file AS SELECT identity, total(size_bytes) AS size_bytes
FROM total CROSS JOIN format1_file_context c ON c.id = total.context
WHERE io_type = 'read' AND kind = 'data' AND io_mode IS NOT 'direct' AND (count OR merged) GROUP BY 1;

-- Files of which only one range was fetched, once, and by one process's calls.
CREATE TEMP VIEW format1_fetched_range AS SELECT
    identity, min(process) AS fetcher, min(io_ns) AS first_ns, max(io_ns) AS last_ns,
    count(*) AS requests, min(io_offset) AS start_bytes, max(io_offset + io_size) AS end_bytes
FROM format1_cache_link JOIN format1_fetched_file USING (identity) WHERE caused AND NOT is_write GROUP BY identity
HAVING total(io_size) = max(size_bytes) AND total(io_size) = end_bytes - start_bytes
    AND count(DISTINCT io_offset) = requests AND min(process) = max(process);

-- The calls on those files: is_hit is 1 or 0 where that holds of every byte, and else NULL. One
-- request alone may be compressed, and so hold more than its size.
CREATE TEMP VIEW format1_call_on_range AS SELECT id, CASE
    WHEN time_ns < first_ns OR is_outside AND requests > 1 THEN 1
    WHEN process != fetcher THEN iif(min(start_ns) OVER (PARTITION BY identity, process) > last_ns, 1, NULL)
    WHEN NOT is_fetched THEN NULL
    WHEN row_number() OVER (PARTITION BY identity, process, is_fetched, from_bytes, to_bytes ORDER BY id) > 1 THEN 1
    WHEN from_bytes >= coalesce(max(to_bytes) OVER (PARTITION BY identity, time_ns < first_ns ORDER BY id
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) THEN 0
    END AS is_hit
FROM (
    SELECT call.id AS id, process, r.*, time_ns, coalesce(time_ns - since_start_ns, 0) AS start_ns,
        file_offset_bytes AS from_bytes, file_offset_bytes + size_bytes AS to_bytes,
        file_offset_bytes >= end_bytes OR file_offset_bytes + size_bytes <= start_bytes AS is_outside,
        coalesce(file_offset_bytes >= start_bytes AND file_offset_bytes + size_bytes <= min(end_bytes,
            start_bytes + total(disk_read_bytes) OVER (PARTITION BY r.identity ORDER BY call.id)), 0) AS is_fetched
    FROM main.call CROSS JOIN format1_file_context c ON c.id = call.context JOIN format1_fetched_range r USING (identity)
    WHERE size_bytes > 0
);

-- A common table is computed once, however many columns use it.
CREATE TEMP VIEW format1_call AS
WITH shared AS (SELECT call FROM format1_guessed_share), guessed AS (SELECT call FROM format1_guessed_wait),
    on_range AS (SELECT * FROM format1_call_on_range)
SELECT
    id, context, (SELECT file FROM main.context c WHERE c.id = call.context) AS file, time_ns,
    since_start_ns AS since_init_ns, size_bytes, file_offset_bytes, requested_bytes, result, cpu_ns,
    iif(id IN shared, NULL, async_ns) AS async_ns,
    iif(id IN guessed, NULL, cache_hit) AS cache_hit,
    disk_count, disk_read_bytes,
    iif(id IN shared, NULL, disk_written_bytes) AS disk_written_bytes,
    iif(id IN guessed, NULL, waited_count) AS waited_count,
    CASE WHEN id IN guessed THEN NULL
        ELSE min(disk_ns, coalesce(max(since_start_ns - cpu_ns - coalesce(ready_ns, 0), 0), disk_ns))
    END AS disk_ns,
    ready_ns,
    CASE WHEN size_bytes = 0 OR size_bytes IS NULL THEN NULL
        WHEN context IN (SELECT id FROM format1_file_context WHERE io_type = 'fault') THEN 0
        WHEN context IN (SELECT id FROM format1_file_context WHERE io_type = 'read' AND io_mode = 'direct')
            THEN iif(disk_read_bytes > 0, 0, NULL)
        WHEN cache_hit IS NULL THEN NULL
        WHEN NOT cache_hit AND id IN format1_missed_read THEN 0
        -- NOT IN is never true beside an unknown file.
        WHEN cache_hit AND context IN (SELECT id FROM format1_file_context
            WHERE identity NOT NULL AND identity NOT IN (SELECT identity FROM format1_fetched_file)) THEN size_bytes
        WHEN id IN (SELECT id FROM on_range WHERE NOT is_hit) THEN 0
        WHEN cache_hit AND id IN (SELECT id FROM on_range WHERE is_hit) THEN size_bytes
    END AS hit_bytes
FROM main.call;

CREATE TEMP VIEW format1_link AS SELECT
    call, io,
    iif((call, io) IN format1_guessed_share, NULL, caused) AS caused,
    iif((call, io) IN format1_guessed_wait, NULL, waited) AS waited,
    iif((call, io) IN format1_guessed_share, NULL, caused_bytes) AS caused_bytes
FROM main.link;
