# Builds from a clone, as a user would. Each test compiles once, so each checks much.
# shellcheck shell=bash
# shellcheck source=tests/lib/disks.sh
source "$ROOT/tests/lib/disks.sh"
# shellcheck source=tests/lib/install.sh
source "$ROOT/tests/lib/install.sh"

as_nobody() {
	setpriv --reuid=65534 --regid=65534 --clear-groups \
		env -i HOME="$WORK/home" PATH=/usr/bin:/bin "$@"
}

# The working tree goes into a new repository, so neither its owner nor its history matters.
clone_as_nobody() {
	local -x GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	local git=(git --git-dir="$WORK/origin.git" --work-tree="$ROOT" -C "$ROOT")
	git init --quiet --bare origin.git
	"${git[@]}" add --all
	"${git[@]}" -c user.name=test -c user.email=test@ioledger.invalid commit --quiet --message=Test
	mkdir home
	git clone --quiet "file://$WORK/origin.git" home/clone
	chown -R 65534:65534 home
	chmod 755 .
}

expect_it_records_and_analyses() {
	start_recording --stacks=kernel
	as writer dd if=/dev/zero of="$MNT/data" bs=64k count=16 oflag=direct status=none
	stop_recording
	expect_data process_name,file "writer|data|1024"
	expect_summary
	expect_viewer
	expect_example
	expect_contains "the example" "$(<example.txt)" "$(query "
		SELECT 'Heaviest stack: ' || sum(size_bytes) || ' bytes' FROM disk_io_part
		WHERE io_type = 'write' GROUP BY process_name, stack ORDER BY sum(size_bytes) DESC LIMIT 1")"
	expect_contains "the example" "$(<example.txt)" $'\n  Process writer\n  kernel!'
}

# expect_package DEB: as unpacked in deb/.
expect_package() {
	local file needed depends
	depends=$(dpkg-deb --field "$1" Depends)
	for file in deb/usr/bin/ioledger "$LIBRARIES/libioledger.so"; do
		expect_contains "$file" "$(readelf -dW "$file")" BIND_NOW
		expect_contains "$file" "$(readelf -hW "$file")" 'DYN ('
		expect_contains "$file" "$(nm -D "$file")" __stack_chk_fail
		[[ $(readelf -SdW "$file") != *@(.symtab|RUNPATH|RPATH)* ]] || fail "$file has symbols or a path"
		for needed in $(objdump -p "$file" | awk '$1 == "NEEDED" { print $2 }'); do
			expect_contains Depends "$depends" \
				"$(dpkg-query --search "*/$(cc -dumpmachine)/$needed" | sed -n '1s/:.*//p') ("
		done
	done
	expect_contains Depends "$depends" "libsqlite3-0 (>= 3.37)"
	expect_equal maintainer "$(dpkg-deb --field "$1" Maintainer)" "A Packager <a@packager.invalid>"
	expect_equal triggers "$(dpkg-deb --info "$1" triggers)" "activate-noawait ldconfig"
	expect_equal owners "$(dpkg-deb --contents "$1" | awk '{ print $2 }' | sort -u)" root/root
	expect_equal "what is outside /usr, or enables a unit" "$(find deb -mindepth 1 ! -path 'deb/usr*' -o -name '*.wants')" ""
	cmp deb/usr/share/doc/ioledger/copyright "$ROOT/LICENSE"
	cmp deb/usr/lib/systemd/system/ioledger.service "$ROOT/src/recorder/systemd/ioledger.service"
	cmp deb/usr/lib/sysusers.d/ioledger.conf "$ROOT/src/recorder/systemd/ioledger.sysusers"
	dpkg-deb --info "$1" md5sums | (cd deb && md5sum --check --quiet)
}

# expect_rpm RPM STATIC-PROGRAM
expect_rpm() {
	local rpm=(rpm --dbpath "$WORK/rpm-database")
	expect_equal "its digests" "$("${rpm[@]}" --checksig "$1")" "$1: digests OK"
	expect_equal "the rpm" "$("${rpm[@]}" --query --queryformat '%{NAME} %{VERSION} %{ARCH} %{PACKAGER}' "$1")" \
		"$("$2" --version) $(uname -m) A Packager <a@packager.invalid>"
	expect_equal "what it requires" "$("${rpm[@]}" --query --requires "$1" | grep -v '^rpmlib(' | sort -u | xargs)" \
		"/bin/sh /usr/bin/systemd-sysusers"
	expect_equal owners "$("${rpm[@]}" --query --queryformat '[%{FILEUSERNAME}:%{FILEGROUPNAME}\n]' "$1" | sort -u)" root:root
	rpm --root "$WORK/rpm" --install --nodeps --noscripts "$1"
	rpm --root "$WORK/rpm" --verify --nodeps ioledger
	cmp rpm/usr/bin/ioledger "$2"
	cmp rpm/usr/share/licenses/ioledger/LICENSE "$ROOT/LICENSE"
	diff -r {deb,rpm}/usr/lib/systemd
	diff -r {deb,rpm}/usr/lib/sysusers.d
	diff -r {deb,rpm}/usr/share/man
}

# expect_image ARCHIVE STATIC-PROGRAM
expect_image() {
	local name
	name=localhost/$(ioledger --version | tr ' ' :)
	mkdir layout
	tar -xf "$1" -C layout
	umoci unpack --image "layout:$name" bundle
	expect_equal "its command" "$(jq -c .process.args bundle/config.json)" '["/usr/bin/ioledger","--help"]'
	cmp bundle/rootfs/usr/bin/ioledger "$2"
	expect_output chroot bundle/rootfs /usr/bin/ioledger --version <<<"ioledger ${name##*:}"
}

test_a_clone_and_its_packages_record_summarise_and_serve() {
	clone_as_nobody
	local name
	as_nobody DEBFULLNAME='A Packager' DEBEMAIL=a@packager.invalid home/clone/scripts/package deb static rpm image >made
	for name in ioledger.deb static ioledger.rpm image.tar; do
		read -r && cp "$REPLY" $name
	done <made
	as_nobody meson configure home/clone/build-package --prefix="$WORK/home/prefix"
	as_nobody meson install -C home/clone/build-package --quiet
	rm -rf --one-file-system "${WORK:?}/home/clone"
	new_fs ext4

	use_installed "$WORK/home/prefix"
	cmp home/prefix/share/doc/ioledger/LICENSE "$ROOT/LICENSE"
	expect_it_records_and_analyses

	mv home/prefix home/gone
	dpkg-deb --extract ioledger.deb deb
	use_installed "$WORK/deb/usr"
	expect_package ioledger.deb
	expect_it_records_and_analyses

	expect_rpm ioledger.rpm ./static
	expect_image image.tar static
	cp static deb/usr/bin/ioledger
	expect_it_records_and_analyses
}

# The recorder's tools fail, and pkg-config knows only what analysis needs.
hide_other_dependencies() {
	local name
	mkdir hidden known
	for name in clang bpftool; do
		ln -s /bin/false "hidden/$name"
	done
	for name in sqlite3 libpcre2-8 zlib libzstd libmicrohttpd; do
		grep -v '^Requires' "$(pkg-config --variable=pcfiledir $name)/$name.pc" >"known/$name.pc"
	done
	printf "[binaries]\ncmake = 'false'\n" >native.ini
}

test_a_build_for_analysis_only_needs_little_and_says_it_cannot_record() {
	clone_as_nobody
	hide_other_dependencies
	local build=home/clone/build command
	local sparse=(as_nobody PATH="$WORK/hidden:/usr/bin:/bin" PKG_CONFIG_LIBDIR="$WORK/known")
	"${sparse[@]}" meson setup $build home/clone --native-file="$WORK/native.ini" -Drecorder=false \
		-Dbuildtype=plain -Dwerror=true --prefix="$WORK/home/prefix"
	"${sparse[@]}" meson install -C $build --quiet
	as_nobody ninja -C $build -t deps >headers
	grep -q /sqlite3.h headers
	expect_equal "headers of the recorder's libraries" "$(grep -E '/usr/.*(bpf/|libelf|elfutils/|curses|/check.h)' headers || true)" ""
	expect_equal "tests that were built" "$(find $build/tests -type f)" ""
	rm -rf --one-file-system "${WORK:?}/home/clone"

	use_installed "$WORK/home/prefix"
	expect_equal "the unit" "$(find home/prefix -name '*.service')" ""
	for command in 'record -o t.db -- true' start status 'mark x' stop snapshot top doctor; do
		# shellcheck disable=SC2086 # several words
		expect_failure 1 "this build cannot record" ioledger $command
	done
	make-random-trace t.db 2000 30
	expect_summary
	expect_viewer
	expect_example
}
