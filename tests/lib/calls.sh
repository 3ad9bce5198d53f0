# For the tests of --file-io.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"
PATH=$PATH:$BUILD/tests/live/programs

# What holds of every trace: the columns of a call are the sums of its links, and no byte has two causes.
expect_links_add_up() {
	expect "SELECT count(*) FROM file_io c WHERE
		coalesce(disk_read_bytes, 0) + coalesce(disk_written_bytes, 0) != (SELECT total(caused_bytes)
			FROM file_io_link JOIN disk_io USING (io_id) WHERE call_id = c.call_id AND io_type IN ('read', 'write'))
		OR waited_count != (SELECT total(waited) FROM file_io_link WHERE call_id = c.call_id)
		OR cpu_time_ns + coalesce(ready_time_ns, 0) + coalesce(disk_time_ns, 0) > thread_time_ns
		OR hit_size_bytes NOT BETWEEN 0 AND size_bytes OR thread_time_ns > async_time_ns" 0
	expect "SELECT count(*) FROM (SELECT io_id, sum(caused_bytes) AS bytes FROM file_io_link GROUP BY 1)
		LEFT JOIN disk_io USING (io_id) WHERE bytes > size_bytes OR size_bytes IS NULL" 0
}

expect_calls_without_a_disk() {
	expect "SELECT count(*) > 20, count(disk), sum(path || '/' NOT LIKE '~/%') FROM file_io" "1|0|0"
	expect_links_add_up
}
