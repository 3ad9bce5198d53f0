# ioledger top, on a terminal that tmux provides and off one.
# shellcheck shell=bash source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"

own_tmux() {
	tmux -S "$WORK/tmux" -f /dev/null -u "$@"
}

# open_top COLUMNS ROWS OPTION...: of DISK, in an empty directory. Its exit status goes to `status`.
open_top() {
	mkdir empty
	own_tmux new-session -d -x "$1" -y "$2" -c "$WORK/empty" \
		"ioledger top --disk $DISK ${*:3}; echo \$? >../status; exec cat"
	defer own_tmux kill-server
	await_screen "Total"
}

press() {
	own_tmux send-keys "$@"
}

# Sets SCREEN.
screen_has() {
	SCREEN=$(own_tmux capture-pane -p)
	grep -Eq -- "$1" <<<"$SCREEN"
}

screen_lacks() {
	! screen_has "$1"
}

await_screen() {
	local deadline=$((SECONDS + 60))
	until "${2:-screen_has}" "$1"; do
		((SECONDS < deadline)) || fail "gave up on ${2:-screen_has} '$1':"$'\n'"$SCREEN"
		sleep 0.05
	done
}

# in_background NAME PROGRAM ARGUMENT...: under that process name, until the test ends.
in_background() {
	ln -s "$(type -P "$2")" "$WORK/$1"
	"$WORK/$1" "${@:3}" >/dev/null &
	defer wait $!
	defer kill $!
}

top_pid() {
	pgrep --parent "$(own_tmux display-message -p '#{pane_pid}')"
}

test_the_screen_names_fio_and_its_file_at_its_rate() {
	new_fs ext4
	fill "$MNT/table.db" 16 conv=fsync
	open_top 160 24
	in_background loader fio --name=load --thread --filename="$MNT/table.db" --rw=randread --direct=1 --bs=16k \
		--rate_iops=200 --time_based --runtime=300 --output-format=json --output=fio.json
	local fio=$! rates=() shown rate
	# Three different intervals, since fio makes up in one for what a busy machine cost it in another.
	while ((${#rates[@]} < 4)); do
		await_screen "${shown:-no clock}" screen_lacks
		await_screen "$MNT/table.db +[0-9]"
		shown=$(head -n 1 <<<"$SCREEN" | grep -Eo '[0-9]{2}:[0-9]{2}:[0-9]{2}')
		rates+=("$(awk -v file="$MNT/table.db" '$1 == file && NF > 2 { print $2 }' <<<"$SCREEN")")
	done
	expect_contains "the screen" "$SCREEN" "loader ($fio)"
	kill -INT "$fio"
	wait "$fio" || true
	rate=$(printf '%s\n' "${rates[@]:1}" | sort -n | sed -n 2p)
	local fio_rate
	fio_rate=$(sed -n '/^{/,$p' fio.json | jq '.jobs[0].read.iops')
	echo "measured: the screen showed ${rates[*]:1} IOPS, and fio $fio_rate"
	awk "BEGIN { exit !($rate > 0.9 * $fio_rate && $rate < 1.1 * $fio_rate) }" || fail "the screen has $rate IOPS, and fio $fio_rate"
	press q
	await "the exit" test -s status
	expect_equal "exit status" "$(<status)" 0
	expect_equal "files left" "$(ls -A empty)" ""
}

test_keys_resizes_and_odd_names() {
	new_fs ext4
	mkdir "$MNT/logs"
	local odd=$'\e]2;owned\a\xff' job=(--thread --direct=1 --rw=write --size=1M --time_based --runtime=300)
	open_top 160 24 --interval 300ms --sort -requests:rate
	in_background busy fio --name=a --filename="$MNT/logs/big" --rate_iops=200 "${job[@]}"
	in_background "$odd" fio --name=b --filename="$MNT/logs/"$'new\nline\e[2J' --rate_iops=20 "${job[@]}"
	both_show() { screen_has '/logs/big +[0-9]' && screen_has 'new\\x0aline\\x1b\[2J +[0-9]'; }
	pause_on_both() {
		press Space
		await_screen PAUSED
		both_show || { press Space && await_screen PAUSED screen_lacks && false; }
	}
	await "both jobs" pause_on_both
	expect_contains "the screen" "$SCREEN" '\x1b]2;owned\x07\xff ('
	[[ $(own_tmux display-message -p '#{pane_title}') != owned ]] || fail "a name set the terminal's title"
	local paused=$SCREEN
	order() { grep -Eo '▾ (busy|.x1b)' <<<"$SCREEN" | tr -d '▾ \n'; }
	press '<' r
	await_screen 'Path↓'
	expect_equal "the order by name" "$(order)" 'busy\x1b'
	press '>' r
	await_screen 'IOPS↑'
	press r
	await_screen 'IOPS↓'
	expect_equal "the screen, still paused" "$SCREEN" "$paused"

	press f
	await_screen 'Path Tree / Process'
	await_screen "▾ $MNT/logs/"
	press - Right
	await_screen '▸ big'
	press d
	await_screen "Disk / Process"
	press + c
	await_screen "Cgroup / Process"
	press p / B I G Enter
	await_screen 'Filter +BIG'
	await_screen owned screen_lacks
	expect_equal "the filtered total" "$(awk '$1 == "Total" { print $2 }' <<<"$SCREEN")" \
		"$(awk '/logs\/big +[0-9]/ { print $2 }' <<<"$paused")"
	press Escape
	await_screen owned
	press '?'
	await_screen 'Reverse the order'
	press x

	own_tmux resize-window -x 44 -y 9
	await_screen 'Written' screen_lacks
	await_screen 'q Quit$'
	own_tmux resize-window -x 3 -y 2
	own_tmux resize-window -x 140 -y 40
	await_screen 'Written'
	press Space
	await_screen PAUSED screen_lacks
	press C-c
	await "the end" eval '[[ -s status ]] || ! own_tmux has-session'
}

test_losses_and_stuck_requests_are_in_plain_sight() {
	new_stallable_disk
	open_top 100 20 --interval 200ms --buffer 16K
	defer fsfreeze --unfreeze "$MNT"
	fsfreeze --freeze "$MNT"
	as victim dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	await_screen "1 I/O in flight for .*: write on ${DISK##*/} by victim"
	grep -Eq 'victim \([0-9]+\) +0.00 +0 B/s +100.0%' <<<"$SCREEN" || fail "the disk is not shown as held: $SCREEN"
	fsfreeze --unfreeze "$MNT"
	wait $!
	await_screen "in flight" screen_lacks
	local pid
	pid=$(top_pid)
	kill -STOP "$pid"
	small_writes 3000
	kill -CONT "$pid"
	await_screen 'lost in earlier intervals: 2,[0-9]{3} I/Os'
}

test_a_wait_is_shown_while_it_lasts_and_then_with_its_culprit() {
	new_fs ext4
	ioledger top --disk "$DISK" --table io_wait --interval 200ms --reason frozen --by process_name,culprit_name --columns wait_time --format csv >top.csv 2>said &
	defer wait $!
	defer kill $!
	await "the first interval" test -s top.csv
	open_top 100 20 --interval 200ms
	press w
	await_screen 'Process / Reason / Culprit'
	write_while_frozen victim
	await_screen "1 thread waiting for .*: frozen wait by victim"
	await "the printed warning" grep -q "frozen wait by victim" said
	fsfreeze --unfreeze "$MNT"
	wait $!
	await_screen "thread waiting" screen_lacks
	await "the row" grep -q victim top.csv
	expect_equal "the rows" "$(sqlite3 :memory: '.import --csv top.csv t' "SELECT process_name, culprit_name, wait_time_us + 0 > 500000 FROM t")" "victim|fsfreeze|1"
	press w
	await_screen 'Process / Path'
}

test_printed_intervals_add_up_to_the_kernels_totals() {
	new_loop
	RECORDED=("$DISK")
	local before after
	udevadm settle 2>/dev/null || true
	read -ra before < <(kernel_figures)
	ioledger top --disk "$DISK" --interval 100ms --by process_name,io_type --columns count,size,flushes,busy_time --format csv >top.csv &
	local top=$!
	defer kill "$top"
	await "the first interval" test -s top.csv
	quiet_fio reader --filename="$DISK" --rw=randread --direct=1 --ioengine=libaio --iodepth=16 --time_based --runtime=1500ms
	as syncer xfs_io -d -c 'pwrite -q 0 4k' -c fsync -c 'pwrite -q 0 4k' -c fsync "$DISK"
	printed() { sqlite3 :memory: '.import --csv top.csv t' "$1"; }
	adds_up() {
		read -ra after < <(kernel_figures)
		[[ $(printed "SELECT sum(count * (io_type = 'read')), sum(size_bytes * (io_type = 'read')), sum(flushes) FROM t") == \
			"$((after[0] - before[0]))|$((after[1] - before[1]))|$((after[6] - before[6]))" ]]
	}
	await "the kernel's totals" adds_up
	kill -TERM "$top"
	wait "$top"
	expect_equal "intervals busy for longer than they lasted" \
		"$(printed "SELECT interval_s FROM t GROUP BY 1 HAVING sum(busy_time_us) > max(interval_length_us + 0) + 0.1")" ""
}

test_json_is_an_array_even_before_the_first_interval_ends() {
	new_loop
	ioledger top --disk "$DISK" --interval 60s --by none --format json >top.json &
	local top=$!
	defer kill "$top"
	await "the recording" ioledger status --name "top-$top"
	kill -TERM "$top"
	wait "$top"
	expect_equal "the output" "$(jq -c . top.json)" "[]"
}

test_off_a_terminal_it_prints_tables() {
	new_loop
	expect_equal "tables" "$(ioledger top --disk "$DISK" --interval 100ms --count 3 | grep -c '^Total ')" 3
	in_background reader fio --name=a --thread --filename="$DISK" --direct=1 --rate_iops=500 --time_based --runtime=300
	await "the reads" has_read "$DISK" $(($(read_count "$DISK") + 100))
	ioledger top --disk "$DISK" --interval 200ms -n 3 --process reader --where 'size_bytes = 4096' -o top.json
	jq -e 'length > 0 and all(.process | startswith("reader ("))' top.json
	expect_failure 2 "did you mean 'process'" ioledger top --disk "$DISK" --by proces
	expect_failure 2 "unknown column 'nonesuch'" ioledger top --disk "$DISK" --where 'nonesuch > 1'
	expect_failure 2 "from 100ms to 60s" ioledger top --disk "$DISK" --interval 2m
	expect_failure 2 "unknown option '--from'" ioledger top --disk "$DISK" --from 1
	expect_failure 2 "use disk_io or io_wait" ioledger top --disk "$DISK" --table file_io
	expect_failure 2 "cannot go with --no-waits" ioledger top --disk "$DISK" --table io_wait --no-waits
	expect_contains "the heading" "$(ioledger top --disk "$DISK" --interval 100ms -n 1 --preset waits-by-culprit)" "Culprit Time"
	expect_failure 1 "no such disk" ioledger top --disk nosuchdisk9
}
