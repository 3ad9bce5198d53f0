# plot, report, and the viewer's server. The page itself is tested in tests/web.
# shellcheck shell=bash
# shellcheck source=tests/lib/analysis.sh
source "$ROOT/tests/lib/analysis.sh"

# in_svg FILE XPATH
in_svg() {
	sed 's/ xmlns="[^"]*"//' "$1" | xmllint --xpath "$2" -
}

# start_viewer ARGUMENT...: sets ADDRESS, SITE and VIEWER.
start_viewer() {
	mkfifo address
	ioledger view "$@" >address 2>viewer.log &
	VIEWER=$!
	defer kill "$VIEWER"
	read -r ADDRESS <address || fail "$(<viewer.log)"
	rm address
	SITE=$(cut -d / -f 1-3 <<<"$ADDRESS")
}

stop_viewer() {
	kill "$VIEWER"
	wait "$VIEWER" || fail "the viewer ended with $?: $(<viewer.log)"
}

status_of() {
	curl --noproxy '*' --silent --path-as-is --output answer --write-out '%{http_code}' "$@"
}

# ask ROUTE FILTER: the viewer's answer, through jq.
ask() {
	curl --noproxy '*' --silent --show-error --fail "${ADDRESS}api/$1" | jq -r "$2"
}

test_each_graph_is_drawn_for_each_disk() {
	make_sample
	local graph
	for graph in offset utilization iops throughput depth latency; do
		ioledger plot t.db --graph $graph -o x.svg
		expect_equal "$graph" "$(in_svg x.svg "count(//g[@class='panel $graph'][.//path[@class='lit']])")" 2
	done
	expect_equal legend "$(in_svg x.svg "//text[@class='legend']/text()" | xargs)" "backup (20) db (10) jbd2 (30)"
	expect_equal marks "$(in_svg x.svg "//text[@class='mark']/text()" | xargs)" "load idle"
	# The axis is 964 pixels from 116, over 20 s. The flush completed at 14 s, and the marks are at 8 and 15.
	ioledger plot t.db --disk sda -o x.svg
	expect_contains flush "$(in_svg x.svg "string(//path[@class='flushes']/@d)")" "M791.5 "
	expect_equal "marks' lines" "$(in_svg x.svg "string(//path[@class='marks']/@d)" | grep -o 'M[0-9]*' | xargs)" "M501 M838"
}

test_one_slow_io_among_many_shows() {
	awk 'BEGIN { print "Disk,IO Type,Process,Size (B),Min Offset,Init Time (us),Complete Time (us)"
		for (i = 0; i < 60000; i++)
			printf "0,Read,a.exe (1),4096,%d,%d,%d\n", i == 40000 ? 1e9 : i % 99 * 4096, i == 40000 ? 1e6 : i * 50, i * 50 + 20
	}' | make_trace t.db
	ioledger plot t.db --graph offset,latency -o x.svg
	# It completed at two thirds of the span, and both graphs draw it at their top.
	local graph top
	for graph in offset latency; do
		top=$(in_svg x.svg "string(//rect[@data-graph='$graph']/@y)")
		expect_equal "near the top of $graph" "$(in_svg x.svg "//g[@class='panel $graph']//path[@class='lit']/@d" |
			awk -v RS=M -v top="$top" '$1 + 0 && $2 + 0 < top + 20 { print int($1 / 10) }')" 75
	done
}

test_a_plot_names_what_was_in_flight_and_draws_waits() {
	make_sample
	ioledger plot t.db --graph utilization --from 10.5 --to 13 -o x.svg
	expect_equal legend "$(in_svg x.svg "//text[@class='legend']/text()")" "db (10)"
	expect_failure 1 "holds no waits" ioledger plot t.db --graph waits -o x.svg
	make-random-trace w.db 3000 20 waits
	ioledger plot w.db --graph waits --process postgres -o x.svg
	expect_equal reasons "$(in_svg x.svg "//text[@class='reason']/text()" | sort | head -n 3 | xargs)" \
		"$(sqlite3 w.db "SELECT DISTINCT reason FROM io_wait WHERE process_name = 'postgres' AND reason NOT NULL" | sort | head -n 3 | xargs)"
}

test_names_stay_text_in_a_plot() {
	make_sample
	sqlite3 t.db "UPDATE process SET name = '<script>&' || char(27, 8238, 65535) || CAST(x'ff' AS TEXT) WHERE pid = 20"
	ioledger plot t.db -o x.svg
	expect_equal label "$(in_svg x.svg "string(//text[@class='legend'])")" '<script>&\x1b\xe2\x80\xae\xef\xbf\xbf\xff (20)'
}

test_a_report_stays_small_whatever_the_trace_holds() {
	awk 'BEGIN { print "io_id,process_name,pid,io_type,path,size_bytes,disk,min_offset_bytes,init_time_s,complete_time_s"
		long = sprintf("%300s", ""); gsub(/ /, "<", long)
		for (i = 1; i <= 100000; i++)
			printf "%d,%s%d,1,read,/%d/%d/%s,4096,d%d,%.0f,%.9f,%.9f\n", i, substr(long, 1, 200), i % 23, i % 19, i % 29, i % 7 ? "" : long,
				rand() * 10, rand() * 1e9, 2 + i / 1e4 - exp(-rand() * 16), 2 + i / 1e4
	}' | make_trace t.db
	sqlite3 t.db "INSERT INTO mark (time_ns, text) SELECT time_ns, printf('%.300c', '<') FROM io WHERE id % 9 = 0"
	ioledger report t.db -o x.html
	echo "measured: $(stat -c %s x.html) bytes"
	(($(stat -c %s x.html) < 5000000)) || fail "the report has $(stat -c %s x.html) bytes"
	expect_contains report "$(tail -c 2000000 x.html | grep -a 'class="note"')" "Further rows are left out"
	expect_contains report "$(grep -a 'no graphs here' x.html)" "Choose one with --disk"
	expect_equal "open and closed" "$(grep -o '<details' x.html | wc -l)" "$(grep -o '</details>' x.html | wc -l)"
}

test_a_report_counts_the_warnings_that_it_leaves_out() {
	awk 'BEGIN { print "io_id,process_name,pid,io_type,size_bytes,disk,init_time_s,complete_time_s"
		for (i = 0; i <= 8; i++)
			printf "%d,db,1,read,4096,d%d,%d,%d.5\n", i + 1, i, i, i
	}' | make_trace t.db
	warnings() { ioledger report t.db | sed -n 's|<p class="warning">\(.*\)</p>|\1|p' | sed 's/^d[1-8] is a file on d0.*/loop/' | xargs; }
	sqlite3 t.db "UPDATE device SET backing_disk = 'd0' WHERE name BETWEEN 'd1' AND 'd6'"
	expect_equal "six warnings" "$(warnings)" "loop loop loop loop loop loop"
	sqlite3 t.db "UPDATE device SET backing_disk = 'd0' WHERE name != 'd0'"
	expect_equal "eight warnings" "$(warnings)" "loop loop loop loop loop loop And 2 more, left out to keep this file small."
}

test_mistakes_are_named() {
	make_sample
	expect_failure 2 "did you mean 'latency'?" ioledger plot t.db --graph latncy -o x.svg
	expect_failure 2 "end the name in .svg" ioledger plot t.db -o x.png
	expect_failure 2 "end the name in .svg" ioledger plot t.db -o x.svgz
	expect_failure 2 "end the name in .html" ioledger report t.db -o t.db
	expect_failure 2 "not an address" timeout 10 ioledger view t.db --state by=disk
	expect_failure 2 "from 320 to 4096" ioledger plot t.db --width 9 -o x.svg
	expect_failure 1 "no I/O matches" ioledger plot t.db --process nobody -o x.svg
	expect_failure 1 "No such file" ioledger view absent.db
	expect_failure 2 "did you mean 'process'?" ioledger view t.db --by proces
	expect_failure 2 "did you mean 'load'?" ioledger view t.db --from lod
	expect_failure 2 "leave out the other options" ioledger view t.db --state '?by=disk' --by path
	[[ ! -e x.svg ]] || fail "a failed plot left a file"
}

test_the_server_wants_its_token_and_a_local_host() {
	make_sample
	start_viewer t.db
	local token=${ADDRESS#"$SITE"} path host
	[[ $ADDRESS =~ ^http://127\.0\.0\.1:[0-9]+/[0-9a-f]{32}/$ ]] || fail "the address is $ADDRESS"
	for path in / /api/trace /main.js "${token:0:32}/api/trace" "${token:0:32}x/api/trace" "${token%/}xapi/trace"; do
		expect_equal "$path" "$(status_of "$SITE$path")" 403
	done
	for host in example.test localhost.example.test 127.0.0.1.example.test:80 localhost:80@example.test ''; do
		expect_equal "Host $host" "$(status_of --header "Host:$host" "${ADDRESS}api/trace")" 403
	done
	for host in localhost localhost:9000 '[::1]:9000'; do
		expect_equal "Host $host" "$(status_of --header "Host: $host" "${ADDRESS}api/trace")" 200
	done
	expect_equal "a change by GET" "$(status_of "${ADDRESS}api/preset?name=x")" 404
	expect_equal "another file" "$(status_of "${ADDRESS}../t.db")" 404
	for path in 'rows?first=-1' 'graphs?width=99999' 'hover?graph=offset&disk_index=2' hover 'table?where=1%29' 'table?by=%ff' 'table?pid' condition \
		'copy?select=,,-9,zz.-1,~,a~,-1~-'; do
		expect_equal "$path" "$(status_of "${ADDRESS}api/$path")" 400
	done
	for path in 'rows?parent=...-,-x' 'rows?parent=-1' 'hover?graph=waits&low=-1' 'graphs?graphs=all&from=99&select=-1' 'graphs?graphs=all&from=8&to=8'; do
		expect_equal "$path" "$(status_of "${ADDRESS}api/$path")" 200
	done
	expect_equal listeners "$(awk -v port="$(printf ':%04X' "${SITE##*:}")" '$4 == "0A" && $2 ~ port { print substr($2, 1, 8) }' /proc/net/tcp*)" 0100007F
	expect_failure 1 "is in use" ioledger view t.db --port "${SITE##*:}"
	stop_viewer
	start_viewer t.db --state "$ADDRESS?by=disk&from=2"
	[[ $ADDRESS == */\?by=disk\&from=2 && $ADDRESS != *$token* ]] || fail "the address is $ADDRESS"
	stop_viewer
}

test_a_hover_tells_of_its_own_view_and_counts_whole_requests() {
	make_sample
	start_viewer t.db
	local view='by=process_name&width=1100' figures='.[0].lines | map(.label + " " + .value) | join(", ")'
	ask "graphs?$view&graphs=utilization" .fromNs
	# Another page draws another disk.
	ask "graphs?by=io_type&disk=sdb&width=1100&graphs=utilization" .fromNs
	expect_equal "sda at 3 s" "$(ask "hover?$view&graph=utilization&disk_index=0&from_ns=3000000000&to_ns=3000000001" "$figures")" \
		"backup 50.0%, db 50.0%, Total 100.0%"
	local spot="hover?$view&graph=offset&disk_index=1&low=0&high=9000000&from_ns=18000000000"
	expect_equal "a request of two parts" "$(ask "$spot&to_ns=19500000000" '.[].title')" "I/O 5"
	expect_equal "with the next" "$(ask "$spot&to_ns=21000000000" '.[].title')" "I/O 5, the slowest of 2 here"
	stop_viewer
}

test_a_row_opens_to_its_parts_of_a_request_that_was_selected_by_size() {
	make_sample
	start_viewer t.db --by process --where 'size_bytes = 8192'
	local view=${ADDRESS#*\?} row
	ADDRESS=${ADDRESS%%\?*}
	row=$(ask "rows?$view&count=9" '.rows[] | select(.label == "backup (20)").id')
	expect_equal "its I/Os" "$(ask "rows?$view&count=9&parent=$row" '.rows | map(.id[1:]) | join(" ")')" 5
	stop_viewer
}

test_a_preset_of_single_ios_keeps_their_order_in_the_viewer() {
	make_sample
	start_viewer t.db --preset disk-offset
	local view=${ADDRESS#*\?} disk
	ADDRESS=${ADDRESS%%\?*}
	expect_equal "the menu's view" "$(ask trace '.presets[] | select(.name == "disk-offset").query')" "?$view"
	disk=$(ask "rows?$view&count=9" '.rows[] | select(.label == "sda").id')
	expect_equal "sda's I/Os" "$(ask "rows?$view&count=9&parent=$disk" '.rows | map(.id[1:]) | join(" ")')" "1 2 3 4"
	stop_viewer
}

test_the_viewer_offers_each_preset_for_its_own_table() {
	make_sample
	export XDG_CONFIG_HOME=$WORK/config
	mkdir -p config/ioledger/presets
	printf '%s\n' '--table file_io' '--columns thread_time' >config/ioledger/presets/my-calls
	echo '--by disk' >config/ioledger/presets/my-disks
	start_viewer t.db
	expect_equal "saved presets" "$(ask trace '.presets[] | select(.name | startswith("my-")) | .table' | xargs)" "file_io disk_io"
	stop_viewer
}

test_the_server_has_no_privilege() {
	((EUID == 0)) || fail "this needs root; run it with sudo"
	make_sample
	local owner
	chmod 755 .
	for owner in 0 65534; do
		chown $owner t.db
		start_viewer t.db
		expect_equal "as $owner" "$(awk '/^(Uid|CapPrm|NoNewPrivs)/ { print $NF + 0 }' "/proc/$VIEWER/status" | xargs)" "$owner 0 1"
		expect_equal table "$(status_of "${ADDRESS}api/table")" 200
		# LeakSanitizer cannot inspect a process that has changed its user.
		kill -KILL "$VIEWER"
	done
}

test_the_browser_is_given_an_address_that_works_once_and_for_its_user_alone() {
	make_sample
	local as_user=()
	cp "$BUILD/ioledger" .
	if ((EUID == 0)); then
		chown -R 65534 .
		as_user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	fi
	mkfifo -m 666 opened printed
	printf '#!/bin/sh\necho "$@" >opened\n' >xdg-open
	chmod 755 xdg-open
	WAYLAND_DISPLAY='' DISPLAY=:none PATH=$PWD:$PATH "${as_user[@]}" ./ioledger view t.db --by disk >printed 2>viewer.log &
	VIEWER=$!
	defer kill "$VIEWER"
	local address ticket
	read -r address <printed
	read -rt 60 ticket <>opened
	[[ $address != "$ticket"* ]] || fail "the browser's command line has the token"
	((EUID != 0)) || expect_equal "another user" "$(status_of "$ticket")" 403
	local browse=("${as_user[@]}" curl --noproxy '*' --silent --output /dev/null --write-out '%{http_code} %{redirect_url}' "$ticket")
	expect_equal first "$("${browse[@]}")" "303 $address"
	expect_equal second "$("${browse[@]}")" "403 "
}
