# Unpacks Debian's packages into the current directory, without installing them.
# shellcheck shell=bash
apt_options=(-o "APT::Sandbox::User=$(id -un)")

# use_suite SUITE: through a package list of its own, so that the machine's stays as it is.
use_suite() {
	local mirror
	# shellcheck disable=SC2016 # apt's own variable
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Codename: bookworm' | sed -n 1p)
	mkdir -p apt/lists/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >apt/sources.list
	apt_options+=(-o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o Dir::State::status=/dev/null)
	apt-get "${apt_options[@]}" -qq update
}

# unpack PACKAGE...
unpack() {
	local archive
	apt-get "${apt_options[@]}" -qq download "$@"
	for archive in *.deb; do
		dpkg-deb -x "$archive" .
	done
	rm -rf ./*.deb apt
}
