# What the commands say and refuse of file_io. Its figures are tested in unit and live.
# shellcheck shell=bash

test_mistakes_about_tables_name_their_mend() {
	make-random-trace plain.db 50 5
	make-random-trace t.db 50 5 calls
	expect_failure 1 "plain.db holds no file I/O; record with --file-io" ioledger summary t.db plain.db --table file_io
	expect_failure 2 "did you mean 'file_io'" ioledger summary t.db --table fileio
	expect_failure 2 "thread_time is a column of file_io, not of disk_io" ioledger summary t.db --columns thread_time
	expect_failure 2 "qd_init is a column of disk_io, not of file_io" ioledger summary t.db --table file_io --by qd_init
	expect_failure 2 "fsync is a call, and no disk I/O" ioledger summary t.db --type fsync
	expect_failure 2 "unknown type 'flush'" ioledger summary t.db --type flush --table file_io
	expect_failure 2 "did you mean 'cpu_time_ns'" ioledger export t.db --table file_io --where 'cpu_time > 5'
	expect_failure 2 "hit_rate is a ratio" ioledger summary t.db --table file_io --by hit_rate
	expect_failure 2 "hit_rate is a ratio" ioledger summary t.db --table file_io --columns hit_rate:max
	expect_failure 2 "hit_rate is a ratio" ioledger export t.db --table file_io --columns hit_rate
	expect_failure 1 "needs a trace recorded with --file-io" ioledger explain plain.db --table calls
}

test_an_export_of_calls_is_their_view() {
	make-random-trace t.db 400 20 calls
	expect_equal rows "$(ioledger export t.db --table file_io --format json | jq -c .)" \
		"$(sqlite3 -json t.db 'SELECT * FROM file_io' | jq -c .)"
}

test_a_preset_keeps_its_table() {
	export XDG_CONFIG_HOME=$PWD/config
	make-random-trace t.db 50 5 calls
	expect_failure 2 "'presets' take --table file_io" ioledger presets --save waits --columns thread_time
	ioledger presets --save waits --table file_io --by none --columns count,thread_time
	expect_equal total "$(ioledger summary t.db --preset waits --format json | jq -c .)" \
		"$(sqlite3 -json t.db 'SELECT count(*) AS count, sum(thread_time_ns) AS thread_time_ns FROM file_io' | jq -c .)"
	expect_contains list "$(ioledger presets)" "--table file_io --by none"
	expect_failure 2 "thread_time is a column of file_io" ioledger report t.db --preset waits -o t.html
	expect_failure 2 "with --save NAME" ioledger presets --table file_io
}

test_a_redacted_copy_keeps_the_calls() {
	make-random-trace t.db 400 20 calls
	ioledger redact t.db -o r.db
	expect_equal summary "$(ioledger summary r.db --table file_io --by io_type)" "$(ioledger summary t.db --table file_io --by io_type)"
	expect_sql r.db "SELECT count(*) FROM file_io_link" "$(sqlite3 t.db 'SELECT count(*) FROM file_io_link')"
}

test_the_manual_has_every_column_of_calls() {
	local name
	for name in $(ioledger columns --table file_io --format json | jq -r '.[].name'); do
		grep -qF "\`$name\`" "$ROOT/docs/file-io.md" || fail "docs/file-io.md lacks $name"
	done
}
