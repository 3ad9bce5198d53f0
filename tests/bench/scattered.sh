# I/O that is scattered over many files at once. Neither size nor time should jump at some number of files.
# shellcheck shell=bash
ios=$((ROWS / 5))
for ((round = 0; round < ROUNDS; round++)); do
	for files in 8000 64000; do
		rm -f $files.db
		timed $files.write make-random-trace $files.db $ios $files
		timed $files.summary ioledger summary $files.db
	done
done
show "8 times the files: bytes" "$(stat -c %s 64000.db) / $(stat -c %s 8000.db)" x '< 1.25'
show "8 times the files: time to write" "$(median 64000.write) / $(median 8000.write)" x '< 2.5'
show "8 times the files: time to summarise" "$(median 64000.summary) / $(median 8000.summary)" x '< 2.5'
rm ./*.db

# measure WHAT COMMAND...
measure() {
	command time -f '%e %M' -o usage "${@:2}" >/dev/null 2>said || fail "$(<said)"
	local seconds kib
	read -r seconds kib <usage
	show "$1" "$seconds" s
	show "  its peak resident size" "$kib * 1024 / 1e6" MB
}

for files in $((ROWS / 100)) $((ROWS / 10)); do
	make-random-trace t.db "$ROWS" $files
	show "$files files: trace per I/O" "$(stat -c %s t.db) / $ROWS" B
	measure "$files files: summary" ioledger summary t.db
	# The trace has 20,000 I/Os a second.
	measure "$files files: export of 20,000 I/Os" ioledger export t.db --from 1 --to 2
	measure "$files files: explain" ioledger explain t.db
	rm t.db
done
