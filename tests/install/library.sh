# What libioledger promises to the programs that link it.
# shellcheck shell=bash
# shellcheck source=tests/lib/install.sh
source "$ROOT/tests/lib/install.sh"

install_build() {
	meson install -C "$BUILD" --no-rebuild --quiet --destdir "$WORK/stage"
	chown --reference="$BUILD" "$BUILD/meson-logs/install-log.txt"
	use_installed "$(dirname "$(dirname "$(find "$WORK/stage" -path '*/bin/ioledger')")")"
	LIBRARY=$LIBRARIES/libioledger.so
}

# A line of exported-symbols.txt is never changed or removed.
test_it_exports_the_released_symbols_and_the_header_declares_them() {
	install_build
	expect_equal soname "$(objdump -p "$LIBRARY" | awk '$1 == "SONAME" { print $2 }')" libioledger.so.0
	nm -D --defined-only "$LIBRARY" | awk '$2 != "A" { print $3 }' | sort >exported
	diff exported "$ROOT/tests/install/exported-symbols.txt"
	cc -E -P "$ROOT/include/ioledger.h" | grep -v '^typedef' | grep -o '\bioledger_[a-z_]*(' | tr -d '(' |
		sort | diff - <(cut -d @ -f 1 exported | sort)
}

test_it_cannot_print_exit_or_record() {
	install_build
	expect_equal dependencies "$(objdump -p "$LIBRARY" | awk '$1 == "NEEDED" { print $2 }' | sed 's/\.so.*//' |
		grep -vx 'ld-linux.*\|libpthread' | sort | xargs)" "libc libm libpcre2-8 libsqlite3"
	nm -D --undefined-only "$LIBRARY" | awk '{ print $2 }' | sed 's/@.*//; s/^__\(.*\)_chk$/\1/' >imported
	grep -qx malloc imported
	local prints='std(out|err)|v?[fd]?printf|f?put(s|c|char)(_unlocked)?|f?write(v|_unlocked)?|perror|v?syslog|v?warnx?'
	local exits='_?_?(quick_)?[eE]xit|abort|__assert_fail|v?errx?|error(_at_line)?|raise|kill'
	local meddles='signal|sigaction|v?fork|system|setlocale|setenv|chdir|umask|syscall'
	expect_equal "forbidden imports" "$(grep -Ex "$prints|$exits|$meddles" imported || true)" ""
}

test_the_released_layouts_hold_in_c99_and_in_cxx() {
	install_build
	compile in-c cc -std=c99 "$ROOT/tests/install/released_layout.c"
	compile in-cxx clang++ -std=c++11 -x c++ "$ROOT/tests/install/released_layout.c"
	expect_equal "in C" "ioledger $(./in-c)" "$(ioledger --version)"
	expect_equal "in C++" "ioledger $(./in-cxx)" "$(ioledger --version)"
}

test_the_example_needs_no_privilege_and_names_its_errors() {
	install_build
	make-random-trace t.db 2000 30
	expect_example
	chmod 755 .
	chmod 644 t.db
	setpriv --reuid=65534 --regid=65534 --clear-groups ./slowest t.db type write | cmp - example.txt
	expect_failure 1 "did you mean 'write'?" ./slowest t.db type writ
	expect_failure 1 "is not a trace" ./slowest example.txt
}

test_the_program_in_the_manual_works() {
	install_build
	make-random-trace t.db 2000 30
	awk '/^```/ { inside = /c$/; next } inside' "$ROOT/docs/library.md" >p99.c
	compile p99 cc -std=c99 p99.c
	expect_output ./p99 < <(sqlite3 -readonly t.db "
		SELECT io_type || ' ' || min(io_time_ns) || ' ns' FROM (
			SELECT *, cume_dist() OVER (PARTITION BY io_type ORDER BY io_time_ns) AS below
			FROM disk_io WHERE io_time_ns NOT NULL)
		WHERE below >= 0.99 GROUP BY io_type")
}
