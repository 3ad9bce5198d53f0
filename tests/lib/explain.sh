# Traces for explain, and its findings on them.
# shellcheck shell=bash source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# series COUNT PROCESS PID TYPE PATH KIND MODE SIZE OFFSET INIT LENGTH: rows, of which the last four
# are SQL in terms of i. Times are milliseconds, and a quarter of each length is spent in the queue.
series() {
	sqlite3 -csv :memory: "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $1)
		SELECT '$2', $3, '$4', nullif('$5', ''), nullif('$6', ''), nullif('$7', ''), iif('$7' = 'writeback', NULL, 'sync'),
			iif('$6' = 'journal', 'fsync', 'submitter'), $8, 'sda', $9,
			printf('%.9f', (${10}) / 1e3), printf('%.9f', (${10} + (${11}) / 4.0) / 1e3), printf('%.9f', (${10} + ${11}) / 1e3) FROM n"
}

# Makes t.db anew, from the rows on stdin.
trace_of() {
	rm -f t.db
	{
		echo io_id,process_name,pid,io_type,path,kind,io_mode,flags,attribution,size_bytes,disk,min_offset_bytes,init_time_s,issue_time_s,complete_time_s
		awk '{ print NR "," $0 }'
	} | make_trace t.db
}

# found [ARGUMENT...]: the names of the findings, in order.
found() {
	ioledger explain "$@" t.db --format json 2>/dev/null | jq -r 'map(.name) | join(" ")'
}

# said NAME [ARGUMENT...]
said() {
	ioledger explain "${@:2}" t.db --format json 2>/dev/null |
		jq -r --arg name "$1" '.[] | select(.name == $name) | .headline + " " + .evidence'
}

# shown NAME FILTER [ARGUMENT...]: runs the finding's command.
shown() {
	local command
	command=$(ioledger explain "${@:3}" t.db --format json | jq -r --arg name "$1" '.[] | select(.name == $name).command')
	eval "$command --format json" | jq -r "$2"
}
